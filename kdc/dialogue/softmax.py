"""The output softmax, which is most of the work of training."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from kdc.layers.gradients import written_gradient


def softmax(states: tf.Tensor, table: tf.Tensor, bias: tf.Tensor) -> tf.Tensor:
    """Equation 9."""
    return tf.nn.softmax(tf.nn.bias_add(tf.matmul(states, table, transpose_b=True), bias))


def probability_of(targets: tf.Tensor, states: tf.Tensor, table: tf.Tensor, bias: tf.Tensor) -> tf.Tensor:
    """`softmax(...)[row, target]`, with a gradient that makes no second `[pieces, vocabulary]` tensor."""

    @written_gradient
    def run(states: tf.Tensor, table: tf.Tensor, bias: tf.Tensor) -> tuple[tf.Tensor, Callable[..., Any]]:
        every = softmax(states, table, bias)
        own = tf.gather(every, targets, batch_dims=1)

        def backward(d_own: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
            d_log = (d_own * own)[:, None]
            d_states = d_log * (tf.gather(table, targets) - tf.matmul(every, table))
            weighted = tf.concat([d_log * states, d_log], 1)  # The last column finds the bias's share.
            d_table = tf.math.unsorted_segment_sum(weighted, targets, tf.shape(table)[0])
            d_table -= tf.matmul(every, weighted, transpose_a=True)
            return d_states, d_table[:, :-1], d_table[:, -1]

        return own, backward

    return run(*map(tf.convert_to_tensor, (states, table, bias)))
