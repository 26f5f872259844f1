"""Sequences of different lengths, laid end to end, so that no work goes to padding."""

from typing import NamedTuple

import tensorflow as tf

STRINGS = tf.TensorSpec([None], tf.string)


def take(table: tf.Tensor, rows: tf.Tensor) -> tf.Tensor:
    """`tf.gather` from a table that is no weight, by the op whose gradient is quickest on a CPU."""
    return tf.gather_nd(table, tf.expand_dims(rows, -1))


class Sequences(NamedTuple):
    """Like a `tf.RaggedTensor`, with each item's place worked out once."""

    values: tf.Tensor  # [items]
    rows: tf.Tensor  # [items] The sequence that each item belongs to, in rising order.
    places: tf.Tensor  # [items] Its position there.
    lengths: tf.Tensor  # [sequences]

    @classmethod
    def from_rows(cls, values: tf.Tensor, rows: tf.Tensor, count: tf.Tensor) -> "Sequences":
        lengths = tf.math.unsorted_segment_sum(tf.ones_like(rows), rows, count)
        places = tf.range(tf.size(rows)) - tf.gather(tf.cumsum(lengths, exclusive=True), rows)
        return cls(values, rows, places, lengths)

    @classmethod
    def from_padded(cls, ids: tf.Tensor) -> "Sequences":
        """The positive entries of each row."""
        cells = tf.where(ids > 0)
        return cls.from_rows(tf.gather_nd(ids, cells), tf.cast(cells[:, 0], tf.int32), tf.shape(ids)[0])

    @classmethod
    def split(cls, strings: tf.Tensor) -> "Sequences":
        """Split each string at its line breaks. An empty string has no items; empty items are kept."""
        indices, values, _ = tf.raw_ops.StringSplit(input=strings, delimiter="\n", skip_empty=False)
        rows, places = tf.unstack(tf.cast(indices, tf.int32), 2, axis=1)
        lengths = tf.math.unsorted_segment_sum(tf.ones_like(rows), rows, tf.size(strings))
        return cls(values, rows, places, lengths)

    @property
    def size(self) -> tf.Tensor:
        """The number of sequences."""
        return tf.size(self.lengths)

    @property
    def longest(self) -> tf.Tensor:
        return tf.maximum(tf.reduce_max(self.lengths), 0)

    @property
    def places_from_end(self) -> tf.Tensor:
        return tf.gather(self.lengths, self.rows) - 1 - self.places

    def keep(self, wanted: tf.Tensor) -> "Sequences":
        """Leave out the items that are not wanted."""
        kept = tf.where(wanted)[:, 0]
        return Sequences.from_rows(tf.gather(self.values, kept), tf.gather(self.rows, kept), self.size)

    def distinct(self, count: int) -> "Sequences":
        """Each sequence's numbers from 0 to `count` − 1, once each and in rising order."""
        keys = tf.unique(tf.gather(self.rows * count + self.values, tf.where(self.values >= 0)[:, 0])).y
        keys = -tf.math.top_k(-keys, tf.size(keys)).values
        return Sequences.from_rows(keys % count, keys // count, self.size)

    def followed_by(self, other: "Sequences") -> "Sequences":
        """These sequences, and then the others."""
        other = other._replace(rows=other.rows + self.size)
        return Sequences(*(tf.concat(parts, 0) for parts in zip(self, other, strict=True)))

    def bags(self, vectors: tf.Tensor) -> tf.Tensor:
        """The sum of the rows of `vectors` that each sequence names, over the root of their number."""
        # A spare item is added, as without any items the op leaves its gradient's memory unwritten.
        values, rows = tf.pad(self.values, [[0, 1]]), tf.pad(self.rows, [[0, 1]], constant_values=self.size)
        bags = tf.sparse.segment_sqrt_n(vectors, values, rows, self.size + 1)[:-1]
        return tf.ensure_shape(bags, [None, vectors.shape[1]])

    def padded(self) -> tf.Tensor:
        """Undo `from_padded`."""
        return self.pad(self.values)

    def pad(self, values: tf.Tensor, width: tf.Tensor | int | None = None) -> tf.Tensor:
        """Lay `[items, ...]` out as `[sequences, width, ...]`, with zeros after each. All must fit."""
        width = self.longest if width is None else width
        cells = tf.stack([self.rows, self.places], 1)
        return tf.scatter_nd(cells, values, [self.size, width, *_item_shape(values)])

    def unpad(self, padded: tf.Tensor) -> tf.Tensor:
        """Undo `pad`."""
        rows, width = tf.unstack(tf.shape(padded)[:2], 2)
        flat = tf.reshape(padded, [rows * width, *_item_shape(padded)[1:]])
        return take(flat, self.rows * width + self.places)


def _item_shape(values: tf.Tensor) -> list[int | tf.Tensor]:
    return [size or tf.shape(values)[axis] for axis, size in enumerate(values.shape)][1:]
