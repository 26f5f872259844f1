"""The random choices of one training step."""

from collections.abc import Sequence

import tensorflow as tf


class Noise:
    """Draws that depend only on a seed, so that a step can be repeated and replicas can differ.

    Without a seed it is false, and drops nothing: that is inference.
    """

    def __init__(self, seed: tf.Tensor | None = None) -> None:
        self._seed = seed
        self._draws = 0

    @classmethod
    def fresh(cls, training: bool | None) -> "Noise":
        """Noise for a call that is no part of `fit`."""
        return cls(tf.random.uniform([2], maxval=2**31, dtype=tf.int64) if training else None)

    def __bool__(self) -> bool:
        return self._seed is not None

    def _next_seed(self) -> tf.Tensor:
        self._draws += 1
        return self._seed + tf.constant([self._draws << 48, 0], tf.int64)

    def part(self, number: tf.Tensor) -> "Noise":
        """The draws for one part of a step's batch."""
        return Noise(self._seed + tf.stack([0, tf.cast(number, tf.int64) * 2**48]))

    def uniform(self, shape: Sequence[int] | tf.Tensor) -> tf.Tensor:
        return tf.random.stateless_uniform(shape, self._next_seed(), alg="philox")

    def integers(self, shape: Sequence[int] | tf.Tensor, low: int, high: int | tf.Tensor) -> tf.Tensor:
        return tf.random.stateless_uniform(shape, self._next_seed(), low, high, tf.int32, alg="philox")

    def mask(self, shape: Sequence[int] | tf.Tensor, rate: float) -> tf.Tensor | None:
        """A dropout mask whose mean is one, or None where nothing is dropped."""
        if not (self and rate):
            return None
        return tf.cast(self.uniform(shape) >= rate, tf.float32) * (1 / (1 - rate))

    def dropout(self, values: tf.Tensor, rate: float) -> tf.Tensor:
        mask = self.mask(tf.shape(values), rate)
        return values if mask is None else values * mask


SILENCE = Noise()
