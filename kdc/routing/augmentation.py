"""What training adds to a batch, and drops from it. None of it is saved or exported."""

from collections.abc import Container, Sequence
from itertools import takewhile

import numpy as np
import tensorflow as tf

from kdc.ops.random import integers, split_seed, uniform
from kdc.ops.sequences import Sequences
from kdc.routing.settings import RouterSettings
from kdc.text.characters import RESERVED, UNKNOWN
from kdc.text.words import lookup_table

_NEGATIVE_LENGTH = 8  # The most pieces of a synthetic negative.
_LEAST_NEGATIVES = 4  # In a whole batch, however many replicas share it.
_SYNTHETIC_PASSES = 3  # Over the made-up texts, in a whole training.
_MOST_SYNTHETIC = 16  # For each real row.


class Augmentation:
    """Drops words, draws random enabled sets, and adds made-up texts and the targets of distillation."""

    def __init__(self, settings: RouterSettings, pieces: Sequence[str], domains: int) -> None:
        self.settings, self.pieces, self.domains = settings, pieces, domains
        self.target_rows = self.targets = self.synthetic_ids = self.synthetic_targets = None
        # A saved model does not know its data's words. The common ones open the vocabulary.
        common = takewhile(lambda piece: len(piece.strip()) > 1, pieces)
        self.set_words({*common, *(piece for piece in pieces if len(piece) == 2 and piece[0] == " ")})

    def set_words(self, words: Container[str]) -> None:
        """Name the training data's words, which synthetic negatives are not made of."""
        others = [number for number, piece in enumerate(self.pieces, len(RESERVED)) if piece not in words]
        self.negative_pieces = np.array(others + [UNKNOWN] * (1 + len(others) // 8), np.int32)

    def set_embedding_targets(self, targets: dict[str, np.ndarray]) -> None:
        """Give the pretrained encoder's vectors for some texts."""
        if targets and self.settings.embedding_weight:
            self.target_rows = lookup_table(list(targets), range(1, len(targets) + 1), 0)
            with tf.device("CPU"):
                self.targets = tf.pad(np.stack(list(targets.values())), [[1, 0], [0, 0]])

    def set_synthetic_texts(self, ids: np.ndarray, targets: np.ndarray, rows: int) -> None:
        """Give made-up texts and a teacher's vectors, which the batches of so many rows share out."""
        trained = min(rows, self.settings.epoch_rows or rows) * (self.settings.epochs or 1)
        self.synthetic_share = min(_SYNTHETIC_PASSES * len(ids) / trained, _MOST_SYNTHETIC)
        with tf.device("CPU"):
            self.synthetic_ids, self.synthetic_targets = tf.constant(ids), tf.constant(targets)

    def __call__(
        self, texts: tf.Tensor, pieces: Sequences, enabled: tf.Tensor, seed: tf.Tensor | None
    ) -> tuple[Sequences, dict[str, tf.Tensor]]:
        """The pieces of the batch's texts and of those added, and the inputs that are new or changed."""
        settings, rows, inputs = self.settings, tf.size(texts), {}
        word_seed, enabled_seed, text_seed = split_seed(seed, 3, True)
        if settings.word_dropout:
            short = tf.gather(pieces.lengths, pieces.rows) < 3
            pieces = pieces.keep(short | (uniform(tf.shape(pieces.rows), word_seed) >= settings.word_dropout))
        if settings.random_enablement:
            inputs["enabled"] = randomize_enabled(
                enabled, self.domains, settings.random_enablement, enabled_seed
            )
        if settings.negative_share:
            negatives = self._negatives(rows, text_seed)
            inputs["negatives"] = pieces.size + tf.range(negatives.size)
            pieces = pieces.followed_by(negatives)
        if self.synthetic_ids is not None:
            count = tf.cast(tf.math.ceil(tf.cast(rows, tf.float32) * self.synthetic_share), tf.int32)
            chosen = integers([count], 0, len(self.synthetic_ids), text_seed)
            inputs["synthetic"] = pieces.size + tf.range(count)
            inputs["synthetic_targets"] = tf.gather(self.synthetic_targets, chosen)
            pieces = pieces.followed_by(Sequences.from_padded(tf.gather(self.synthetic_ids, chosen)))
        if self.target_rows is not None:  # Zeros, for a text that the encoder did not read.
            inputs["embedding_targets"] = tf.gather(self.targets, self.target_rows.lookup(texts))
        return pieces, inputs

    def _negatives(self, rows: tf.Tensor, seed: tf.Tensor) -> Sequences:
        """Texts that no domain wants, of random pieces that are no word of the training data."""
        count_seed, length_seed, piece_seed = split_seed(seed, 3, True)
        share = max(self.settings.negative_share, _LEAST_NEGATIVES / self.settings.batch_size)
        count = tf.cast(tf.cast(rows, tf.float32) * share + uniform([], count_seed), tf.int32)
        owners = tf.repeat(tf.range(count), integers([count], 1, _NEGATIVE_LENGTH + 1, length_seed))
        chosen = integers(tf.shape(owners), 0, len(self.negative_pieces), piece_seed)
        return Sequences.from_rows(tf.gather(self.negative_pieces, chosen), owners, count)


def randomize_enabled(enabled: tf.Tensor, domains: int, share: float, seed: tf.Tensor) -> tf.Tensor:
    """Give a share of the rows as many distinct random domains in place of their own."""
    (rows, slots), seeds = tf.unstack(tf.shape(enabled), 2), split_seed(seed, 3, True)
    shuffled = tf.argsort(uniform([domains], seeds[0]))
    drawn = tf.gather(shuffled, (integers([rows, 1], 0, domains, seeds[1]) + tf.range(slots)) % domains)
    return tf.where((uniform([rows, 1], seeds[2]) < share) & (enabled >= 0), drawn, enabled)
