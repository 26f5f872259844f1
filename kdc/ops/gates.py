"""The arithmetic of one LSTM step, which the padded and the packed path share."""

from typing import Any, NamedTuple

from keras import ops

Tensor = Any


class Step(NamedTuple):
    output: Tensor
    memory: Tensor
    input_gate: Tensor
    output_gate: Tensor
    candidate: Tensor
    change: Tensor  # The candidate less the old memory.
    squashed: Tensor  # tanh of the new memory.


def gate(projected: Tensor, memory: Tensor, input_peephole: Tensor, output_peephole: Tensor) -> Step:
    """Take one step, given `x W + h U + b` and the old memory."""
    to_input, to_candidate, to_output = ops.split(projected, 3, axis=-1)
    input_gate = ops.sigmoid(to_input + memory * input_peephole)
    candidate = ops.tanh(to_candidate)
    change = candidate - memory
    memory = memory + input_gate * change
    output_gate = ops.sigmoid(to_output + memory * output_peephole)
    squashed = ops.tanh(memory)
    return Step(output_gate * squashed, memory, input_gate, output_gate, candidate, change, squashed)
