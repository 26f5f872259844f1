"""Metrics that pool over a whole epoch, whatever its batches and replicas."""

from collections.abc import Callable
from typing import Any, NamedTuple

import keras
import tensorflow as tf


class Tally(NamedTuple):
    """A sum, and the number of things that were summed."""

    sum: tf.Tensor
    items: tf.Tensor

    @classmethod
    def of(cls, values: tf.Tensor, counted: tf.Tensor | None = None) -> "Tally":
        values = tf.cast(values, tf.float32)
        weights = tf.ones_like(values) if counted is None else tf.cast(counted, tf.float32)
        return cls(tf.reduce_sum(values * weights), tf.reduce_sum(weights))


def percent(mean: tf.Tensor) -> tf.Tensor:
    return 100 * mean


class Pooled(keras.metrics.Metric):
    """The mean of all tallies so far, shown through a function."""

    def __init__(self, name: str, show: Callable[[tf.Tensor], tf.Tensor]) -> None:
        super().__init__(name=name)
        self._show = show
        self.totals = self.add_variable((2,), "zeros", "float64", name="totals")

    def update_state(self, tally: Tally) -> None:
        self.totals.assign_add(tf.cast(tf.stack(tally), tf.float64))

    def margin(self) -> float:
        """Two standard errors of a percentage, and more than zero even where nothing was counted."""
        right, items = self.totals.numpy()
        return float(200 * (items - right + 1) ** 0.5 / max(items, 1))

    def result(self) -> Any:
        return self._show(tf.cast(tf.math.divide_no_nan(*tf.unstack(self.totals.value, 2)), tf.float32))
