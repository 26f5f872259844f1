"""All of a linker's weights, and its forward pass."""

from typing import NamedTuple

import keras
import tensorflow as tf

from kdc.layers.context_attention import NEVER, ContextSelectionAttention
from kdc.layers.encoder import SentenceEncoder
from kdc.layers.noise import SILENCE, Noise
from kdc.layers.sequences import Sequences
from kdc.linking import features
from kdc.linking.observing import Observed
from kdc.linking.settings import LinkerSettings


class Verdict(NamedTuple):
    """Log odds as `[messages, 1 + window]`: for starting a thread, and then for each earlier message."""

    glance: tf.Tensor
    scores: tf.Tensor
    says: tf.Tensor  # [messages, width] A text is likely after another where this,
    invites: tf.Tensor  # and the other's this, have a large product.
    fit: tf.Tensor  # [messages, window] That product.


class LinkerNetwork(keras.layers.Layer):
    """A glance at every message of the window, and then a closer look at the best of them.

    The second look knows the threads that the glances at all earlier messages imply.
    """

    def __init__(self, settings: LinkerSettings, pieces: int) -> None:
        super().__init__()
        self.settings, hidden = settings, settings.hidden
        self.encoder = SentenceEncoder(
            pieces, settings.word_width, settings.units, "bilstm-max", settings.dropout
        )
        text, narrow = self.encoder.width + settings.word_width, hidden // 4
        self.matching = _dense(text, 2 * settings.word_width)
        self.from_text = _dense(text, hidden)
        # A feature starts without weight, so one that the training data never had stays without effect.
        self.from_message = _dense(features.OF_MESSAGE, hidden, "zeros")
        self.glance_pairs = self.add_weight((features.OF_PAIR + 1, narrow), "zeros", name="glance_pairs")
        self.glance = _attention(hidden, hidden, narrow)
        self.from_pair = _dense(features.OF_PAIR + 1 + features.OF_THREAD, hidden, "zeros")
        self.sides = _dense(hidden, 2 * hidden)
        self.look = _attention(2 * hidden, hidden, hidden // 2)
        self.built = True

    def judge(self, seen: Observed, noise: Noise = SILENCE) -> Verdict:
        texts = self._read(seen.pieces, noise)
        says, invites = tf.split(self.matching(texts), 2, 1)
        says *= says.shape[1] ** -0.5
        fit = tf.stop_gradient(seen.back.products(says, invites))
        of_pair = tf.concat([seen.of_pair, fit[None] / 2], 0)
        messages = tf.nn.relu(self.from_text(texts) + self.from_message(seen.of_message))
        messages = noise.dropout(messages, self.settings.dropout)
        glance = seen.back.by_choice(self._glance(seen, messages, of_pair))
        scores = seen.back.by_choice(self._look(seen, messages, of_pair, tf.stop_gradient(glance)))
        return Verdict(glance, scores, says, invites, fit)

    def _read(self, pieces: Sequences, noise: Noise) -> tf.Tensor:
        """A vector for each text."""
        if noise:
            pieces = pieces.keep(noise.uniform(tf.shape(pieces.rows)) >= self.settings.dropout / 2)
        distinct, which = tf.unique(pieces.values)
        pieces, vectors = pieces._replace(values=which), self.encoder.look_up(distinct)
        texts = tf.concat([self.encoder.read(pieces, vectors, noise).texts, pieces.bags(vectors)], 1)
        return noise.dropout(texts, self.settings.dropout)

    def _glance(self, seen: Observed, messages: tf.Tensor, of_pair: tf.Tensor) -> tf.Tensor:
        """The cues' guess, corrected for the whole window."""
        back = seen.back
        keys = tf.matmul(_by_pair(of_pair), self.glance_pairs, transpose_a=True)
        keys = tf.reshape(keys, [-1, back.window, keys.shape[1]])
        keys += tf.gather(back.joined(self.glance.keys(messages)), back.slots)
        return self.glance.scores(messages, keys, back.valid) + seen.guess

    def _look(self, seen: Observed, messages: tf.Tensor, of_pair: tf.Tensor, glance: tf.Tensor) -> tf.Tensor:
        """The glance, corrected for its best few."""
        back, start, replies = seen.back, glance[:, :1], glance[:, 1:]
        of_thread = features.thread_features(seen.ties, seen.by_speaker, tf.nn.softmax(glance), back)
        best, columns = tf.math.top_k(replies, self.settings.shortlist)
        chosen = tf.range(back.size)[:, None] * back.window + columns
        told = tf.concat([tf.gather(_by_pair(each), chosen, axis=1) for each in (of_pair, of_thread)], 0)
        as_reply, as_parent = tf.split(self.sides(messages), 2, 1)
        parents = tf.gather(back.joined(as_parent), tf.gather(tf.reshape(back.slots, [-1]), chosen))
        pairs = tf.nn.relu(self.from_pair(tf.transpose(told, [1, 2, 0])) + as_reply[:, None] + parents)

        rivals = self.look.mix(tf.nn.softmax(tf.concat([start, best], 1)), pairs)
        odds = self.look.scores(tf.concat([messages, rivals], 1), self.look.keys(pairs))
        changes = tf.math.unsorted_segment_sum(odds[:, 1:] - odds[:, :1], chosen, back.size * back.window)
        replies += tf.reshape(changes, [-1, back.window])
        return tf.concat([start, tf.where(back.valid, replies, NEVER)], 1)


def _by_pair(planes: tf.Tensor) -> tf.Tensor:
    return tf.reshape(planes, [planes.shape[0], -1])


def _dense(inputs: int, outputs: int, initializer: str = "glorot_uniform") -> keras.layers.Dense:
    layer = keras.layers.Dense(outputs, kernel_initializer=initializer)
    layer.build((None, inputs))
    return layer


def _attention(state: int, turn: int, units: int) -> ContextSelectionAttention:
    layer = ContextSelectionAttention("concat", units)
    layer.build((None, state), (None, None, turn))
    return layer
