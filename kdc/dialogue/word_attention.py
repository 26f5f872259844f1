"""Attention over the words of earlier turns."""

from typing import NamedTuple

import keras
import tensorflow as tf

from kdc.dialogue.batch import Talk


class Words(NamedTuple):
    """The words of each conversation, after a first entry for "none", as `[conversations, words, ...]`."""

    keys: tf.Tensor
    values: tf.Tensor  # The last column is 1 for a word, so what is read of it is the weight of all words.
    ids: tf.Tensor


class WordAttention(keras.layers.Layer):
    """Weighs word `k` of turn `i` by `α_i exp(q · key_k) / length_i`, against `α_0` for "none".

    Where the words' own scores are equal, each turn gets just its `α`.
    """

    def __init__(self, state_width: int, word_width: int, width: int, copying: bool) -> None:
        super().__init__()
        self.copying = copying
        self.query = keras.layers.Dense(width)
        self.query.build((None, state_width))
        self.none = self.add_weight((width,), "zeros", name="none")
        # A key that is to be copied from also knows the word before, which the decoder has just written.
        self.memory = keras.layers.Dense((3 if copying else 2) * width, use_bias=False)
        self.memory.build((None, word_width))
        self.scale = width**-0.5
        self.built = True

    def remember(self, talk: Talk, states: tf.Tensor) -> Words:
        keys, values, *following = tf.split(self.memory(states), 3 if self.copying else 2, 1)
        if self.copying:
            keys += tf.roll(following[0], 1, 0) * tf.cast(talk.pieces.places > 0, tf.float32)[:, None]
        stream = talk.stream
        slots = stream._replace(places=stream.places + 1, lengths=stream.lengths + 1)
        length = tf.cast(tf.gather(talk.pieces.lengths, talk.pieces.rows), tf.float32)[:, None]
        # A key's extra columns bring in its turn's length, and pick that turn's log α out of the query.
        # Padding picks the last column, which no turn may attend to.
        last = talk.turns.longest + 1
        column = slots.pad(tf.gather(talk.turns.places, talk.pieces.rows) + 1 - last) + last
        column *= tf.minimum(tf.range(slots.longest), 1)
        keys = slots.pad(tf.concat([(keys - self.none) * self.scale, -tf.math.log(length)], 1))
        values = slots.pad(tf.concat([values, tf.ones_like(length)], 1))
        return Words(tf.concat([keys, tf.one_hot(column, last + 1)], 2), values, slots.pad(stream.values))

    def ask(self, states: tf.Tensor, log_attention: tf.Tensor) -> tf.Tensor:
        """The queries of some decoder states, given their turns' `log α`."""
        return tf.concat([self.query(states), tf.ones_like(states[:, :1]), log_attention], 1)

    @staticmethod
    def attend(queries: tf.Tensor, words: Words) -> tuple[tf.Tensor, tf.Tensor]:
        """What `[conversations, queries, ...]` read, and the weight that each gives each word."""
        weights = tf.nn.softmax(tf.matmul(queries, words.keys, transpose_b=True))
        return tf.matmul(weights, words.values), weights
