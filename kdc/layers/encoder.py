"""From word pieces to a vector for each text."""

from typing import Any

import keras
import tensorflow as tf

from kdc.kinds import ENCODERS
from kdc.layers._composite import Composite
from kdc.layers.cell import PeepholeCoupledLSTMCell
from kdc.ops import packed_lstm, padded_lstm
from kdc.ops.gradients import is_forward_only
from kdc.ops.lstm import is_packed
from kdc.ops.plain import distinct_ids, is_plain, rows_of
from kdc.ops.random import dropout, dropout_mask, split_seed
from kdc.ops.sequences import Sequences, take

_FEW = 8  # Texts, up to which inference is quicker with both directions in one loop.

Encoded = tuple[tf.Tensor, tf.Tensor]  # For each text, and for each piece.


@keras.saving.register_keras_serializable("kdc")
class SentenceEncoder(Composite):
    """Word vectors, and then one of the encoders that the enablement attention paper tried.

    It takes a `Tokenizer`'s ids, where 0 is padding. A text without pieces gives zeros. With `embeddings`,
    the ids are rows of that table in place of the layer's own. With `return_words`, it also returns a
    vector for each piece, text after text.

    Args:
        vocabulary_size: The number of word pieces.
        word_width: The width of their vectors.
        units: Half the width of the result, except for `sum`, which keeps `word_width`.
        kind: `bilstm` joins the last output of each direction, `bilstm-mean` and `bilstm-max` pool all
            outputs, `cnn` takes the maximum over windows of three pieces, and `sum` adds the word vectors.
        dropout: Drops parts of word vectors, with one mask for each distinct piece of a batch, and of the
            recurrent state, with one mask for each sequence.

    Examples:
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
        if kind not in ENCODERS:
            raise ValueError(f"`kind` must be one of {ENCODERS}. Received: {kind!r}")
        self.vocabulary_size = vocabulary_size
        self.word_width = word_width
        self.units = units
        self.kind = kind
        self.dropout = dropout
        self.width = word_width if kind == "sum" else 2 * units

        # Xavier's scale for a row on its own: the number of rows says nothing of a look-up's fan-in.
        initializer = keras.initializers.RandomNormal(stddev=word_width**-0.5)
        shape, policy = (vocabulary_size, word_width), self.dtype_policy
        self.word_vectors = self.add_weight(shape, initializer, autocast=False, name="word_vectors")
        directions = ("forward", "backward") if "lstm" in kind else ()
        self.cells = [PeepholeCoupledLSTMCell(units, dtype=policy, name=name) for name in directions]
        for cell in self.cells:
            cell.build((None, word_width))
        if kind == "cnn":
            self.filters = keras.layers.Dense(self.width, "relu", dtype=policy)
            self.filters.build((None, 3 * word_width))
        self.built = True

    def look_up(self, token_ids: tf.Tensor, dense: bool = False) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        """The ids as rows of a table of the distinct pieces, that table, and its ids. Row 0 is padding.

        The gradient touches only those rows, unless it is to be `dense`.
        """
        distinct, rows = distinct_ids(token_ids, is_plain() or padded_lstm.in_xla())
        table = self.word_vectors
        vectors = (
            tf.gather(tf.convert_to_tensor(table.value), distinct) if dense else rows_of(table, distinct)
        )
        return rows, vectors, distinct

    def call(
        self,
        token_ids: tf.Tensor,
        training: bool = False,
        seed: tf.Tensor | None = None,
        embeddings: tf.Tensor | None = None,
        return_words: bool = False,
    ) -> tf.Tensor | Encoded:
        if embeddings is None:
            token_ids, embeddings, _ = self.look_up(tf.cast(token_ids, tf.int32))
        word_seed, *state_seeds = split_seed(seed, 1 + len(self.cells), training)
        embeddings = dropout(tf.cast(embeddings, self.compute_dtype), self.dropout, word_seed)
        masks = [dropout_mask([tf.shape(token_ids)[0], self.units], self.dropout, s) for s in state_seeds]
        if is_plain() and not return_words:
            return self._plain(token_ids, embeddings)
        if not (self.cells and is_packed(self)):
            encoded = self._padded(tf.pad(token_ids, [[0, 0], [0, 1]]), embeddings, masks, return_words)
        elif is_forward_only():
            pieces = Sequences.from_padded(token_ids)
            encoded = tf.cond(
                pieces.size <= _FEW,
                lambda: self._fused(pieces, embeddings),
                lambda: self._packed(pieces, embeddings, masks),
            )
        else:
            encoded = self._packed(Sequences.from_padded(token_ids), embeddings, masks)
        return encoded if return_words else encoded[0]

    def _padded(self, ids: tf.Tensor, embeddings: tf.Tensor, masks: list[Any], with_words: bool) -> Encoded:
        valid, words = ids > 0, tf.gather(embeddings, ids)
        if self.kind == "cnn":
            words = self._convolve(ids, embeddings)
        if self.cells:
            directions = zip(self.cells, (False, True), masks, strict=True)
            outputs = [padded_lstm.scan(cell, words, valid, back, mask) for cell, back, mask in directions]
            words = tf.concat(outputs, 2)
        if self.kind == "bilstm":
            texts = tf.concat([outputs[0][:, -1], outputs[1][:, 0]], 1)
        else:
            rows = tf.where(valid, tf.range(tf.shape(ids)[0])[:, None], -1)
            texts = self._pool(words, rows, tf.reduce_sum(tf.cast(valid, tf.int32), 1))
        return texts, tf.boolean_mask(words, valid) if with_words else None

    def _plain(self, ids: tf.Tensor, embeddings: tf.Tensor) -> tf.Tensor:
        """Padding must come after a text's pieces."""
        real = tf.expand_dims(tf.cast(ids > 0, embeddings.dtype), 2)
        words = self._convolve(ids, embeddings) if self.kind == "cnn" else tf.gather(embeddings, ids)
        if not self.cells:
            return (tf.reduce_max if self.kind == "cnn" else tf.reduce_sum)(words * real, 1)
        if self.kind == "bilstm-max":
            return padded_lstm.pool(self.cells, words, real, None) * real[:, 0]
        if self.kind == "bilstm-mean":
            weights = [real / tf.maximum(tf.reduce_sum(real, 1, keepdims=True), 1.0)] * 2
        else:  # The last piece, and the first.
            wide = tf.pad(real, [[0, 0], [1, 1], [0, 0]])
            weights = [real * (1 - wide[:, 2:]), real * (1 - wide[:, :-2])]
        return padded_lstm.pool(self.cells, words, real, weights)

    def _convolve(self, ids: tf.Tensor, embeddings: tf.Tensor) -> tf.Tensor:
        """A window is the sum of its pieces' three products, so each distinct piece is multiplied once."""
        embeddings, wide = tf.pad(embeddings[1:], [[1, 0], [0, 0]]), tf.pad(ids, [[0, 0], [1, 1]])
        parts = zip(tf.split(self.filters.kernel, 3), (wide[:, :-2], ids, wide[:, 2:]), strict=True)
        products = [tf.gather(tf.matmul(embeddings, kernel), which) for kernel, which in parts]
        return tf.nn.relu(tf.add_n(products) + self.filters.bias)

    def _packed(self, pieces: Sequences, embeddings: tf.Tensor, masks: list[Any]) -> Encoded:
        texts, words = [], []
        for cell, backwards, mask in zip(self.cells, (False, True), masks, strict=True):
            schedule = packed_lstm.Schedule.of(pieces, backwards)
            projected = take(cell.project(embeddings), tf.gather(pieces.values, schedule.items))
            outputs, items = packed_lstm.scan(cell, projected, schedule.sizes, mask), schedule.items
            words.append(take(outputs, schedule.slots))
            if self.kind == "bilstm":
                items = tf.where(tf.equal(pieces.places if backwards else pieces.places_from_end, 0))[:, 0]
                outputs = take(outputs, tf.gather(schedule.slots, items))
            texts.append(self._pool(outputs, tf.gather(pieces.rows, items), pieces.lengths))
        return tf.concat(texts, 1), tf.concat(words, 1)

    def _fused(self, pieces: Sequences, embeddings: tf.Tensor) -> Encoded:
        count, steps = pieces.size, tf.maximum(pieces.longest, 1)
        places = tf.stack([pieces.places, pieces.places_from_end], 1)
        slots = (2 * places + [0, 1]) * count + pieces.rows[:, None]
        table = tf.concat([cell.project(embeddings) for cell in self.cells], 0)
        inputs = tf.gather(table, pieces.values[:, None] + tf.shape(embeddings)[0] * tf.constant([0, 1]))
        projected = tf.math.unsorted_segment_sum(inputs, slots, steps * 2 * count)
        outputs = packed_lstm.scan_fused(self.cells, tf.reshape(projected, [steps, 2, count, 3 * self.units]))
        words = tf.gather(tf.reshape(outputs, [-1, self.units]), slots)
        pooled = words * tf.cast(places[:, ::-1, None] == 0, tf.float32) if self.kind == "bilstm" else words
        pooled, words = (tf.reshape(each, [-1, self.width]) for each in (pooled, words))
        return self._pool(pooled, pieces.rows, pieces.lengths), words

    def _pool(self, words: tf.Tensor, rows: tf.Tensor, lengths: tf.Tensor) -> tf.Tensor:
        if self.kind in ("bilstm-max", "cnn"):
            highest = tf.math.unsorted_segment_max(words, rows, tf.size(lengths))
            return highest * tf.cast(lengths[:, None] > 0, words.dtype)
        pool = tf.math.unsorted_segment_mean if self.kind == "bilstm-mean" else tf.math.unsorted_segment_sum
        return pool(words, rows, tf.size(lengths))

    def compute_output_shape(self, token_ids_shape: tuple[int | None, ...]) -> tuple[int | None, int]:
        return token_ids_shape[0], self.width

    def get_config(self) -> dict[str, Any]:
        own = ("vocabulary_size", "word_width", "units", "kind", "dropout")
        return super().get_config() | {name: getattr(self, name) for name in own}
