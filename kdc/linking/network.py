"""All of a linker's weights, and its forward pass."""

from typing import NamedTuple

import keras
import tensorflow as tf

from kdc.layers.context_attention import NEVER, ContextSelectionAttention
from kdc.layers.encoder import SentenceEncoder
from kdc.layers.noise import SILENCE, Noise
from kdc.layers.sequences import Sequences
from kdc.layers.tokenizer import Tokenizer
from kdc.linking import features
from kdc.linking.batch import Chat
from kdc.linking.cues import guess
from kdc.linking.lookback import Groups, Lookback
from kdc.linking.mentions import find_mentions
from kdc.linking.overlap import WORDS, shared_words
from kdc.linking.settings import LinkerSettings
from kdc.linking.ties import Ties


class Observed(NamedTuple):
    """All that is worked out without weights."""

    back: Lookback
    ties: Ties
    by_speaker: Groups
    pieces: Sequences
    of_message: tf.Tensor
    of_pair: tf.Tensor
    guess: tf.Tensor  # From the cues that the network is told,
    informed_guess: tf.Tensor  # and from the hidden ones too.

    @classmethod
    def of(
        cls, chat: Chat, back: Lookback, tokenizer: Tokenizer, hidden: tf.Tensor | None = None
    ) -> "Observed":
        people, texts = find_mentions(chat, back, tokenizer)
        told, ties = people, (informed := Ties(chat, people, people, back))
        if hidden is not None:
            # Within an exchange, those who name their partner answer differently from those who do not.
            told = people.hiding(hidden & ~tf.reduce_any(informed.named & informed.partner, 1))
            ties = Ties(chat, people, told, back)
        by_speaker, words = Groups(ties.speakers), tokenizer.splitter(texts, WORDS)
        pieces, (shared, content) = tokenizer.spell(words), shared_words(words, back, tokenizer)
        return cls(
            back,
            ties,
            by_speaker,
            pieces,
            features.message_features(ties, told, pieces.lengths, content),
            features.pair_features(ties, by_speaker, shared, content, back),
            guess(ties, shared),
            guess(informed, shared),
        )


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
        back, ties, rate = seen.back, seen.ties, self.settings.dropout
        pieces = seen.pieces
        if noise:
            pieces = pieces.keep(noise.uniform(tf.shape(pieces.rows)) >= rate / 2)
        distinct, which = tf.unique(pieces.values)
        pieces, vectors = pieces._replace(values=which), self.encoder.look_up(distinct)
        texts = noise.dropout(
            tf.concat([self.encoder.read(pieces, vectors, noise).texts, pieces.bags(vectors)], 1), rate
        )
        says, invites = tf.split(self.matching(texts), 2, 1)
        says *= says.shape[1] ** -0.5
        fit = tf.stop_gradient(back.products(says, invites))
        of_pair = tf.concat([seen.of_pair, fit[None] / 2], 0)
        messages = noise.dropout(tf.nn.relu(self.from_text(texts) + self.from_message(seen.of_message)), rate)

        keys = tf.matmul(tf.reshape(of_pair, [of_pair.shape[0], -1]), self.glance_pairs, transpose_a=True)
        keys = tf.reshape(keys, [-1, back.window, keys.shape[1]])
        keys += tf.gather(back.joined(self.glance.keys(messages)), back.slots)
        glance = self.glance.scores(messages, keys, back.valid) + seen.guess

        settled = tf.stop_gradient(glance)
        of_thread = features.thread_features(ties, seen.by_speaker, tf.nn.softmax(settled), back)
        best, columns = tf.math.top_k(settled[:, 1:], self.settings.shortlist)
        chosen = tf.range(back.size)[:, None] * back.window + columns
        pairs = tf.concat(
            [
                tf.gather(tf.reshape(each, [each.shape[0], -1]), chosen, axis=1)
                for each in (of_pair, of_thread)
            ],
            0,
        )
        as_reply, as_parent = tf.split(self.sides(messages), 2, 1)
        parents = tf.gather(back.joined(as_parent), tf.gather(tf.reshape(back.slots, [-1]), chosen))
        pairs = tf.nn.relu(self.from_pair(tf.transpose(pairs, [1, 2, 0])) + as_reply[:, None] + parents)
        rivals = self.look.mix(tf.nn.softmax(tf.concat([settled[:, :1], best], 1)), pairs)
        changes = self.look.scores(tf.concat([messages, rivals], 1), self.look.keys(pairs))
        changes = tf.math.unsorted_segment_sum(
            changes[:, 1:] - changes[:, :1], chosen, back.size * back.window
        )
        scores = settled[:, 1:] + tf.reshape(changes, [-1, back.window])
        scores = tf.concat([settled[:, :1], tf.where(back.valid, scores, NEVER)], 1)
        return Verdict(glance, scores, says, invites, fit)


def _dense(inputs: int, outputs: int, initializer: str = "glorot_uniform") -> keras.layers.Dense:
    layer = keras.layers.Dense(outputs, kernel_initializer=initializer)
    layer.build((None, inputs))
    return layer


def _attention(state: int, turn: int, units: int) -> ContextSelectionAttention:
    layer = ContextSelectionAttention("concat", units)
    layer.build((None, state), (None, None, turn))
    return layer
