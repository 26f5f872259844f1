"""A guess at each message's parent, from the habits of chat alone.

The network starts from it, and learns from it where links are unknown. The numbers are log odds.
"""

import tensorflow as tf

from kdc.layers.context_attention import NEVER
from kdc.linking.lookback import nearer
from kdc.linking.ties import Ties

_UNHEARD_OF = -12.0  # A system line as a reply, or as what is replied to.


def guess(ties: Ties, shared: tf.Tensor) -> tf.Tensor:
    """`[messages, 1 + window]`: for starting a thread, and then for each earlier message."""
    _, special, rare = tf.unstack(shared, 3)
    odds = tf.where(ties.alone, _in_turn(ties), _in_a_crowd(ties)) - 0.5 * tf.math.log1p(ties.minutes)
    odds += _worth(2.0, ~ties.own) * tf.minimum(special, 2.0)  # An answer takes up a question's words,
    odds += _worth(
        6.0, ties.command & (ties.turns < 2) & ~ties.own & ((rare > 0) | ties.to_same)
    )  # as bots do.
    odds = tf.where(ties.both_spoken, odds, _UNHEARD_OF)
    start = tf.where(ties.addressed & ~ties.system, -6.0, -2.5)
    return tf.concat([start, tf.where(ties.valid, odds, NEVER)], 1)


def _in_turn(ties: Ties) -> tf.Tensor:
    """Two people mostly answer what the other has just said."""
    return _worth(-1.0, ties.own) - tf.math.log1p(ties.turns)


def _in_a_crowd(ties: Ties) -> tf.Tensor:
    """People go on with their latest exchange with whomever they name, or else with their latest of all."""
    with_addressee = (ties.named & (ties.to_me | ties.to_all)) | (ties.own & ties.to_same)
    from_partner = ties.partner & ties.to_all & ~ties.addressed
    likely = ties.spoken & tf.where(ties.addressed, with_addressee, ties.own | ties.to_me | from_partner)
    in_exchange = -2.0 * tf.math.log1p(nearer(likely)) + _worth(-2.0, from_partner)
    in_exchange += tf.where(ties.own, tf.where(ties.addressed, -1.5, -1.0), 0.0)
    by_addressee = -2.0 - 2.0 * tf.math.log1p(nearer(ties.named))
    by_stranger = -5.0 - tf.math.log1p(ties.turns)
    odds = tf.where(likely, in_exchange, tf.where(ties.named | ties.also_named, by_addressee, by_stranger))
    return odds + _worth(0.5, ties.own & (ties.turns == 0))


def _worth(odds: float, flags: tf.Tensor) -> tf.Tensor:
    return odds * tf.cast(flags, tf.float32)
