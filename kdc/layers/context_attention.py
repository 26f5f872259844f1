"""Attention over the earlier turns of a conversation."""

from typing import Any

import keras
from keras import ops

Tensor = Any

NEVER = -1e4  # A score whose weight is exactly zero, and that stays finite when scores are added.


@keras.saving.register_keras_serializable("kdc")
class ContextSelectionAttention(keras.layers.Layer):
    """Chooses among earlier turns, or none of them.

        F(R, D_i) = vᵀ tanh(W [R, D_i] + b)    concat
        F(R, D_i) = Rᵀ M D_i                   bilinear
        α = softmax_i F(R, D_i),  C = Σ α_i D_i

    It takes the state `R` as `[batch, width]` and the turns as `[batch, turns, width]`, and optionally
    `valid`, which is false for padding, `prior`, which is added to each turn's score, and `keys`, where
    `project(turns)` has been worked out before. `D_0 = 0` is always a candidate, and means "none of these".
    It returns `C`, and `α` with `D_0`'s weight first, or with `return_logits` the scores before the softmax.

    Args:
        scoring: `concat` or `bilinear`.
        units: The width of concat's hidden layer.

    Examples:
        >>> context, weights = ContextSelectionAttention()(ops.ones((2, 4)), ops.ones((2, 3, 6)))
        >>> tuple(context.shape), tuple(weights.shape)
        ((2, 6), (2, 4))
    """

    def __init__(self, scoring: str = "concat", units: int = 128, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if scoring not in ("concat", "bilinear"):
            raise ValueError(f"`scoring` must be 'concat' or 'bilinear'. Received: {scoring!r}")
        self.scoring = scoring
        self.units = units
        self.supports_masking = True

    def build(self, state_shape: tuple[int | None, ...], turns_shape: tuple[int | None, ...]) -> None:
        width = self.units if self.scoring == "concat" else state_shape[-1]
        self.turn_kernel = self.add_weight((turns_shape[-1], width), "glorot_uniform", name="turn_kernel")
        if self.scoring == "concat":
            self.state_kernel = self.add_weight(
                (state_shape[-1], width), "glorot_uniform", name="state_kernel"
            )
            self.bias = self.add_weight((width,), "zeros", name="bias")
            self.readout = self.add_weight((width, 1), "glorot_uniform", name="readout")

    def call(
        self,
        state: Tensor,
        turns: Tensor,
        valid: Tensor = None,
        prior: Tensor = None,
        keys: Tensor = None,
        return_logits: bool = False,
        turns_mask: Tensor = None,
        training: bool = False,
    ) -> tuple[Tensor, Tensor]:
        keys = self.project(turns) if keys is None else keys
        logits = self._score(state, keys, turns_mask if valid is None else valid, prior)
        weights = ops.softmax(logits)
        return ops.matmul(ops.expand_dims(weights[:, 1:], 1), turns)[
            :, 0
        ], logits if return_logits else weights

    def project(self, turns: Tensor) -> Tensor:
        """The part of `F` that needs no state, and so can be worked out once for a turn. `D_0`'s is zero."""
        return ops.matmul(turns, self.turn_kernel)

    def _score(self, state: Tensor, keys: Tensor, valid: Tensor, prior: Tensor) -> Tensor:
        if self.scoring == "concat":
            query = (ops.matmul(state, self.state_kernel) + self.bias)[:, None]
            none, scores = (
                ops.matmul(ops.tanh(joined), self.readout)[..., 0] for joined in (query, query + keys)
            )
        else:
            # M is the kernel over the width. Otherwise one step of Adam could saturate the softmax.
            scores = ops.mean(keys * state[:, None], axis=2)
            none = ops.zeros_like(state[:, :1])
        if prior is not None:
            scores = scores + prior
        if valid is not None:
            scores = ops.where(valid, scores, NEVER)
        return ops.concatenate([none, scores], axis=1)

    def compute_mask(self, *_: Any) -> None:
        return None

    def compute_output_shape(self, state_shape: Any, turns_shape: Any) -> Any:
        batch, turns, width = turns_shape
        return (batch, width), (batch, None if turns is None else turns + 1)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"scoring": self.scoring, "units": self.units}
