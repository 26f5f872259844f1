"""The output softmax, which is most of the work of training."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from kdc.ops.gradients import custom_gradient


def softmax(states: tf.Tensor, table: tf.Tensor, bias: tf.Tensor) -> tf.Tensor:
    """Equation 9. `bias_add` would be fused with the product, which takes five times as long for one row."""
    return tf.nn.softmax(tf.matmul(states, table, transpose_b=True) + bias)


def probability_of(targets: tf.Tensor, states: tf.Tensor, table: tf.Tensor, bias: tf.Tensor) -> tf.Tensor:
    """`softmax(...)[row, target]`, with a gradient that makes no second `[pieces, vocabulary]` tensor."""

    @custom_gradient
    def run(states: tf.Tensor, table: tf.Tensor, bias: tf.Tensor) -> tuple[tf.Tensor, Callable[..., Any]]:
        every = softmax(states, table, bias)
        own = tf.gather(every, targets, batch_dims=1)

        def backward(d_own: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
            d_log = (d_own * own)[:, None]
            d_states = d_log * (tf.gather(table, targets) - tf.matmul(every, table))
            weighted, size = d_log * states, tf.shape(table)[0]
            d_table = tf.math.unsorted_segment_sum(weighted, targets, size)
            d_bias = tf.math.unsorted_segment_sum(d_log[:, 0], targets, size)
            d_table -= tf.matmul(every, weighted, transpose_a=True)
            return d_states, d_table, d_bias - tf.matmul(d_log, every, transpose_a=True)[0]

        return own, backward

    return run(*map(tf.convert_to_tensor, (states, table, bias)))
