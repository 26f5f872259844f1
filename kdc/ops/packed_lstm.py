"""Running an LSTM cell over sequences of different lengths with no padding: the fast path for a CPU.

Items are sorted by step, and within a step by the length of their sequence, so each step is one
contiguous block that is no larger than the one before. The custom gradient takes a
fifth of the ops of the derived one, and finds the recurrent kernel's share in one product.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

import tensorflow as tf

from kdc.ops.gates import Step, gate
from kdc.ops.gradients import custom_gradient
from kdc.ops.sequences import Sequences


class Schedule(NamedTuple):
    """The order in which a scan takes items."""

    slots: tf.Tensor  # [items] Where each item goes.
    items: tf.Tensor  # [items] Which item each slot holds.
    sizes: tf.Tensor  # [steps] How many sequences are still running.

    @classmethod
    def of(cls, sequences: Sequences, backwards: bool = False) -> "Schedule":
        steps = sequences.places_from_end if backwards else sequences.places
        ranks = tf.math.invert_permutation(tf.math.top_k(sequences.lengths, sequences.size).indices)
        sizes = tf.math.unsorted_segment_sum(tf.ones_like(steps), steps, tf.maximum(sequences.longest, 1))
        slots = tf.gather(tf.cumsum(sizes, exclusive=True), steps) + tf.gather(ranks, sequences.rows)
        return cls(slots, tf.math.invert_permutation(slots), sizes)


def scan(cell: Any, projected: tf.Tensor, sizes: tf.Tensor, mask: tf.Tensor | None = None) -> tf.Tensor:
    """Run a cell from a zero state, and return the output for each slot.

    Args:
        cell: A `PeepholeCoupledLSTMCell`.
        projected: `cell.project` of the inputs, in a `Schedule`'s order.
        sizes: That schedule's sizes.
        mask: `[sequences, units]`, the recurrent dropout mask.
    """

    @custom_gradient
    def run(projected: tf.Tensor, *weights: tf.Tensor) -> tuple[tf.Tensor, Callable[..., Any]]:
        projected, *constants = map(tf.stop_gradient, (projected, *weights))  # No tape looks inside.
        outputs, _, trace = _traced(_forward, constants, projected, sizes, mask, ())

        def backward(d_outputs: tf.Tensor) -> Any:
            return _traced(_backward, constants, tf.stop_gradient(d_outputs), sizes, mask, trace)

        return outputs, backward

    return run(projected, *_weights(cell))


def scan_states(
    cell: Any, projected: tf.Tensor, sizes: tf.Tensor, start: Sequence[tf.Tensor]
) -> tuple[tf.Tensor, tf.Tensor]:
    """The output and the memory for each slot, from those that `start` gives. It is not for training."""
    return _traced(_forward, _weights(cell), projected, sizes, None, tuple(start))[:2]


def scan_fused(cells: Sequence[Any], projected: tf.Tensor) -> tf.Tensor:
    """Run several cells in one loop, over `[steps, cells, sequences, 3 · units]`. It is not for training.

    For a few sequences the time goes to starting ops, and this takes half as many as `scan`.
    """
    kernels, *peepholes = zip(*map(_weights, cells), strict=True)
    stacked = [tf.stack(parts)[:, None] for parts in peepholes]

    def body(step: tf.Tensor, output: tf.Tensor, memory: tf.Tensor, tape: tf.TensorArray) -> Any:
        fed = tf.stack(list(map(tf.matmul, tf.unstack(output), kernels)))  # A batched product is slower.
        new = gate(tf.gather(projected, step) + fed, memory, *stacked)
        return step + 1, new.output, new.memory, tape.write(step, new.output)

    steps, _, count, _ = tf.unstack(tf.shape(projected))
    zeros = tf.zeros([len(cells), count, cells[0].units])
    tape = tf.TensorArray(tf.float32, steps, element_shape=zeros.shape)
    return tf.while_loop(lambda step, *_: step < steps, body, (0, zeros, zeros, tape))[3].stack()


class _Trace(NamedTuple):
    """What the forward pass keeps of each step, as the flows of `TensorArray`s."""

    fed: tf.Tensor  # The outputs that another step follows, after dropout.
    old_memory: tf.Tensor
    steps: Step


def _traced(loop: Callable[..., Any], weights: list[tf.Tensor], *arguments: Any) -> Any:
    """Call a loop that is traced once for each width, and not for every direction, pass and model."""

    def spec(part: tf.Tensor | None) -> tf.TensorSpec | None:
        if part is None:
            return None
        return tf.TensorSpec([None, *part.shape[1:]] if part.shape.rank else None, part.dtype)

    specs = tuple(tf.TensorSpec(each.shape) for each in weights), *tf.nest.map_structure(spec, arguments)
    return _concrete(loop, specs)(tuple(weights), *arguments)


@cache
def _concrete(loop: Callable[..., Any], specs: Any) -> Any:
    return tf.function(loop, autograph=False).get_concrete_function(*specs)


def _weights(cell: Any) -> list[tf.Tensor]:
    return [
        tf.convert_to_tensor(part)
        for part in (cell.recurrent_kernel, cell.input_peephole, cell.output_peephole)
    ]


def _tape(sizes: tf.Tensor, width: int) -> tf.TensorArray:
    return tf.TensorArray(
        tf.float32, tf.size(sizes), element_shape=[None, width], infer_shape=False, clear_after_read=False
    )


def _loop(
    body: Callable[..., Any], steps: tf.Tensor, state: list[tf.Tensor], tapes: list[tf.TensorArray]
) -> Any:
    shapes = [tf.TensorShape([None, part.shape[1]]) for part in state]
    return tf.while_loop(
        lambda step, *_: step < steps,
        body,
        (0, state, tapes),
        shape_invariants=(tf.TensorShape([]), shapes, [tf.TensorShape(None)] * len(tapes)),
    )[2]


def _forward(
    weights: Any, projected: tf.Tensor, sizes: tf.Tensor, mask: tf.Tensor | None, start: Any
) -> tuple[tf.Tensor, tf.Tensor, _Trace]:
    """The outputs, the memories, and what the gradient needs."""
    (kernel, *peepholes), units = weights, weights[0].shape[0]
    ends, next_sizes = tf.cumsum(sizes), tf.pad(sizes[1:], [[0, 1]])

    def body(step: tf.Tensor, state: list[tf.Tensor], tapes: list[tf.TensorArray]) -> Any:
        """The state holds `h U`, so that no product is spent on the zeros before the first step."""
        (recurrent, memory), going, end = state, next_sizes[step], ends[step]
        new = gate(projected[end - sizes[step] : end] + recurrent, memory, *peepholes)
        fed = new.output[:going] if mask is None else new.output[:going] * mask[:going]
        tapes = [tape.write(step, value) for tape, value in zip(tapes, (fed, memory, *new), strict=True)]
        return step + 1, [tf.matmul(fed, kernel), new.memory[:going]], tapes

    state = [tf.zeros([sizes[0], 3 * units]), tf.zeros([sizes[0], units])]
    if start:
        state = [tf.matmul(start[0], kernel)[: sizes[0]], start[1][: sizes[0]]]
    empty = [_tape(sizes, units) for _ in range(2 + len(Step._fields))]
    fed, old_memory, *rest = _loop(body, tf.size(sizes), state, empty)
    steps = Step(*rest)
    trace = _Trace(fed.flow, old_memory.flow, Step(*(tape.flow for tape in steps)))
    return steps.output.concat(), steps.memory.concat(), trace


def _backward(
    weights: Any, d_outputs: tf.Tensor, sizes: tf.Tensor, mask: tf.Tensor | None, flows: _Trace
) -> tuple[tf.Tensor, ...]:
    (kernel, *peepholes), units, ends = weights, weights[0].shape[0], tf.cumsum(sizes)
    trace = tf.nest.map_structure(
        lambda flow: tf.TensorArray(tf.float32, flow=flow, infer_shape=False), flows
    )
    transposed = tf.transpose(kernel)
    growth = sizes - tf.concat([sizes[1:], [0]], 0)

    def body(done: tf.Tensor, state: list[tf.Tensor], tapes: list[tf.TensorArray]) -> Any:
        step = tf.size(sizes) - 1 - done
        size, end = sizes[step], ends[step]
        old_memory, *saved = (
            tf.ensure_shape(tape.read(step), [None, units]) for tape in (trace.old_memory, *trace.steps)
        )
        new = Step(*saved)
        ending = tf.zeros([growth[step], units])  # Sequences whose last step this is.
        d_fed = tf.matmul(state[0], transposed)
        if mask is not None:
            d_fed *= mask[: size - growth[step]]
        d_output = tf.concat([d_fed, ending], 0) + d_outputs[end - size : end]
        d_output_gate = tf.raw_ops.SigmoidGrad(y=new.output_gate, dy=d_output * new.squashed)
        d_memory = tf.raw_ops.TanhGrad(y=new.squashed, dy=d_output * new.output_gate)
        d_memory = d_memory + tf.concat([state[1], ending], 0) + d_output_gate * peepholes[1]
        d_input_gate = tf.raw_ops.SigmoidGrad(y=new.input_gate, dy=d_memory * new.change)
        d_change = d_memory * new.input_gate
        d_candidate = tf.raw_ops.TanhGrad(y=new.candidate, dy=d_change)
        d_projected = tf.concat([d_input_gate, d_candidate, d_output_gate], 1)
        found = (
            d_projected,
            tf.reduce_sum(d_input_gate * old_memory, 0, keepdims=True),
            tf.reduce_sum(d_output_gate * new.memory, 0, keepdims=True),
        )
        tapes = [tape.write(step, value) for tape, value in zip(tapes, found, strict=True)]
        return done + 1, [d_projected, d_memory - d_change + d_input_gate * peepholes[0]], tapes

    nothing = [tf.zeros([0, 3 * units]), tf.zeros([0, units])]
    empty = [_tape(sizes, width) for width in (3 * units, units, units)]
    d_projected, *d_peepholes = (tape.concat() for tape in _loop(body, tf.size(sizes), nothing, empty))
    d_kernel = tf.matmul(trace.fed.concat(), d_projected[sizes[0] :], transpose_a=True)
    return (
        d_projected,
        tf.ensure_shape(d_kernel, kernel.shape),
        *(tf.reduce_sum(by_step, 0) for by_step in d_peepholes),
    )
