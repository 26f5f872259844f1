"""A pretrained transformer as a router's encoder."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from kdc.ops.plain import distinct_ids, is_plain, rows_of
from kdc.ops.random import dropout, split_seed
from kdc.ops.sequences import Sequences, take
from kdc.training.blocks import Block, built

_CHUNK = (128, 1024)  # The fewest and the most padded pieces that are encoded together.
_ROW = 256  # The most pieces of a row in training, but for its last text.


def _gelu(x: tf.Tensor) -> tf.Tensor:
    """BERT's approximation, without the power and tanh that are slow on a CPU."""
    return x * tf.sigmoid(x * (1.5957691 + 0.0713548 * x * x))


class Transformer(Block):
    """keras-hub's BERT layers, and the mean of their outputs. It is called as a `SentenceEncoder` is.

    The word vectors are never trained, so they are stored in half precision.

    Args:
        pieces: The size of the vocabulary.
        shape: The `layers`, `heads`, `width`, `hidden` width and `positions` of the pretrained model.
        dropout: Drops parts of the word vectors.
    """

    def __init__(self, pieces: int, shape: dict[str, Any], dropout: float = 0.0) -> None:
        from keras_hub.layers import TransformerEncoder  # Which takes over a second to import.

        super().__init__(name="encoder")
        self.width, self.dropout = (width := shape["width"]), dropout
        fixed = {"initializer": "zeros", "trainable": False, "autocast": False}
        self.word_vectors = self.add_weight((pieces, width), dtype="float16", name="word_vectors", **fixed)
        self.boundaries = self.add_weight((2, width), name="boundaries", **fixed)  # A text's start and end.
        self.positions = self.add_weight((shape["positions"], width), name="positions", **fixed)
        self.norm = built(keras.layers.LayerNormalization(epsilon=1e-12, name="norm"), (None, width))
        options = {"activation": _gelu, "layer_norm_epsilon": 1e-12, "kernel_initializer": "zeros"}
        self.blocks = [
            built(
                TransformerEncoder(shape["hidden"], shape["heads"], name=f"block_{n}", **options),
                (None, width),
            )
            for n in range(shape["layers"])
        ]

    def initialize_from(self, first: int) -> None:
        """Give the pieces from this one on, which the pretrained model lacks, vectors of the usual size."""
        table = self.word_vectors.numpy()
        spread = table[:first][-1000:].std(dtype=np.float32)
        table[first:] = np.random.default_rng(first).normal(0, spread, table[first:].shape)
        self.word_vectors.assign(table)

    def look_up(self, token_ids: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        """The ids as rows of a table of the distinct pieces, that table, and its ids. Row 0 is padding."""
        distinct, rows = distinct_ids(token_ids, is_plain())
        vectors = rows_of(self.word_vectors, distinct)
        return rows, vectors, distinct

    def call(
        self, token_ids: tf.Tensor, training: bool = False, seed: Any = None, embeddings: Any = None
    ) -> tf.Tensor:
        if embeddings is None:
            token_ids, embeddings, _ = self.look_up(token_ids)
        embeddings = dropout(embeddings, self.dropout, *split_seed(seed, 1, training))
        table, start = tf.concat([embeddings, self.boundaries.value], 0), tf.shape(embeddings)[0]
        token_ids = token_ids[:, : self.positions.shape[0] - 2]
        lengths = tf.math.count_nonzero(token_ids, 1, dtype=tf.int32)
        ids = tf.pad(tf.pad(token_ids, [[0, 0], [1, 0]], constant_values=start), [[0, 0], [0, 1]])
        ids += tf.one_hot(lengths + 1, tf.shape(ids)[1], start + 1, 0)

        if is_plain():
            return self._encode(table, ids) * tf.cast(lengths > 0, tf.float32)[:, None]
        if training and self.trainable:  # The gradient of the loop below is slow.
            return self._encode_packed(table, ids * tf.sign(lengths)[:, None])

        lengths, order = tf.math.top_k(lengths, tf.math.count_nonzero(lengths, dtype=tf.int32))
        zeros = tf.zeros([tf.shape(ids)[0], self.width])
        # Texts of like lengths are encoded together, which bounds both padding and memory.
        budget = tf.clip_by_value(tf.reduce_sum(lengths + 2) * 2 // 3, *_CHUNK)

        encode = self._encode if tf.executing_eagerly() else self._encode_traced

        def encode_chunk(first: tf.Tensor, texts: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            longest = lengths[first] + 2
            rows = order[first : first + tf.maximum(budget // longest, 1)]
            vectors = encode(table, tf.gather(ids, rows)[:, :longest])
            return first + tf.size(rows), tf.tensor_scatter_nd_add(texts, rows[:, None], vectors)

        return tf.while_loop(
            lambda first, _: first < tf.size(order), encode_chunk, (0, zeros), parallel_iterations=2
        )[1]

    @cached_property
    def _encode_traced(self) -> Callable[[tf.Tensor, tf.Tensor], tf.Tensor]:
        """Tracing the layers takes over a second, so all of a model's functions share one trace."""
        specs = tf.TensorSpec([None, self.width]), tf.TensorSpec([None, None], tf.int32)
        return tf.function(self._encode, input_signature=specs, autograph=False)

    def _encode(self, table: tf.Tensor, ids: tf.Tensor) -> tf.Tensor:
        words, real = self.norm(take(table, ids) + self.positions[: tf.shape(ids)[1]]), ids > 0
        for block in self.blocks:
            words = block(words, padding_mask=real, training=False)
        weights = tf.expand_dims(tf.cast(real, tf.float32), 2)
        return tf.reduce_sum(tf.cast(words, tf.float32) * weights, 1) / tf.reduce_sum(weights, 1)

    def _encode_packed(self, table: tf.Tensor, ids: tf.Tensor) -> tf.Tensor:
        """Lay the texts end to end in a few rows of like lengths, where each attends only to itself."""
        texts = Sequences.from_padded(ids)
        total = tf.size(texts.values)
        count = total // _ROW + 1
        starts = tf.range(total) - texts.places
        rows = Sequences.from_rows(texts.values, starts * count // tf.maximum(total, 1), count)
        owners = rows.pad(texts.rows + 1, tf.maximum(rows.longest, 1))
        words = self.norm(take(table, texts.values) + tf.gather(self.positions.value, texts.places))
        words = rows.pad(words, tf.shape(owners)[1])
        for block in self.blocks:
            words = block(words, attention_mask=tf.equal(owners[:, None], owners[..., None]), training=False)
        return tf.math.unsorted_segment_mean(tf.cast(words, tf.float32), owners, texts.size + 1)[1:]

    @cached_property
    def encode(self) -> Callable[[tf.Tensor], tf.Tensor]:
        """`call` for inference, traced once."""
        spec = tf.TensorSpec([None, None], tf.int32)
        return tf.function(lambda ids: self(ids), autograph=False).get_concrete_function(spec)
