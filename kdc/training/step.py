"""The gradient step, which gives the same update on any number of replicas."""

from typing import Any

import keras
import tensorflow as tf

from kdc.training.adam import merge_rows

CLIP_NORM = 5.0


def total(value: Any) -> Any:
    """Sum over the replicas."""
    return tf.distribute.get_replica_context().all_reduce("sum", value)


def replica() -> tf.Tensor:
    return tf.distribute.get_replica_context().replica_id_in_sync_group


def descend(
    optimizer: keras.optimizers.Optimizer, gradients: list[Any], weights: list[Any], count: tf.Tensor
) -> None:
    """Apply this replica's gradients of a loss that was summed over `count` items.

    The mean and the clipping are those of the global batch, however unevenly it was split.
    """
    pairs = [
        (gradient, weight)
        for gradient, weight in zip(gradients, weights, strict=True)
        if gradient is not None
    ]
    summed = total([gradient for gradient, _ in pairs])
    summed = [merge_rows(part) if isinstance(part, tf.IndexedSlices) else part for part in summed]
    count = tf.maximum(total(count), 1.0)
    scale = 1 / tf.maximum(count, tf.linalg.global_norm(summed) / CLIP_NORM)
    # The optimizer sums over replicas too, after any clipping of its own: the first gives it everything.
    scale *= tf.cast(tf.equal(replica(), 0), tf.float32)
    optimizer.apply([_scaled(part, scale) for part in summed], [weight for _, weight in pairs])


def _scaled(gradient: Any, scale: tf.Tensor) -> Any:
    if isinstance(gradient, tf.IndexedSlices):
        return tf.IndexedSlices(gradient.values * scale, gradient.indices, gradient.dense_shape)
    return gradient * scale
