"""From word pieces to a vector for each text."""

from typing import Any, NamedTuple

import keras
import tensorflow as tf

from kdc.layers.cell import PeepholeCoupledLSTMCell
from kdc.layers.gradients import is_forward_only, take
from kdc.layers.noise import SILENCE, Noise
from kdc.layers.scan import Schedule, scan, scan_abreast
from kdc.layers.sequences import Sequences

KINDS = ("bilstm", "bilstm-mean", "bilstm-max", "cnn", "sum")
_FEW = 8  # Texts, up to which an answer is quicker with padding and both directions in one loop.


class Encoded(NamedTuple):
    texts: tf.Tensor  # [texts, width]
    words: tf.Tensor  # [pieces, width]


@keras.saving.register_keras_serializable("kdc")
class SentenceEncoder(keras.layers.Layer):
    """Word vectors, and then one of the encoders that the enablement attention paper tried.

    Args:
        vocabulary_size: The number of word pieces.
        word_width: The width of their vectors.
        units: Half the width of the result, except for `sum`, which keeps `word_width`.
        kind: `bilstm` joins the last output of each direction, `bilstm-mean` and `bilstm-max` pool all
            outputs, `cnn` takes the maximum over windows of three pieces, and `sum` adds the word vectors.
        dropout: Drops parts of word vectors, with one mask for each distinct piece of a batch, and of the
            recurrent state, with one mask for each sequence.

    It takes a `Tokenizer`'s ids, where 0 is padding. A text without pieces gives zeros.

    Example:
        >>> tuple(SentenceEncoder(100, 16, units=8)(tf.constant([[5, 7, 0]])).shape)
        (1, 16)
    """

    def __init__(
        self,
        vocabulary_size: int,
        word_width: int,
        units: int,
        kind: str = "bilstm",
        dropout: float = 0.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if kind not in KINDS:
            raise ValueError(f"`kind` must be one of {KINDS}. Received: {kind!r}")
        self.vocabulary_size = vocabulary_size
        self.word_width = word_width
        self.units = units
        self.kind = kind
        self.dropout = dropout
        self.width = word_width if kind == "sum" else 2 * units

        # Xavier's scale for a row on its own: the number of rows says nothing of a look-up's fan-in.
        initializer = keras.initializers.RandomNormal(stddev=word_width**-0.5)
        self.word_vectors = self.add_weight((vocabulary_size, word_width), initializer, name="word_vectors")
        self.cells = [PeepholeCoupledLSTMCell(units) for _ in range(2 if kind.startswith("bilstm") else 0)]
        for cell in self.cells:
            cell.build((None, word_width))
        if kind == "cnn":
            self.filters = keras.layers.Dense(self.width, "relu")
            self.filters.build((None, 3 * word_width))
        self.built = True

    def call(self, ids: tf.Tensor, training: bool = False) -> tf.Tensor:
        where = tf.where(ids > 0)
        values, rows = tf.cast(tf.gather_nd(ids, where), tf.int32), tf.cast(where[:, 0], tf.int32)
        return self.encode(Sequences.from_rows(values, rows, tf.shape(ids)[0]), Noise.fresh(training)).texts

    def look_up(self, ids: tf.Tensor) -> tf.Tensor:
        """Word vectors, with a gradient that touches only their rows."""
        return tf.gather(self.word_vectors.value, ids)

    def encode(self, pieces: Sequences, noise: Noise = SILENCE) -> Encoded:
        distinct, which = tf.unique(pieces.values)
        return self.read(pieces._replace(values=which), self.look_up(distinct), noise)

    def read(self, pieces: Sequences, vectors: tf.Tensor, noise: Noise = SILENCE) -> Encoded:
        """Encode texts whose pieces are row numbers in `vectors`."""
        vectors = noise.dropout(vectors, self.dropout)
        if self.cells and is_forward_only():
            few = pieces.size <= _FEW
            return tf.cond(
                few, lambda: self._recur_abreast(pieces, vectors), lambda: self._recur(pieces, vectors, noise)
            )
        if self.cells:
            return self._recur(pieces, vectors, noise)
        words = tf.gather(vectors, pieces.values) if self.kind == "sum" else self._convolve(pieces, vectors)
        return Encoded(self._pool(words, pieces.rows, pieces.lengths), words)

    def _convolve(self, pieces: Sequences, vectors: tf.Tensor) -> tf.Tensor:
        """A window is the sum of its pieces' three products, so each distinct piece is multiplied once."""
        own, nothing = pieces.values, tf.shape(vectors)[0]
        before = tf.where(pieces.places > 0, tf.roll(own, 1, 0), nothing)
        after = tf.where(pieces.places_from_end > 0, tf.roll(own, -1, 0), nothing)
        vectors = tf.pad(vectors, [[0, 1], [0, 0]])
        parts = zip(tf.split(self.filters.kernel, 3), (before, own, after), strict=True)
        products = [take(tf.matmul(vectors, kernel), which) for kernel, which in parts]
        return tf.nn.relu(tf.add_n(products) + self.filters.bias)

    def _recur(self, pieces: Sequences, vectors: tf.Tensor, noise: Noise) -> Encoded:
        texts, words = [], []
        for cell, backwards in zip(self.cells, (False, True), strict=True):
            schedule = Schedule.of(pieces, backwards)
            projected = take(cell.project(vectors), tf.gather(pieces.values, schedule.items))
            outputs = scan(
                cell, projected, schedule.sizes, noise.mask([pieces.size, self.units], self.dropout)
            )
            words.append(take(outputs, schedule.slots))
            if self.kind == "bilstm":
                last = tf.where(tf.equal(pieces.places if backwards else pieces.places_from_end, 0))[:, 0]
                outputs, rows = (
                    take(outputs, tf.gather(schedule.slots, last)),
                    tf.gather(pieces.rows, last),
                )
            else:
                rows = tf.gather(pieces.rows, schedule.items)
            texts.append(self._pool(outputs, rows, pieces.lengths))
        return Encoded(tf.concat(texts, 1), tf.concat(words, 1))

    def _recur_abreast(self, pieces: Sequences, vectors: tf.Tensor) -> Encoded:
        count, steps = pieces.size, tf.maximum(pieces.longest, 1)
        places = tf.stack([pieces.places, pieces.places_from_end], 1)
        slots = (2 * places + [0, 1]) * count + pieces.rows[:, None]
        table = tf.concat([cell.project(vectors) for cell in self.cells], 0)
        inputs = tf.gather(table, pieces.values[:, None] + tf.shape(vectors)[0] * tf.constant([0, 1]))
        projected = tf.math.unsorted_segment_sum(inputs, slots, steps * 2 * count)
        outputs = scan_abreast(self.cells, tf.reshape(projected, [steps, 2, count, 3 * self.units]))
        words = tf.gather(tf.reshape(outputs, [-1, self.units]), slots)
        pooled = words * tf.cast(places[:, ::-1, None] == 0, tf.float32) if self.kind == "bilstm" else words
        pooled, words = (tf.reshape(each, [-1, self.width]) for each in (pooled, words))
        return Encoded(self._pool(pooled, pieces.rows, pieces.lengths), words)

    def _pool(self, words: tf.Tensor, rows: tf.Tensor, lengths: tf.Tensor) -> tf.Tensor:
        if self.kind in ("bilstm-max", "cnn"):
            return tf.where(
                lengths[:, None] > 0, tf.math.unsorted_segment_max(words, rows, tf.size(lengths)), 0.0
            )
        pool = tf.math.unsorted_segment_mean if self.kind == "bilstm-mean" else tf.math.unsorted_segment_sum
        return pool(words, rows, tf.size(lengths))

    def compute_output_shape(self, input_shape: tuple[int | None, ...]) -> tuple[int | None, int]:
        return input_shape[0], self.width

    def get_config(self) -> dict[str, Any]:
        own = ("vocabulary_size", "word_width", "units", "kind", "dropout")
        return super().get_config() | {name: getattr(self, name) for name in own}
