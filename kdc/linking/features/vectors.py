"""The features of each message, each pair and each thread. Whatever is unknown is zero."""

import tensorflow as tf

from kdc.linking.features.chat import Features
from kdc.linking.features.mentions import People
from kdc.linking.features.relations import Relations
from kdc.linking.lookback import Groups, Lookback, latest, nearer, same

OF_MESSAGE, OF_PAIR, OF_THREAD = 27, 54, 17  # How many features there are.
_SPANS = (0.7, 3.0, 12.0, 60.0)  # Minutes, over which a measure of nearness fades.


def message_features(relations: Relations, shown: People, pieces: tf.Tensor, content: tf.Tensor) -> tf.Tensor:
    """`[messages, OF_MESSAGE]`, given how many pieces a text has, and how much they say."""
    flags = [
        relations.system,
        relations.addressed,
        relations.alone,
        shown.speaker[:, None] != 0,
        (shown.other != shown.addressee)[:, None],
        shown.opens_with_name[:, None],
        shown.vocative[:, None] & ~relations.addressed,
        relations.timed[:, :1],
        tf.reduce_any(relations.partner, 1, keepdims=True),
    ]
    turn = 1 / (1 + relations.turns)
    for relation in (relations.own, relations.to_me & relations.spoken, relations.named, relations.spoken):
        count = tf.reduce_sum(tf.cast(relation, tf.float32), 1, keepdims=True)
        flags += [
            count > 0,
            _scale(count),
            latest(turn, relation),
            latest(_nearness(relations, 3.0), relation),
        ]
    return tf.concat(
        [tf.cast(part, tf.float32) for part in (*flags, _scale(pieces)[:, None], _scale(content)[:, None])], 1
    )


def pair_features(
    relations: Relations, by_speaker: Groups, shared: tf.Tensor, content: tf.Tensor, back: Lookback
) -> tf.Tensor:
    """`[messages · window, OF_PAIR]`, given `shared_words`'s results."""
    turn = relations.turns
    features = [
        relations.spoken,
        relations.also_named,
        relations.to_all,
        relations.command,
        turn == 0,
        turn == 1,
        _scale(turn),
        1 / (1 + turn),
    ]
    features += [relations.timed, _scale(relations.minutes), *(_nearness(relations, span) for span in _SPANS)]
    answers_me = relations.to_me & relations.spoken
    for relation in (
        relations.own,
        relations.named,
        relations.partner,
        answers_me,
        relations.to_same,
        relations.own & relations.to_same,
        relations.named & answers_me,
        relations.named & (answers_me | relations.to_all),
        relations.own | answers_me,
    ):
        passed = nearer(relation)
        features += [relation, relation & (passed == 0), tf.minimum(passed, 3.0) / 3]

    my_addressee = latest(relations.addressees, relations.own)
    features += [
        by_speaker.latest(),
        same(relations.speakers, my_addressee),
        relations.own & (relations.addressees != 0),
    ]
    features += [_scale(by_speaker.sum(each)) for each in (relations.spoken, answers_me, shared[1])]
    theirs, mine = back(content) + 0.5, content[:, None] + 0.5
    features += [*tf.unstack(_scale(shared), 3), shared[0] / mine, shared[0] / theirs]
    features += [
        shared[0] > 0.8 * tf.maximum(mine, theirs),
        shared[1] >= tf.maximum(tf.reduce_max(shared[1], 1, True), 1e-6),
    ]
    return tf.transpose(_stack(features))


def thread_features(inputs: Features, weights: tf.Tensor, back: Lookback) -> tf.Tensor:
    """`[OF_THREAD, messages · window]`: what follows from the first pass's `weights` for every message."""
    speakers, own, spoken = inputs["speakers"], inputs["own"], inputs["spoken"]
    by_speaker = Groups(inputs["speaker_groups"], tf.size(speakers))
    choice = tf.argmax(weights, 1, tf.int32)
    roots, numbers = tf.unique(back.joined(back.threads(choice)))
    threads, count = tf.where(back.valid, tf.gather(numbers, back.slots) + 1, 0), tf.size(roots) + 1
    by_thread = Groups(tf.range(back.size)[:, None] * count + threads, back.size * count)
    answered = tf.gather(tf.pad(speakers, [[0, 0], [1, 0]]), choice, batch_dims=1)
    theirs, steps = back(answered), back(choice)
    reply = weights[:, 1:]
    me = tf.reduce_max(tf.where(own, speakers, 0), 1, keepdims=True)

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
            *(_scale(by_thread.sum(each)) for each in (spoken, own, inputs["named"])),
            same(threads, latest(threads, own)),
            same(theirs, me),
            same(theirs, me) & (nearer(same(theirs, me)) == 0),
            same(speakers, latest(theirs, own)),
            back(weights[:, 0]),
            back(tf.reduce_max(weights, 1)),
            answered_by(spoken),
            answered_by(own),
            answered_by(inputs["to_me"]),
        ]
    )


def _nearness(relations: Relations, span: float) -> tf.Tensor:
    return tf.where(relations.timed, tf.exp(relations.minutes * (-1 / span)), 0.0)


def _scale(amount: tf.Tensor) -> tf.Tensor:
    return tf.math.log(tf.cast(amount, tf.float32) + 1) / 2


def _stack(features: list[tf.Tensor]) -> tf.Tensor:
    return tf.reshape(tf.stack([tf.cast(feature, tf.float32) for feature in features]), [len(features), -1])
