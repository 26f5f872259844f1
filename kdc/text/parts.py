"""Cutting a text into the parts that might each be a request on their own."""

from itertools import product

import tensorflow as tf

from kdc.ops.sequences import Sequences
from kdc.text.patterns import CLAUSE_END, CUTTABLE, ENDS, LONG, SENTENCE_END, STRIDE, WORDY


def has_parts(texts: tf.Tensor) -> tf.Tensor:
    return tf.strings.regex_full_match(texts, CUTTABLE)


def find_parts(texts: tf.Tensor) -> Sequences:
    """Each text's sentences and clauses, and of a long clause also its ends and windows of twelve words."""
    sentences = _cut(Sequences.from_rows(texts, tf.range(tf.size(texts)), tf.size(texts)), SENTENCE_END)
    clauses = _cut(sentences, CLAUSE_END)
    long = clauses.keep(tf.strings.regex_full_match(clauses.values, LONG))
    strides = Sequences.split(tf.strings.regex_replace(long.values, STRIDE, "\\0\n"))
    later = tf.where(strides.places > 0)[:, 0]
    windows = tf.gather(strides.values, later - 1) + tf.gather(strides.values, later)
    found = [sentences[:2], clauses[:2], (windows, tf.gather(long.rows, tf.gather(strides.rows, later)))]

    words = Sequences.split(tf.strings.regex_replace(tf.strings.strip(long.values), r"\s+", " \n"))
    for places, count in product((words.places, words.places_from_end), ENDS):
        end = words.keep(places < count)
        found.append((tf.strings.unsorted_segment_join(end.values, end.rows, end.size), long.rows))

    values, rows = (tf.concat(each, 0) for each in zip(*found, strict=True))
    order = tf.math.top_k(-rows, tf.size(rows)).indices  # A stable sort.
    parts = Sequences.from_rows(
        tf.strings.strip(tf.gather(values, order)), tf.gather(rows, order), tf.size(texts)
    )
    return parts.keep(tf.strings.regex_full_match(parts.values, WORDY))


def _cut(texts: Sequences, boundary: str) -> Sequences:
    """Cut each item at its line breaks, and after each boundary."""
    parts = Sequences.split(tf.strings.regex_replace(texts.values, boundary, "\\0\n"))
    return Sequences.from_rows(parts.values, tf.gather(texts.rows, parts.rows), texts.size)
