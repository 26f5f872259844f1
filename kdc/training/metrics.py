"""Means over a whole epoch, whatever its batches and replicas."""

from typing import Any, NamedTuple

import keras
import tensorflow as tf


class Total(NamedTuple):
    """A sum over the items of a batch, and their number."""

    sum: tf.Tensor
    items: tf.Tensor

    @classmethod
    def of(cls, values: tf.Tensor, counted: tf.Tensor, weights: tf.Tensor | None = None) -> "Total":
        """As in Keras, sample weights scale the sum and leave the number as it is."""
        values, counted = tf.cast(values, tf.float32), tf.cast(counted, tf.float32)
        scale = counted if weights is None else counted * weights
        return cls(tf.reduce_sum(values * scale), tf.reduce_sum(counted))


class Loss(keras.metrics.Mean):
    _direction = "down"  # Keras's name for which way is better.

    def add(self, total: Total) -> None:
        self.update_state(tf.math.divide_no_nan(*total), total.items)


class Perplexity(Loss):
    def result(self) -> Any:
        return tf.exp(super().result())


class ErrorRate(Loss):
    def result(self) -> Any:
        return 100 * super().result()


class Accuracy(ErrorRate):
    _direction = "up"

    def margin(self) -> float:
        """Two standard errors, and more than zero even where nothing was counted."""
        right, items = float(self.total.numpy()), float(self.count.numpy())
        return 200 * (items - right + 1) ** 0.5 / max(items, 1)
