"""The LSTM variant of the enablement attention paper."""

from typing import Any

import keras
from keras import ops

# `keras.layers.RNN` holds a mask across steps only for cells with this mixin, which Keras does not export.
from keras.src.layers.rnn.dropout_rnn_cell import DropoutRNNCell

from kdc.ops.gates import Tensor, gate


@keras.saving.register_keras_serializable("kdc")
class PeepholeCoupledLSTMCell(keras.layers.Layer, DropoutRNNCell):
    """An LSTM cell with peepholes, whose forget gate is one minus its input gate.

        i = σ(x W_i + h U_i + p_i ⊙ c + b_i)
        c' = (1 − i) ⊙ c + i ⊙ tanh(x W_c + h U_c + b_c)
        o = σ(x W_o + h U_o + p_o ⊙ c' + b_o)
        h' = o ⊙ tanh(c')

    Dropout is variational: a sequence keeps one mask for all its steps. An `offset` in the call is added to
    the three gates' inputs, which conditions the cell on something besides `x`.

    Args:
        units: The width of `h` and `c`.
        dropout: The share of `x` to drop.
        recurrent_dropout: The share of `h` to drop.
        seed: Seeds the masks.

    Examples:
        >>> rnn = keras.layers.Bidirectional(keras.layers.RNN(PeepholeCoupledLSTMCell(8)))
        >>> tuple(rnn(ops.ones((2, 5, 3))).shape)
        (2, 16)
    """

    def __init__(
        self,
        units: int,
        dropout: float = 0.0,
        recurrent_dropout: float = 0.0,
        seed: int | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if units < 1:
            raise ValueError(f"`units` must be positive. Received: {units!r}")
        if not (0 <= dropout < 1 and 0 <= recurrent_dropout < 1):
            raise ValueError(f"Dropout rates must be in [0, 1). Received: {dropout!r}, {recurrent_dropout!r}")
        self.units = self.output_size = units
        self.state_size = [units, units]
        self.dropout = dropout
        self.recurrent_dropout = recurrent_dropout
        self.seed = seed
        self.seed_generator = keras.random.SeedGenerator(seed)

    def build(self, input_shape: tuple[int | None, ...]) -> None:
        gates = 3 * self.units
        self.kernel = self.add_weight((input_shape[-1], gates), "glorot_uniform", name="kernel")
        self.recurrent_kernel = self.add_weight(
            (self.units, gates), "glorot_uniform", name="recurrent_kernel"
        )
        self.bias = self.add_weight((gates,), "zeros", name="bias")
        self.input_peephole = self.add_weight((self.units,), "zeros", name="input_peephole")
        self.output_peephole = self.add_weight((self.units,), "zeros", name="output_peephole")

    def project(self, inputs: Tensor) -> Tensor:
        """`x W + b`, which needs no state, and so can be done for all steps at once."""
        return ops.matmul(inputs, self.kernel) + self.bias

    def call(
        self, inputs: Tensor, states: list[Tensor], training: bool = False, offset: Tensor = None
    ) -> tuple[Tensor, list[Tensor]]:
        output, memory = states
        if training and self.dropout:
            inputs = inputs * self.get_dropout_mask(inputs)
        if training and self.recurrent_dropout:
            output = output * self.get_recurrent_dropout_mask(output)
        projected = self.project(inputs) + ops.matmul(output, self.recurrent_kernel)
        if offset is not None:
            projected = projected + offset
        step = gate(projected, memory, self.input_peephole, self.output_peephole)
        return step.output, [step.output, step.memory]

    def get_initial_state(self, batch_size: Tensor = None) -> list[Tensor]:
        return [ops.zeros((batch_size, size), self.compute_dtype) for size in self.state_size]

    def get_config(self) -> dict[str, Any]:
        own = ("units", "dropout", "recurrent_dropout", "seed")
        return super().get_config() | {name: getattr(self, name) for name in own}
