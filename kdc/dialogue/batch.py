"""A batch of conversations as numbers."""

from typing import NamedTuple

import tensorflow as tf

from kdc.layers.sequences import Sequences
from kdc.layers.tokenizer import END, Tokenizer


class Talk(NamedTuple):
    turns: Sequences  # The texts of each conversation.
    pieces: Sequences  # The pieces of each turn, and then END.

    @classmethod
    def read(cls, conversations: tf.Tensor, tokenizer: Tokenizer, last: int | None = None) -> "Talk":
        """Read strings of turns that are joined by line breaks, or only the `last` turns of each."""
        turns = Sequences.split(conversations)
        if last is not None:
            turns = turns.keep(turns.places_from_end < last)
        pieces = tokenizer.encode(turns.values)
        rows = tf.repeat(tf.range(pieces.size), pieces.lengths + 1)
        slots = tf.range(tf.size(pieces.rows)) + pieces.rows
        values = tf.tensor_scatter_nd_update(tf.fill(tf.shape(rows), END), slots[:, None], pieces.values)
        return cls(turns, Sequences.from_rows(values, rows, pieces.size))

    @property
    def stream(self) -> Sequences:
        """The pieces of each conversation."""
        return Sequences.from_rows(
            self.pieces.values, tf.gather(self.turns.rows, self.pieces.rows), self.turns.size
        )

    def by_piece(self, by_turn: tf.Tensor) -> tf.Tensor:
        """Give each piece its turn's entry of `[conversations, turns, ...]`."""
        return tf.gather(self.turns.unpad(by_turn), self.pieces.rows)
