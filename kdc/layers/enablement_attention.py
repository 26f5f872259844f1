"""Attention over the domains that a user has enabled."""

from typing import Any

import keras
from keras import ops

Tensor = Any


@keras.saving.register_keras_serializable("kdc")
class EnablementAttention(keras.layers.Layer):
    """Weighs each enabled domain by how well it suits an utterance.

        a_e = σ(u · v_e), or a softmax over the enabled domains
        summary = Σ a_e v_e

    It takes `u` as `[batch, width]` and domain numbers as `[batch, slots]`, with −1 in unused slots. It
    returns the summary and the weights. An unused slot weighs 0, and an empty set gives a zero summary.
    With `return_logits` it also returns each slot's `u · v_e`. A caller that has `score(u)` already passes it
    as `scores`, which saves the products.

    Args:
        domains: The number of domains.
        activation: `sigmoid` or `softmax`.
        offset: Taken from each `u · v_e`.
        unit_vectors: Whether training keeps each `v_e` at length one.

    Examples:
        >>> summary, weights = EnablementAttention(10)(ops.zeros((1, 4)), ops.array([[7, -1]]))
        >>> ops.convert_to_numpy(weights).tolist()
        [[0.5, 0.0]]
    """

    def __init__(
        self,
        domains: int,
        activation: str = "sigmoid",
        offset: float = 0.0,
        unit_vectors: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if activation not in ("sigmoid", "softmax"):
            raise ValueError(f"`activation` must be 'sigmoid' or 'softmax'. Received: {activation!r}")
        self.domains = domains
        self.activation = activation
        self.offset = offset
        self.unit_vectors = unit_vectors

    def build(self, utterance_shape: tuple[int | None, ...]) -> None:
        shape, constraint = (
            (self.domains, utterance_shape[-1]),
            keras.constraints.UnitNorm(1) if self.unit_vectors else None,
        )
        self.vectors = self.add_weight(shape, "glorot_uniform", constraint=constraint, name="vectors")

    def score(self, utterance: Tensor) -> Tensor:
        """`u · v_d`, less the offset, for every domain."""
        return ops.matmul(utterance, ops.transpose(self.vectors)) - self.offset

    def call(
        self,
        utterance: Tensor,
        enabled: Tensor,
        scores: Tensor = None,
        return_logits: bool = False,
        training: bool = False,
    ) -> tuple[Tensor, ...]:
        used, domains = enabled >= 0, ops.maximum(enabled, 0)
        # A batch uses most rows, so a dense gradient is the quicker one. Adding zero makes it so.
        vectors = ops.take(self.vectors + 0.0, domains, axis=0)
        if scores is None:
            logits = ops.matmul(vectors, utterance[:, :, None])[:, :, 0] - self.offset
        else:
            rows = ops.arange(ops.shape(enabled)[0], dtype=domains.dtype)[:, None]
            logits = ops.take(ops.reshape(scores, (-1,)), rows * self.domains + domains, axis=0)
        weights = (
            ops.sigmoid(logits)
            if self.activation == "sigmoid"
            else ops.softmax(ops.where(used, logits, -1e4))
        )
        weights = weights * ops.cast(used, weights.dtype)
        summary = ops.matmul(ops.expand_dims(weights, 1), vectors)[:, 0]
        return (summary, weights, logits) if return_logits else (summary, weights)

    def compute_output_shape(self, utterance_shape: Any, enabled_shape: Any = (None, None)) -> Any:
        return utterance_shape, enabled_shape

    def get_config(self) -> dict[str, Any]:
        own = ("domains", "activation", "offset", "unit_vectors")
        return super().get_config() | {name: getattr(self, name) for name in own}
