"""Applying gradients: the same update on any number of replicas, and an Adam that is quick on a CPU."""

from collections.abc import Callable
from typing import Any, NamedTuple

import keras
import tensorflow as tf

CLIP_NORM = 5.0


class SlowWeights(NamedTuple):
    """Weights that learn at another rate than the optimizer's."""

    weights: list[Any]
    rate: Callable[[tf.Tensor], tf.Tensor]  # From the optimizer's.


def apply_gradients(
    optimizer: Any,
    gradients: list[Any],
    weights: list[Any],
    count: tf.Tensor,
    slow: SlowWeights | None = None,
) -> None:
    """Apply this replica's gradients of a scaled loss that was summed over `count` items.

    The mean and the clipping are those of the global batch, however unevenly it was split.
    """
    pairs = [pair for pair in zip(gradients, weights, strict=True) if pair[0] is not None]
    count, *summed = tf.distribute.get_replica_context().all_reduce("sum", [count, *(g for g, _ in pairs)])
    loss_scale = optimizer.scale_loss(1.0)
    takes_rows = isinstance(loss_scale, float) and loss_scale == 1  # Keras unscales only dense gradients.
    summed = [_merge_rows(each) if takes_rows else tf.convert_to_tensor(each) for each in summed]
    norm = tf.linalg.global_norm(summed) / loss_scale
    scale = 1 / tf.maximum(tf.maximum(count, 1.0), norm / CLIP_NORM)

    inner = getattr(optimizer, "inner_optimizer", optimizer)
    inner._all_reduce_sum_gradients = list  # Keras has no switch for gradients that are summed already.
    if slow:  # Nor has it a rate for each weight.
        keys = set(map(inner._var_key, slow.weights))
        inner.update_step = lambda gradient, weight, rate: type(inner).update_step(
            inner, gradient, weight, slow.rate(rate) if inner._var_key(weight) in keys else rate
        )
    try:
        optimizer.apply([_scaled(each, scale) for each in summed], [weight for _, weight in pairs])
    finally:
        vars(inner).pop("_all_reduce_sum_gradients", None)
        vars(inner).pop("update_step", None)


def _merge_rows(gradient: Any) -> Any:
    """Add up the parts of a sparse gradient that fall on one row."""
    if not isinstance(gradient, tf.IndexedSlices):
        return gradient
    rows, which = tf.unique(gradient.indices)
    values = tf.math.unsorted_segment_sum(gradient.values, which, tf.size(rows))
    return tf.IndexedSlices(values, rows, gradient.dense_shape)


def _scaled(gradient: Any, scale: tf.Tensor) -> Any:
    if isinstance(gradient, tf.IndexedSlices):
        return tf.IndexedSlices(gradient.values * scale, gradient.indices, gradient.dense_shape)
    return gradient * scale


@keras.saving.register_keras_serializable("kdc")
class LazyAdam(keras.optimizers.Adam):
    """Adam in one op a weight, which moves only the rows of a table that a batch used."""

    def _backend_update_step(self, grads: list[Any], variables: list[Any], learning_rate: Any) -> None:
        step = tf.cast(self.iterations, tf.float32) + 1
        rate = tf.cast(learning_rate, tf.float32) * tf.sqrt(1 - self.beta_2**step) / (1 - self.beta_1**step)
        super()._backend_update_step(grads, variables, rate)

    def update_step(self, gradient: Any, variable: tf.Variable, learning_rate: tf.Tensor) -> None:
        index = self._get_variable_index(variable)
        mean, square = self._momentums[index].value, self._velocities[index].value
        if isinstance(gradient, tf.IndexedSlices):
            gradient = _merge_rows(gradient)
            rows, values = gradient.indices, gradient.values
            means = self.beta_1 * tf.gather(mean, rows) + (1 - self.beta_1) * values
            squares = self.beta_2 * tf.gather(square, rows) + (1 - self.beta_2) * tf.square(values)
            mean.scatter_update(tf.IndexedSlices(means, rows))
            square.scatter_update(tf.IndexedSlices(squares, rows))
            variable.scatter_sub(
                tf.IndexedSlices(learning_rate * means / (tf.sqrt(squares) + self.epsilon), rows)
            )
            return
        # The rate already holds the bias correction, so the op is given powers of zero.
        constants = {"beta1_power": 0.0, "beta2_power": 0.0, "beta1": self.beta_1, "beta2": self.beta_2}
        handles = {"var": variable.handle, "m": mean.handle, "v": square.handle}
        tf.raw_ops.ResourceApplyAdam(
            **handles, **constants, lr=learning_rate, epsilon=self.epsilon, grad=gradient
        )
