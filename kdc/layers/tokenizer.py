"""The one tokenizer of training, prediction and export."""

import unicodedata
from collections.abc import Sequence
from itertools import count
from typing import Any

import keras
import tensorflow as tf

from kdc.ops.sequences import Sequences
from kdc.text.characters import PADDING, RESERVED, UNKNOWN
from kdc.text.vocabulary import count_words, learn_pieces
from kdc.text.words import WordSplitter, lookup_table


@keras.saving.register_keras_serializable("kdc")
class Tokenizer(keras.layers.Layer):
    """Turns texts into the ids of word pieces, in the graph and in core ops alone.

    A word is cut greedily into the longest pieces that the vocabulary has. A character that it lacks
    is one unknown piece. Ids 0, 1 and 2 are padding, the unknown piece and the end of a turn.

    Args:
        pieces: The vocabulary, unless `adapt` learns one. A piece that starts a word starts with a space.
        fold: Whether to drop case, spacing and compatibility forms. Accents and other marks always count.
        limit: The most pieces that are read from a text.
        runs: With `fold`, whether a piece may hold several characters of a script without spaces.

    Examples:
        >>> Tokenizer([" rain", "ing"])(["RAINING", "rain"]).numpy().tolist()
        [[3, 4], [3, 0]]
    """

    def __init__(
        self,
        pieces: Sequence[str] = (),
        fold: bool = True,
        limit: int = 128,
        runs: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.fold = fold
        self.limit = limit
        self.runs = runs
        self.splitter = WordSplitter(fold, runs)
        self._set_pieces(pieces)
        self.supports_jit = False  # XLA has no string ops.
        self.built = True

    def _set_pieces(self, pieces: Sequence[str]) -> None:
        self._joined = "\n".join([*RESERVED, *pieces])  # Keras would track a list item by item.
        self.size = len(RESERVED) + len(pieces)
        self.ids = lookup_table(self._joined.split("\n"), range(self.size), -1)

    def adapt(self, data: Any, size: int = 30_000) -> None:
        """Learn about `size` pieces from texts, or from a dataset of them. Each distinct text counts once."""
        if isinstance(data, tf.data.Dataset):
            data = (text for batch in data for text in tf.reshape(batch, [-1]).numpy())
        texts = dict.fromkeys(map(tf.compat.as_text, data.numpy() if tf.is_tensor(data) else data))
        self._set_pieces(learn_pieces(count_words(zip(texts, count()), self.fold), size))

    @property
    def spellings(self) -> list[str]:
        """Of each id."""
        return self._joined.split("\n")

    @property
    def pieces(self) -> list[str]:
        return self.spellings[len(RESERVED) :]

    @property
    def resources(self) -> list[Any]:
        """What an export has to hold."""
        return [self.splitter, self.ids]

    def __call__(self, texts: Any, **kwargs: Any) -> Any:
        return super().__call__(
            texts if isinstance(texts, keras.KerasTensor) else tf.convert_to_tensor(texts, tf.string),
            **kwargs,
        )

    def call(self, texts: tf.Tensor, training: bool = False) -> tf.Tensor:
        return self.encode(texts).padded()

    def encode(self, texts: tf.Tensor) -> Sequences:
        return self.spell(self.splitter(texts, self.limit))

    def spell(self, words: Sequences) -> Sequences:
        """The pieces of words that `splitter` has found."""
        ids = self.ids.lookup(words.values)
        ids, rows = tf.cond(tf.reduce_all(ids >= 0), lambda: (ids, words.rows), lambda: self._cut(words, ids))
        pieces = Sequences.from_rows(ids, rows, words.size)
        return pieces.keep(pieces.places < self.limit)

    def _cut(self, words: Sequences, whole: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Cut the words that the vocabulary lacks, all together, a piece at a time."""

        def body(rest: tf.Tensor, owners: tf.Tensor, ids: tf.Tensor, found_in: tf.Tensor) -> Any:
            lengths = tf.strings.length(rest, unit="UTF8_CHAR")
            # Each word's own beginnings, so that one long word does not add to the work on the others.
            of, ends = tf.unstack(tf.cast(tf.where(tf.sequence_mask(lengths)), tf.int32), 2, axis=1)
            sizes = ends + 1
            starts = tf.strings.substr(tf.gather(rest, of), tf.zeros_like(sizes), sizes, unit="UTF8_CHAR")
            known = self.ids.lookup(starts)
            found = tf.where(known >= 0, sizes * self.size + known, 0)
            best = tf.math.unsorted_segment_max(found, of, tf.size(rest))
            bare_space = tf.equal(tf.strings.substr(rest, 0, 1), " ") & tf.equal(best, 0)
            taken = tf.clip_by_value(best // self.size, 1, lengths)
            piece = tf.where(best > 0, best % self.size, tf.where(bare_space, PADDING, UNKNOWN))
            going = tf.where(taken < lengths)[:, 0]
            rest, taken, lengths = (tf.gather(part, going) for part in (rest, taken, lengths))
            rest = tf.strings.substr(rest, taken, lengths, unit="UTF8_CHAR")
            return (
                rest,
                tf.gather(owners, going),
                tf.concat([ids, piece], 0),
                tf.concat([found_in, owners], 0),
            )

        everyone = tf.range(tf.size(whole))
        missing = tf.cast(tf.where(whole < 0)[:, 0], tf.int32)
        _, _, ids, found_in = tf.while_loop(
            lambda rest, *_: tf.size(rest) > 0,
            body,
            (tf.gather(words.values, missing), missing, whole, everyone),
            shape_invariants=(tf.TensorShape([None]),) * 4,
        )
        real = tf.where(ids > PADDING)[:, 0]
        by_word = tf.math.top_k(-tf.gather(found_in, real), tf.size(real)).indices  # A stable sort.
        order = tf.gather(real, by_word)
        return tf.gather(ids, order), tf.gather(words.rows, tf.gather(found_in, order))

    def decode(self, ids: tf.Tensor) -> tf.Tensor:
        """Join `[texts, pieces]` ids into texts. Reserved ids give nothing."""
        spellings = [""] * len(RESERVED) + [unicodedata.normalize("NFC", piece) for piece in self.pieces]
        return tf.strings.strip(tf.strings.reduce_join(tf.gather(spellings, ids), axis=-1))

    def compute_output_spec(self, texts: Any, **_: Any) -> Any:
        return keras.KerasTensor((texts.shape[0], None), "int32")

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            name: getattr(self, name) for name in ("pieces", "fold", "limit", "runs")
        }
