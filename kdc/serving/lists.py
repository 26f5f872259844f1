"""Cutting a request's lists to the items that are read, before splitting them could exhaust memory.

A list is one string, with its items joined by line breaks. No item is ever cut short here, because the
start of one name may be another name.
"""

from typing import Any

import tensorflow as tf

_BLOCK = 2**20  # Bytes that are searched for line breaks at a time.


def first_items(lists: tf.Tensor, most: int) -> tf.Tensor:
    """The first `most` items of each list."""
    indices, items, _ = tf.raw_ops.StringSplitV2(input=lists, sep="\n", maxsplit=most)
    rows, places = tf.unstack(indices, 2, axis=1)
    rests = tf.where(tf.equal(places, most), tf.strings.length(items) + 1, 0)
    kept = tf.strings.length(lists) - tf.math.segment_sum(rests, rows)
    return tf.strings.substr(lists, tf.zeros_like(kept), kept)


def last_items(lists: tf.Tensor, most: int) -> tuple[tf.Tensor, tf.Tensor]:
    """The last `most` items of each list, and how many came before them."""

    def cut(text: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        def search(at: tf.Tensor, count: tf.Tensor, starts: tf.Tensor) -> Any:
            block = tf.io.decode_raw(tf.strings.substr(text, at, _BLOCK), tf.uint8)
            found = at + 1 + tf.cast(tf.where(tf.equal(block, ord("\n")))[:, 0], tf.int32)
            return at + tf.size(block), count + tf.size(found), tf.concat([starts, found], 0)[-most:]

        length = tf.strings.length(text)
        _, count, starts = tf.while_loop(
            lambda at, *_: at < length,
            search,
            (0, 1, tf.constant([0])),
            shape_invariants=(tf.TensorShape([]), tf.TensorShape([]), tf.TensorShape([None])),
            parallel_iterations=1,
        )
        return tf.strings.substr(text, starts[0], length), count - tf.size(starts)

    _, _, shape = tf.raw_ops.StringSplitV2(input=lists, sep="\n", maxsplit=most)
    return tf.cond(
        shape[1] > most,
        lambda: tf.map_fn(cut, lists, fn_output_signature=(tf.string, tf.int32), parallel_iterations=1),
        lambda: (lists, tf.zeros_like(lists, tf.int32)),
    )
