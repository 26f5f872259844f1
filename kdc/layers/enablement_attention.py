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

    Args:
        domains: The number of domains.
        activation: `sigmoid` or `softmax`.
        offset: Taken from each `u · v_e`.
        unit_vectors: Whether training keeps each `v_e` at length one.

    Example:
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

    def call(self, utterance: Tensor, enabled: Tensor) -> tuple[Tensor, Tensor]:
        batch, slots = ops.shape(enabled)
        rows, domains = ops.repeat(ops.arange(batch), slots), ops.reshape(enabled, (-1,))
        summary, weights, _ = self.attend(utterance, rows, ops.maximum(domains, 0), used=domains >= 0)
        return summary, ops.reshape(weights, (batch, slots))

    def attend(
        self, utterance: Tensor, rows: Tensor, domains: Tensor, used: Tensor = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The same over (row, domain) pairs, with no padding. Returns summaries, weights and `u · v_e`."""
        batch = ops.shape(utterance)[0]
        # A batch uses most rows, so a dense gradient is the quicker one. Adding zero makes it so.
        vectors = ops.take(self.vectors + 0.0, domains, axis=0)
        logits = ops.sum(ops.take(utterance, rows, axis=0) * vectors, axis=1) - self.offset
        if self.activation == "sigmoid":
            weights = ops.sigmoid(logits) if used is None else ops.where(used, ops.sigmoid(logits), 0.0)
        else:
            masked = logits if used is None else ops.where(used, logits, -1e30)
            weights = ops.exp(
                masked - ops.take(ops.stop_gradient(ops.segment_max(masked, rows, batch)), rows)
            )
            weights = weights / ops.take(ops.segment_sum(weights, rows, batch), rows)
            weights = weights if used is None else ops.where(used, weights, 0.0)
        return ops.segment_sum(weights[:, None] * vectors, rows, batch), weights, logits

    def compute_output_shape(self, utterance_shape: Any, enabled_shape: Any) -> Any:
        return utterance_shape, enabled_shape

    def get_config(self) -> dict[str, Any]:
        own = ("domains", "activation", "offset", "unit_vectors")
        return super().get_config() | {name: getattr(self, name) for name in own}
