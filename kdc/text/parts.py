"""Cutting a text into the parts that might each be a request on their own."""

import tensorflow as tf

from kdc.ops.sequences import Sequences

_SENTENCE_END = r"[.!?…;؟।]+[\s]|[。！？]+"
_CLAUSE_END = r"[,:،]\s|[，、]|\s[-–—]+\s"
_STRIDE = r"(\S{1,24}\s+|\S{24}){6}"  # Six words. A script without spaces counts 24 characters as one.
_LEAST_STRIDES = 4  # Of a clause that is read in windows.
_CUTTABLE = rf"(?s).*(({_SENTENCE_END}|{_CLAUSE_END}|\n).|({_STRIDE}){{{_LEAST_STRIDES - 1}}}).*"


def has_parts(texts: tf.Tensor) -> tf.Tensor:
    return tf.strings.regex_full_match(texts, _CUTTABLE)


def find_parts(texts: tf.Tensor) -> Sequences:
    """Each text's sentences and clauses, and overlapping windows of twelve words from its long clauses."""
    whole = Sequences.from_rows(texts, tf.range(tf.size(texts)), tf.size(texts))
    sentences = _cut(whole, _SENTENCE_END)
    clauses = _cut(sentences, _CLAUSE_END)
    strides = Sequences.split(tf.strings.regex_replace(clauses.values, _STRIDE, "\\0\n"))
    seconds = tf.where((strides.places > 0) & (tf.gather(strides.lengths, strides.rows) >= _LEAST_STRIDES))[
        :, 0
    ]
    windows = tf.gather(strides.values, seconds - 1) + tf.gather(strides.values, seconds)

    values = tf.strings.strip(tf.concat([sentences.values, clauses.values, windows], 0))
    rows = tf.concat(
        [sentences.rows, clauses.rows, tf.gather(clauses.rows, tf.gather(strides.rows, seconds))], 0
    )
    order = tf.math.top_k(-rows, tf.size(rows)).indices  # A stable sort.
    parts = Sequences.from_rows(tf.gather(values, order), tf.gather(rows, order), whole.size)
    return parts.keep(tf.strings.regex_full_match(parts.values, r"(?s).*\pL\pM*\pL.*"))


def _cut(texts: Sequences, boundary: str) -> Sequences:
    """Cut each item at its line breaks, and after each boundary."""
    parts = Sequences.split(tf.strings.regex_replace(texts.values, boundary, "\\0\n"))
    return Sequences.from_rows(parts.values, tf.gather(texts.rows, parts.rows), texts.size)
