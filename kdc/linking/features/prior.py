"""A heuristic prior for each message's parent, from the habits of chat alone.

The backbone starts from it, and learns from it where links are unknown. The numbers are log odds.
"""

import tensorflow as tf

from kdc.layers.context_attention import NEVER
from kdc.linking.features.relations import Relations
from kdc.linking.lookback import nearer

_UNHEARD_OF = -12.0  # A system line as a reply, or as what is replied to.


def heuristic_prior(relations: Relations, shared: tf.Tensor) -> tf.Tensor:
    """`[messages, 1 + window]`: for starting a thread, and then for each earlier message."""
    _, special, rare = tf.unstack(shared, 3)
    odds = tf.where(relations.alone, _in_turn(relations), _in_a_crowd(relations)) - 0.5 * tf.math.log1p(
        relations.minutes
    )
    odds += _bonus(2.0, ~relations.own) * tf.minimum(special, 2.0)  # An answer takes up a question's words,
    odds += _bonus(
        6.0, relations.command & (relations.turns < 2) & ~relations.own & ((rare > 0) | relations.to_same)
    )  # as bots do.
    odds = tf.where(relations.both_spoken, odds, _UNHEARD_OF)
    start = tf.where(relations.addressed & ~relations.system, -6.0, -2.5)
    return tf.concat([start, tf.where(relations.valid, odds, NEVER)], 1)


def _in_turn(relations: Relations) -> tf.Tensor:
    """Two people mostly answer what the other has just said."""
    return _bonus(-1.0, relations.own) - tf.math.log1p(relations.turns)


def _in_a_crowd(relations: Relations) -> tf.Tensor:
    """People go on with their latest exchange with whomever they name, or else with their latest of all."""
    with_addressee = (relations.named & (relations.to_me | relations.to_all)) | (
        relations.own & relations.to_same
    )
    from_partner = relations.partner & relations.to_all & ~relations.addressed
    likely = relations.spoken & tf.where(
        relations.addressed, with_addressee, relations.own | relations.to_me | from_partner
    )
    in_exchange = -2.0 * tf.math.log1p(nearer(likely)) + _bonus(-2.0, from_partner)
    in_exchange += tf.where(relations.own, tf.where(relations.addressed, -1.5, -1.0), 0.0)
    by_addressee = -2.0 - 2.0 * tf.math.log1p(nearer(relations.named))
    by_stranger = -5.0 - tf.math.log1p(relations.turns)
    odds = tf.where(
        likely, in_exchange, tf.where(relations.named | relations.also_named, by_addressee, by_stranger)
    )
    return odds + _bonus(0.5, relations.own & (relations.turns == 0))


def _bonus(odds: float, flags: tf.Tensor) -> tf.Tensor:
    return odds * tf.cast(flags, tf.float32)
