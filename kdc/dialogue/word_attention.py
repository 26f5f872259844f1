"""Attention over the words of earlier turns."""

from typing import NamedTuple

import tensorflow as tf

from kdc.dialogue.preprocessor import Packed
from kdc.ops.sequences import Sequences
from kdc.training.blocks import Block, dense


class Words(NamedTuple):
    """The words of each conversation, after a first entry for "none", as `[conversations, words, ...]`."""

    keys: tf.Tensor
    values: tf.Tensor  # The last column is 1 for a word, so what is read of it is the weight of all words.
    ids: tf.Tensor


class WordAttention(Block):
    """Weighs word `k` of turn `i` by `α_i exp(q · key_k) / length_i`, against `α_0` for "none".

    Where the words' own scores are equal, each turn gets just its `α`.
    """

    def __init__(self, state_width: int, word_width: int, width: int, copying: bool) -> None:
        super().__init__(name="word_attention")
        self.copying = copying
        self.query = dense(state_width, width, "query")
        self.none = self.add_weight((width,), "zeros", name="none")
        # A key that is to be copied from also knows the word before, which the decoder has just written.
        self.memory = dense(word_width, (3 if copying else 2) * width, "memory", use_bias=False)
        self.scale = width**-0.5

    def project(self, batch: Packed, states: tf.Tensor) -> Words:
        keys, values, *following = tf.split(self.memory(states), 3 if self.copying else 2, 1)
        if self.copying:
            keys += tf.roll(following[0], 1, 0) * tf.cast(batch.pieces.places > 0, tf.float32)[:, None]
        stream = batch.stream
        slots = stream._replace(places=stream.places + 1, lengths=stream.lengths + 1)
        length = tf.cast(tf.gather(batch.pieces.lengths, batch.pieces.rows), tf.float32)[:, None]
        # A key's extra columns bring in its turn's length, and pick that turn's log α out of the query.
        # Padding picks the last column, which no turn may attend to.
        last = batch.turns.longest + 1
        column = slots.pad(tf.gather(batch.turns.places, batch.pieces.rows) + 1 - last) + last
        column *= tf.minimum(tf.range(slots.longest), 1)
        keys = slots.pad(tf.concat([(keys - self.none) * self.scale, -tf.math.log(length)], 1))
        values = slots.pad(tf.concat([values, tf.ones_like(length)], 1))
        return Words(tf.concat([keys, tf.one_hot(column, last + 1)], 2), values, slots.pad(stream.values))

    def call(
        self, states: Sequences, log_attention: tf.Tensor, words: Words, training: bool = False
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """What the decoder's states read, given their turns' `log α`, and the words' weights."""
        queries = tf.concat([self.query(states.values), tf.ones_like(states.values[:, :1]), log_attention], 1)
        weights = tf.nn.softmax(tf.matmul(states.pad(queries), words.keys, transpose_b=True))
        return states.unpad(tf.matmul(weights, words.values)), weights
