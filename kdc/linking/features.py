"""What the network is told of each message, and of each pair. Whatever is unknown is zero."""

import tensorflow as tf

from kdc.linking.lookback import Groups, Lookback, latest, nearer, same
from kdc.linking.mentions import People
from kdc.linking.ties import Ties

OF_MESSAGE, OF_PAIR, OF_THREAD = 27, 54, 17  # How many features there are.
_SPANS = (0.7, 3.0, 12.0, 60.0)  # Minutes, over which a measure of nearness fades.


def message_features(ties: Ties, told: People, pieces: tf.Tensor, content: tf.Tensor) -> tf.Tensor:
    """`[messages, OF_MESSAGE]`, given how many pieces a text has, and how much they say."""
    flags = [
        ties.system,
        ties.addressed,
        ties.alone,
        told.speaker[:, None] != 0,
        (told.other != told.addressee)[:, None],
        told.opens_with_name[:, None],
        told.vocative[:, None] & ~ties.addressed,
        ties.timed[:, :1],
        tf.reduce_any(ties.partner, 1, keepdims=True),
    ]
    turn = 1 / (1 + ties.turns)
    for tie in (ties.own, ties.to_me & ties.spoken, ties.named, ties.spoken):
        count = tf.reduce_sum(tf.cast(tie, tf.float32), 1, keepdims=True)
        flags += [count > 0, _scale(count), latest(turn, tie), latest(_nearness(ties, 3.0), tie)]
    return tf.concat(
        [tf.cast(part, tf.float32) for part in (*flags, _scale(pieces)[:, None], _scale(content)[:, None])], 1
    )


def pair_features(
    ties: Ties, by_speaker: Groups, shared: tf.Tensor, content: tf.Tensor, back: Lookback
) -> tf.Tensor:
    """`[OF_PAIR, messages, window]`, given `shared_words`'s results."""
    turn = ties.turns
    features = [
        ties.spoken,
        ties.also_named,
        ties.to_all,
        ties.command,
        turn == 0,
        turn == 1,
        _scale(turn),
        1 / (1 + turn),
    ]
    features += [ties.timed, _scale(ties.minutes), *(_nearness(ties, span) for span in _SPANS)]
    answers_me = ties.to_me & ties.spoken
    for tie in (
        ties.own,
        ties.named,
        ties.partner,
        answers_me,
        ties.to_same,
        ties.own & ties.to_same,
        ties.named & answers_me,
        ties.named & (answers_me | ties.to_all),
        ties.own | answers_me,
    ):
        passed = nearer(tie)
        features += [tie, tie & (passed == 0), tf.minimum(passed, 3.0) / 3]

    my_addressee = latest(ties.addressees, ties.own)
    features += [by_speaker.latest(), same(ties.speakers, my_addressee), ties.own & (ties.addressees != 0)]
    features += [_scale(by_speaker.sum(each)) for each in (ties.spoken, answers_me, shared[1])]
    theirs, mine = back(content) + 0.5, content[:, None] + 0.5
    features += [*tf.unstack(_scale(shared), 3), shared[0] / mine, shared[0] / theirs]
    features += [
        shared[0] > 0.8 * tf.maximum(mine, theirs),
        shared[1] >= tf.maximum(tf.reduce_max(shared[1], 1, True), 1e-6),
    ]
    return _stack(features)


def thread_features(ties: Ties, by_speaker: Groups, weights: tf.Tensor, back: Lookback) -> tf.Tensor:
    """`[OF_THREAD, messages, window]`: what follows from the first look's `weights` for every message."""
    choice = tf.argmax(weights, 1, tf.int32)
    threads = back(back.threads(choice) + 1)
    answered = tf.gather(tf.pad(ties.speakers, [[0, 0], [1, 0]]), choice, batch_dims=1)
    theirs, steps = back(answered), back(choice)
    by_thread, reply = Groups(threads), weights[:, 1:]
    me = tf.reduce_max(tf.where(ties.own, ties.speakers, 0), 1, keepdims=True)

    def answered_by(who: tf.Tensor) -> tf.Tensor:
        parents = back.distance - 1 + steps
        slots = tf.where(
            who & (steps > 0) & (parents < back.window),
            parents + tf.range(back.size)[:, None] * back.window,
            -1,
        )
        counts = tf.math.unsorted_segment_sum(tf.ones_like(reply), slots, back.size * back.window)
        return _scale(tf.reshape(counts, [-1, back.window]))

    return _stack(
        [
            reply,
            tf.math.log(reply + 1e-4) / 5,
            by_speaker.sum(reply),
            by_thread.sum(reply),
            by_thread.latest(),
            *(_scale(by_thread.sum(each)) for each in (ties.spoken, ties.own, ties.named)),
            same(threads, latest(threads, ties.own)),
            same(theirs, me),
            same(theirs, me) & (nearer(same(theirs, me)) == 0),
            same(ties.speakers, latest(theirs, ties.own)),
            back(weights[:, 0]),
            back(tf.reduce_max(weights, 1)),
            answered_by(ties.spoken),
            answered_by(ties.own),
            answered_by(ties.to_me),
        ]
    )


def _nearness(ties: Ties, span: float) -> tf.Tensor:
    return tf.where(ties.timed, tf.exp(ties.minutes * (-1 / span)), 0.0)


def _scale(amount: tf.Tensor) -> tf.Tensor:
    return tf.math.log(tf.cast(amount, tf.float32) + 1) / 2


def _stack(features: list[tf.Tensor]) -> tf.Tensor:
    return tf.stack([tf.cast(feature, tf.float32) for feature in features])
