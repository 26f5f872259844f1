"""The fast way to run `PeepholeCoupledLSTMCell` over sequences of different lengths.

Items are sorted by step, and within a step by the length of their sequence, so each step is one
contiguous block that is no larger than the one before. The gradient is written out, which takes a
fifth of the ops of the derived one, and finds the recurrent kernel's share in one product.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import tensorflow as tf

from kdc.layers.cell import PeepholeCoupledLSTMCell, Step, gate
from kdc.layers.gradients import written_gradient
from kdc.layers.sequences import Sequences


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


def scan(
    cell: PeepholeCoupledLSTMCell, projected: tf.Tensor, sizes: tf.Tensor, mask: tf.Tensor | None = None
) -> tf.Tensor:
    """Run a cell from a zero state, and return the output for each slot.

    Args:
        cell: The cell.
        projected: `cell.project` of the inputs, in a `Schedule`'s order.
        sizes: That schedule's sizes.
        mask: `[sequences, units]`, the recurrent dropout mask.
    """

    @written_gradient
    def run(projected: tf.Tensor, *weights: tf.Tensor) -> tuple[tf.Tensor, Callable[..., Any]]:
        trace = _forward(projected, sizes, mask, *weights)
        return trace.steps.output.concat(), lambda d_outputs: _backward(
            d_outputs, trace, sizes, mask, *weights
        )

    return run(projected, *_weights(cell))


def scan_states(
    cell: PeepholeCoupledLSTMCell, projected: tf.Tensor, sizes: tf.Tensor, start: Sequence[tf.Tensor]
) -> tuple[tf.Tensor, tf.Tensor]:
    """The output and the memory for each slot, from those that `start` gives. It is not for training."""
    steps = _forward(projected, sizes, None, *_weights(cell), start=start).steps
    return steps.output.concat(), steps.memory.concat()


def scan_abreast(cells: Sequence[PeepholeCoupledLSTMCell], projected: tf.Tensor) -> tf.Tensor:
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
    """What the forward pass keeps of each step."""

    fed: tf.TensorArray  # The old output, after dropout.
    old_memory: tf.TensorArray
    steps: Step


def _weights(cell: PeepholeCoupledLSTMCell) -> list[tf.Tensor]:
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
    projected: tf.Tensor,
    sizes: tf.Tensor,
    mask: tf.Tensor | None,
    kernel: tf.Tensor,
    *peepholes: tf.Tensor,
    start: Sequence[tf.Tensor] = (),
) -> _Trace:
    units = kernel.shape[0]
    ends = tf.cumsum(sizes)

    def body(step: tf.Tensor, state: list[tf.Tensor], tapes: list[tf.TensorArray]) -> Any:
        size, end = sizes[step], ends[step]
        fed, memory = state[0][:size], state[1][:size]
        if mask is not None:
            fed *= mask[:size]
        new = gate(projected[end - size : end] + tf.matmul(fed, kernel), memory, *peepholes)
        tapes = [tape.write(step, value) for tape, value in zip(tapes, (fed, memory, *new), strict=True)]
        return step + 1, [new.output, new.memory], tapes

    state = list(start) or [tf.zeros([sizes[0], units])] * 2
    empty = [_tape(sizes, units) for _ in range(2 + len(Step._fields))]
    fed, old_memory, *rest = _loop(body, tf.size(sizes), state, empty)
    return _Trace(fed, old_memory, Step(*rest))


def _backward(
    d_outputs: tf.Tensor,
    trace: _Trace,
    sizes: tf.Tensor,
    mask: tf.Tensor | None,
    kernel: tf.Tensor,
    *peepholes: tf.Tensor,
) -> tuple[tf.Tensor, ...]:
    units, ends = kernel.shape[0], tf.cumsum(sizes)
    d_outputs = tf.convert_to_tensor(d_outputs)
    transposed = tf.transpose(kernel)
    growth = sizes - tf.concat([sizes[1:], [0]], 0)

    def body(done: tf.Tensor, state: list[tf.Tensor], tapes: list[tf.TensorArray]) -> Any:
        step = tf.size(sizes) - 1 - done
        size, end = sizes[step], ends[step]
        new = Step(*(tape.read(step) for tape in trace.steps))
        ending = tf.zeros([growth[step], units])  # Sequences whose last step this is.
        d_output = tf.concat([state[0], ending], 0) + d_outputs[end - size : end]
        d_output_gate = tf.raw_ops.SigmoidGrad(y=new.output_gate, dy=d_output * new.squashed)
        d_memory = tf.raw_ops.TanhGrad(y=new.squashed, dy=d_output * new.output_gate)
        d_memory = d_memory + tf.concat([state[1], ending], 0) + d_output_gate * peepholes[1]
        d_input_gate = tf.raw_ops.SigmoidGrad(y=new.input_gate, dy=d_memory * new.change)
        d_change = d_memory * new.input_gate
        d_candidate = tf.raw_ops.TanhGrad(y=new.candidate, dy=d_change)
        d_projected = tf.concat([d_input_gate, d_candidate, d_output_gate], 1)
        d_fed = tf.matmul(d_projected, transposed)
        if mask is not None:
            d_fed *= mask[:size]
        found = (
            d_projected,
            tf.reduce_sum(d_input_gate * trace.old_memory.read(step), 0, keepdims=True),
            tf.reduce_sum(d_output_gate * new.memory, 0, keepdims=True),
        )
        tapes = [tape.write(step, value) for tape, value in zip(tapes, found, strict=True)]
        return done + 1, [d_fed, d_memory - d_change + d_input_gate * peepholes[0]], tapes

    nothing = tf.zeros([0, units])
    empty = [_tape(sizes, width) for width in (3 * units, units, units)]
    d_projected, *d_peepholes = (tape.concat() for tape in _loop(body, tf.size(sizes), [nothing] * 2, empty))
    d_kernel = tf.matmul(trace.fed.concat(), d_projected, transpose_a=True)
    return d_projected, d_kernel, *(tf.reduce_sum(by_step, 0) for by_step in d_peepholes)
