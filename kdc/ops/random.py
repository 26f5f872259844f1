"""Random draws that depend on a seed alone, so that a step can be repeated and replicas can differ.

A seed is two integers. `None` stands for inference, where nothing is dropped.
"""

from typing import Any

import tensorflow as tf


def split_seed(seed: tf.Tensor | None, count: int, training: bool | None) -> list[Any]:
    """Independent seeds in training, which are fresh if none is given. Otherwise, as many `None`s."""
    if not training:
        return [None] * count
    seed = tf.random.uniform([2], maxval=2**31, dtype=tf.int64) if seed is None else seed
    return tf.unstack(tf.random.split(seed, count, alg="philox"), count)


def uniform(shape: Any, seed: tf.Tensor) -> tf.Tensor:
    return tf.random.stateless_uniform(shape, seed, alg="philox")


def integers(shape: Any, low: int, high: Any, seed: tf.Tensor) -> tf.Tensor:
    return tf.random.stateless_uniform(shape, seed, low, high, tf.int32, alg="philox")


def dropout_mask(shape: Any, rate: float, seed: tf.Tensor | None) -> tf.Tensor | None:
    """A mask whose mean is one, or None where nothing is dropped."""
    if seed is None or not rate:
        return None
    return tf.cast(uniform(shape, seed) >= rate, tf.float32) * (1 / (1 - rate))


def dropout(values: tf.Tensor, rate: float, seed: tf.Tensor | None) -> tf.Tensor:
    mask = dropout_mask(tf.shape(values), rate, seed)
    return values if mask is None else values * tf.cast(mask, values.dtype)
