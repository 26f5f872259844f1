"""Gradients that are written out for speed, and kept out of the graphs that only answer."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import tensorflow as tf

_FORWARD_ONLY = ContextVar("forward_only", default=False)


@contextmanager
def forward_only() -> Iterator[None]:
    """Trace without written gradients, which a SavedModel cannot hold, and warns of when it is loaded."""
    token = _FORWARD_ONLY.set(True)
    try:
        yield
    finally:
        _FORWARD_ONLY.reset(token)


def is_forward_only() -> bool:
    return _FORWARD_ONLY.get()


def written_gradient(function: Callable[..., Any]) -> Callable[..., Any]:
    """`tf.custom_gradient`, except under `forward_only`."""
    return (lambda *inputs: function(*inputs)[0]) if is_forward_only() else tf.custom_gradient(function)


def take(table: tf.Tensor, rows: tf.Tensor) -> tf.Tensor:
    """`tf.gather` from a table that is no weight. Sorting the rows halves the time of the gradient."""

    @written_gradient
    def run(table: tf.Tensor) -> tuple[tf.Tensor, Callable[..., Any]]:
        def backward(d_taken: tf.Tensor) -> tf.Tensor:
            negated, order = tf.math.top_k(-rows, tf.size(rows))
            d_table = tf.sparse.segment_sum(d_taken, order, -negated, tf.shape(table)[0])
            return tf.ensure_shape(d_table, table.shape)

        return tf.gather(table, rows), backward

    return run(table)


def product(inputs: tf.Tensor, kernel: tf.Tensor) -> tf.Tensor:
    """`tf.matmul` for few rows: the gradient transposes them, not the kernel."""

    @written_gradient
    def run(inputs: tf.Tensor, kernel: tf.Tensor) -> tuple[tf.Tensor, Callable[..., Any]]:
        def backward(d_outputs: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            d_inputs = tf.transpose(tf.matmul(kernel, d_outputs, transpose_b=True))
            return d_inputs, tf.matmul(inputs, d_outputs, transpose_a=True)

        return tf.matmul(inputs, kernel), backward

    return run(inputs, tf.convert_to_tensor(kernel))


def affine(inputs: tf.Tensor, layer: Any) -> tf.Tensor:
    """A `Dense` layer before its activation. `bias_add` would be fused with the product, and slow it."""
    return product(inputs, layer.kernel) + layer.bias
