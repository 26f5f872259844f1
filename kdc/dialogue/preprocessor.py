"""Conversations as numbers."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import keras
import tensorflow as tf

from kdc.layers.tokenizer import Tokenizer
from kdc.ops.sequences import Sequences
from kdc.text.characters import END
from kdc.training.blocks import Preprocessor, per_item


class DialoguePreprocessor(Preprocessor):
    """Turns each `conversation`, whose turns are joined by line breaks, into `token_ids`.

    They are `[conversations, turns, pieces]`, where each turn ends in END and 0 is padding. Without labels,
    which say what to score, only the last `window` turns are read.
    """

    fields = ("conversation",)

    def __init__(self, pieces: Sequence[str], window: int) -> None:
        super().__init__(Tokenizer(pieces, fold=False))
        self.window = window

    def tokenize(self, turns: Sequences) -> tf.Tensor:
        pieces = self.tokenizer.encode(turns.values)
        width = pieces.longest + 1
        return turns.pad(pieces.pad(pieces.values, width) + tf.one_hot(pieces.lengths, width, END, 0))

    def call(
        self, x: Any, y: Any = None, sample_weight: Any = None, training: bool = False, seed: Any = None
    ) -> Any:
        turns = Sequences.split(x["conversation"])
        if y is None:
            return {"token_ids": self.tokenize(turns.keep(turns.places_from_end < self.window))}
        return keras.utils.pack_x_y_sample_weight(
            {"token_ids": self.tokenize(turns)}, y, per_item(sample_weight, tf.shape(y))
        )


class Packed(NamedTuple):
    """Conversations without their padding."""

    turns: Sequences  # Of each conversation.
    pieces: Sequences  # Of each turn.

    @classmethod
    def of(cls, token_ids: tf.Tensor) -> "Packed":
        turns = Sequences.from_padded(token_ids[:, :, 0])
        return cls(turns, Sequences.from_padded(turns.unpad(token_ids)))

    @property
    def stream(self) -> Sequences:
        """The pieces of each conversation."""
        return Sequences.from_rows(
            self.pieces.values, tf.gather(self.turns.rows, self.pieces.rows), self.turns.size
        )

    def by_piece(self, by_turn: tf.Tensor) -> tf.Tensor:
        """Give each piece its turn's entry of `[conversations, turns, ...]`."""
        return tf.gather(self.turns.unpad(by_turn), self.pieces.rows)

    def by_turn(self, values: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """The distinct pieces, and `[conversations, turns + 1, those]`: each one's greatest value, or 0."""
        ids, which = tf.unique(self.pieces.values)
        cells = tf.where(self.pieces.values > END, self.pieces.rows * tf.size(ids) + which, -1)
        found = tf.math.unsorted_segment_max(values, cells, self.pieces.size * tf.size(ids))
        table = tf.reshape(tf.nn.relu(found), [self.pieces.size, tf.size(ids)])
        return ids, self.turns.pad(table, self.turns.longest + 1)
