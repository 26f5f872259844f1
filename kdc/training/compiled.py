"""The loss and the metrics that a user gives to `compile`."""

from collections.abc import Iterable
from typing import Any

import keras
import tensorflow as tf


class Compiled:
    """They get class numbers and probabilities. Those of Keras that are not sparse get one-hot classes."""

    def __init__(
        self, loss: Any, metrics: Iterable[Any] | None, weighted_metrics: Iterable[Any] | None
    ) -> None:
        self.loss = None if loss is None else keras.losses.get(loss)
        self.weighted = [_metric(each, "weighted_") for each in weighted_metrics or ()]
        self.metrics = [*map(_metric, metrics or ()), *self.weighted]

    def __bool__(self) -> bool:
        return bool(self.loss or self.metrics)

    def __call__(
        self,
        own_loss: tf.Tensor,
        classes: tf.Tensor,
        counted: tf.Tensor,
        logits: tf.Tensor,
        probabilities: tf.Tensor,
        sample_weight: tf.Tensor | None,
    ) -> tf.Tensor:
        """Update the metrics on the counted items, and put the user's loss in the place of their own."""
        items = tf.where(counted)
        classes, logits, probabilities = (
            tf.gather_nd(each, items) for each in (classes, logits, probabilities)
        )

        def truth(function: Any) -> tf.Tensor:
            function = getattr(function, "_fn", function)
            name = getattr(function, "__name__", type(function).__name__).lower()
            one_hot = function.__module__.startswith("keras.") and "sparse" not in name
            return tf.one_hot(classes, logits.shape[1]) if one_hot else classes

        for metric in self.metrics:
            weighted = sample_weight is not None and metric in self.weighted
            metric.update_state(
                truth(metric), probabilities, tf.gather_nd(sample_weight, items) if weighted else None
            )
        if self.loss is None:
            return own_loss
        predicted = logits if getattr(self.loss, "from_logits", False) else probabilities
        losses = getattr(self.loss, "call", self.loss)(truth(self.loss), predicted)
        return tf.tensor_scatter_nd_update(own_loss, items, tf.broadcast_to(losses, tf.shape(classes)))


def _metric(given: Any, prefix: str = "") -> keras.metrics.Metric:
    if given in ("accuracy", "acc"):
        return keras.metrics.SparseCategoricalAccuracy(prefix + given)
    metric = keras.metrics.get(given)
    return (
        metric
        if isinstance(metric, keras.Metric)
        else keras.metrics.MeanMetricWrapper(metric, prefix + metric.__name__)
    )
