"""What a new router knows of its training data. It is neither saved nor exported."""

import numpy as np
import tensorflow as tf

from kdc.layers.noise import Noise
from kdc.layers.sequences import Sequences
from kdc.layers.tokenizer import RESERVED, UNKNOWN
from kdc.layers.words import lookup_table
from kdc.routing.groundwork import Lexicon
from kdc.routing.priming import Examples

_NONSENSE_LENGTH = 8  # The most pieces.
_LEAST_NONSENSE = 4  # Texts in a batch.


class Guide:
    def __init__(self, lexicon: Lexicon, examples: Examples) -> None:
        self.examples = examples
        strange = [
            number for number, piece in enumerate(lexicon.pieces, len(RESERVED)) if piece not in lexicon.words
        ]
        self._strange = tf.constant(strange + [UNKNOWN] * (1 + len(strange) // 8))
        self._rows = self._meanings = None
        if meanings := lexicon.meanings:
            self._rows = lookup_table(list(meanings), range(1, len(meanings) + 1), 0)
            self._meanings = tf.pad(np.stack(list(meanings.values())), [[1, 0], [0, 0]])

    def meanings(self, texts: tf.Tensor) -> tf.Tensor | None:
        """The pretrained encoder's vectors, with zeros for the texts that it did not read."""
        return None if self._rows is None else tf.gather(self._meanings, self._rows.lookup(texts))

    def nonsense(self, rows: tf.Tensor, share: float, noise: Noise) -> Sequences:
        """Texts that no domain wants, of random pieces that are no word of the training data."""
        count = tf.maximum(tf.cast(tf.cast(rows, tf.float32) * share, tf.int32), _LEAST_NONSENSE)
        owners = tf.repeat(tf.range(count), noise.integers([count], 1, _NONSENSE_LENGTH + 1))
        pieces = tf.gather(self._strange, noise.integers(tf.shape(owners), 0, tf.size(self._strange)))
        return Sequences.from_rows(pieces, owners, count)
