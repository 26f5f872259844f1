"""Asking layers for their padded paths, in ops that LiteRT has."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np
import tensorflow as tf

from kdc.ops.sequences import Sequences

_PLAIN = ContextVar("plain_ops", default=False)


@contextmanager
def plain_ops() -> Iterator[None]:
    """Encoders that are traced in this block have no shape that depends on the values."""
    token = _PLAIN.set(True)
    try:
        yield
    finally:
        _PLAIN.reset(token)


def is_plain() -> bool:
    return _PLAIN.get()


def distinct_ids(token_ids: tf.Tensor, repeats: bool = False) -> tuple[tf.Tensor, tf.Tensor]:
    """The distinct ids, of which padding is the first, and `token_ids` as places among them.

    With `repeats`, no shape depends on the values.
    """
    flat = tf.pad(tf.reshape(token_ids, [-1]), [[1, 0]])
    if repeats:
        distinct, places = flat, tf.where(flat > 0, tf.range(tf.size(flat)), 0)
    else:
        distinct, places = tf.unique(flat)
    return distinct, tf.reshape(places[1:], tf.shape(token_ids))


def bags(token_ids: tf.Tensor, vectors: tf.Tensor) -> tf.Tensor:
    """The sum of the rows of `vectors` that each text names, over the root of their number."""
    if not is_plain():
        return Sequences.from_padded(token_ids).bags(vectors)
    real = tf.expand_dims(tf.cast(token_ids > 0, vectors.dtype), 2)
    return tf.reduce_sum(tf.gather(vectors, token_ids) * real, 1) / tf.sqrt(
        tf.maximum(tf.reduce_sum(real, 1), 1.0)
    )


def rows_of(table: Any, rows: tf.Tensor) -> tf.Tensor:
    """Rows of a weight, in float32. Plain ops hold it as int8, with a scale for each vector."""
    if not is_plain():
        return tf.cast(tf.gather(table.value, rows), tf.float32)
    with tf.init_scope():
        values = table.numpy().astype(np.float32)
    if values.ndim == 1:
        return _exact_rows(values, rows)
    scales = np.abs(values).max(-1, keepdims=True) / 127
    rounded = np.rint(values / scales.clip(1e-30)).astype(np.int8)
    return tf.cast(tf.gather(rounded, rows), tf.float32) * _exact_rows(scales, rows)


def _exact_rows(values: np.ndarray, rows: tf.Tensor) -> tf.Tensor:
    """As integers they are safe from the converter, which would round them all by one scale."""
    return tf.bitcast(tf.gather(values.view(np.int32), rows), tf.float32)
