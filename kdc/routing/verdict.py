"""What a head makes of a batch."""

from typing import NamedTuple

import tensorflow as tf


class Verdict(NamedTuple):
    logits: tf.Tensor  # [rows, domains]
    match: tf.Tensor  # [rows, domains] How well each domain suits, which decides whether any is meant.
    attention: tf.Tensor  # [enabled] a_e
    attention_logits: tf.Tensor  # [enabled] u · v_e


def label_ranks(logits: tf.Tensor, label: tf.Tensor) -> tf.Tensor:
    """Each label's rank, from 1, with ties in the domains' order. It is 0 for a label that is no domain."""
    own = tf.gather(logits, tf.maximum(label, 0)[:, None], batch_dims=1)
    earlier = tf.range(tf.shape(logits)[1]) < label[:, None]
    ahead = tf.cast((logits > own) | (earlier & tf.equal(logits, own)), tf.float32)
    return tf.where(label >= 0, 1 + tf.cast(tf.reduce_sum(ahead, 1), tf.int32), 0)
