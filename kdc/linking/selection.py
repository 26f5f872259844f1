"""Which earlier messages the last one needs: its likely parents, and what they in turn replied to."""

import tensorflow as tf

from kdc.linking.features.chat import Features
from kdc.linking.lookback import Lookback

# What a message's need of its parent counts for, one generation up. In a crowd many messages may be the
# parent, and they come first. Between two people there are few, and the room goes to their ancestors.
_IN_A_CROWD, _BETWEEN_TWO = 0.03, 0.6


def needs(inputs: Features, weights: tf.Tensor, messages: tf.Tensor) -> tf.Tensor:
    """`[len(messages), window]`: how much each of these needs each earlier one. It is −1 for a system line.

        need = α + γ · need A

    where `α` is the message's attention, and the rows of `A` are the earlier messages' attention.
    """
    back = Lookback(inputs["index"], inputs["spoken"].shape[1])
    rows = tf.gather(back.joined(weights), tf.gather(back.slots, messages))
    between = back.distance - back.distance[:, None]  # From the message of a row to that of a column.
    replies = tf.gather(
        tf.reshape(rows, [-1, back.window * (1 + back.window)]),
        (back.distance[:, None] - 1) * (1 + back.window) + tf.maximum(between, 0),
        axis=1,
    )
    share = tf.where(tf.gather(inputs["alone"], messages), _BETWEEN_TWO, _IN_A_CROWD)[..., None]
    system = tf.eye(back.window) - share * tf.where(between > 0, replies, 0.0)
    own = tf.gather(weights, messages)[:, 1:, None]
    need = tf.linalg.triangular_solve(system, own, lower=False, adjoint=True)[..., 0]
    return tf.where(tf.gather(inputs["spoken"], messages), need, -1.0)
