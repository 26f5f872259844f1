"""Running an LSTM cell over a padded batch, through its `call`: the path for GPUs, half precision and XLA."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import keras
import tensorflow as tf

from kdc.ops.gates import gate

_XLA = ContextVar("xla", default=False)
_POWERS = [2**power for power in range(3, 31)]


@contextmanager
def jit_compiled(enabled: bool) -> Iterator[None]:
    """Have XLA compile the LSTMs that are traced in this block, and nothing around them."""
    token = _XLA.set(enabled)
    try:
        yield
    finally:
        _XLA.reset(token)


def in_xla() -> bool:
    return tf.__internal__.get_enclosing_xla_context() is not None


def uses_xla() -> bool:
    return _XLA.get() or in_xla()


def scan(
    cell: Any,
    inputs: tf.Tensor,
    valid: tf.Tensor,
    backwards: bool = False,
    dropout_mask: tf.Tensor | None = None,
    offsets: tf.Tensor | None = None,
) -> tf.Tensor:
    """The output after each of `[sequences, steps, width]` inputs. Padding leaves the state as it is.

    Args:
        cell: A `PeepholeCoupledLSTMCell`.
        inputs: At least one step of them.
        valid: `[sequences, steps]`, false for padding.
        backwards: Whether to start from the last step.
        dropout_mask: `[sequences, units]`, for the recurrent state.
        offsets: `[sequences, 3 · units]`, which are added to the gates at every step.
    """
    dtype = cell.compute_dtype
    dropout_mask = tf.ones([tf.shape(inputs)[0], 1]) if dropout_mask is None else dropout_mask
    offsets = tf.zeros([tf.shape(inputs)[0], 1]) if offsets is None else offsets

    def run(call: Callable[..., Any], *arguments: tf.Tensor) -> tf.Tensor:
        inputs, valid, dropout_mask, offsets = arguments

        def step(state: list[tf.Tensor], now: Any) -> list[tf.Tensor]:
            _, new = call(now[0], [state[0] * dropout_mask, state[1]], offset=offsets)
            return [tf.where(now[1] > 0, *pair) for pair in zip(new, state, strict=True)]

        by_step = [tf.transpose(part, [1, 0, 2]) for part in (inputs, valid)]
        start = cell.get_initial_state(tf.shape(inputs)[0])
        return tf.transpose(tf.scan(step, by_step, start, reverse=backwards)[0], [1, 0, 2])

    arguments = [tf.cast(part, dtype) for part in (inputs, valid[:, :, None], dropout_mask, offsets)]
    return _compiled(run, cell, arguments) if _XLA.get() else run(cell, *arguments)


def pool(cells: list[Any], inputs: tf.Tensor, real: tf.Tensor, weights: list[tf.Tensor] | None) -> tf.Tensor:
    """Pool the outputs of a forward and a backward cell within one loop, as LiteRT has no tensor lists.

    Args:
        cells: The two.
        inputs: `[sequences, steps, width]`, with any padding last.
        real: `[sequences, steps, 1]`, which is 0 for padding and otherwise 1.
        weights: In that shape for each cell, for a weighted sum. Without them, it takes the maximum.
    """

    def by_step(values: tf.Tensor) -> tf.Tensor:
        return tf.transpose(values, [1, 0, 2])

    projected, real = [cell.project(by_step(inputs)) for cell in cells], by_step(real)
    # An output lies between −1 and 1, so padding's never is the maximum once 2 is taken from it.
    terms = [2 * real - 2] * 2 if weights is None else list(map(by_step, weights))

    def step(side: int, at: tf.Tensor, state: list[tf.Tensor]) -> list[tf.Tensor]:
        (output, memory, pooled), cell, term = state, cells[side], tf.gather(terms[side], at)
        gates = tf.gather(projected[side], at) + tf.matmul(output, cell.recurrent_kernel)
        output, memory, *_ = gate(gates, memory, cell.input_peephole, cell.output_peephole)
        if side:  # Only this cell meets padding before a text. A product is far quicker here than a `where`.
            output, memory = (each * tf.gather(real, at) for each in (output, memory))
        return [
            output,
            memory,
            tf.maximum(pooled, output + term) if weights is None else pooled + output * term,
        ]

    def both(at: tf.Tensor, states: list[Any]) -> tuple[tf.Tensor, list[Any]]:
        return at + 1, list(map(step, (0, 1), (at, steps - 1 - at), states))

    zeros, steps = tf.zeros([tf.shape(inputs)[0], cells[0].units]), tf.shape(inputs)[1]
    start = [zeros, zeros, zeros - 1 if weights is None else zeros]
    _, states = tf.while_loop(lambda at, _: at < steps, both, (0, [start, start]))
    return tf.concat([state[2] for state in states], 1)


def _compiled(run: Callable[..., tf.Tensor], cell: Any, arguments: list[tf.Tensor]) -> tf.Tensor:
    """`run` under XLA. Sequences and steps are padded to powers of two, as each new shape is compiled anew.

    A loop's saved steps cannot leave a compiled function, so the gradient's own function repeats the loop.
    """
    size = tf.shape(arguments[0])[:2]
    paddings = tf.stack([[0, 0], tf.gather(_POWERS, tf.searchsorted(_POWERS, size)) - size], 1)
    padded = [tf.pad(part, [*tf.unstack(paddings)[: part.shape.rank - 1], [0, 0]]) for part in arguments]

    def forward(tensors: Any) -> tf.Tensor:
        def call(*given: Any, **options: Any) -> Any:
            with keras.StatelessScope(list(zip(cell.weights, tensors[len(arguments) :], strict=True))):
                return cell(*given, **options)

        return run(call, *tensors[: len(arguments)])

    def backward(tensors: Any, d_outputs: tf.Tensor) -> Any:
        with tf.GradientTape() as tape:
            tape.watch(tensors)
            outputs = forward(tensors)
        return tape.gradient(outputs, tensors, d_outputs, unconnected_gradients="zero")

    @tf.custom_gradient
    def both(*tensors: tf.Tensor) -> Any:
        constants = list(map(tf.stop_gradient, tensors))  # No tape may look inside.
        jit = tf.function(jit_compile=True, autograph=False)
        return jit(forward)(constants), lambda d_outputs: jit(backward)(
            constants, tf.stop_gradient(d_outputs)
        )

    return both(*padded, *map(tf.convert_to_tensor, cell.weights))[: size[0], : size[1]]
