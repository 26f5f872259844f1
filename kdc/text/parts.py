"""Cutting a text into the parts that might each be a request on their own."""

from itertools import product

import tensorflow as tf

from kdc.ops.sequences import Sequences

CONJUNCTION = r"(?i)\s(and|then|also)\s|然后|并且|以及|顺便"
_SENTENCE_END = r"[.!?…;؟।]+[\s]|[。！？]+"
_CLAUSE_END = r"[,:،]\s|[，、]|\s[-–—]+\s"
_UNSPACED_WORD = "[\u0e00-\u109f\u1780-\u17ff\u3040-\u9fff]{4}"  # Thai to Burmese, Khmer, kana and Han.
_STRIDE = rf"({_UNSPACED_WORD}\s*|\S{{1,24}}\s+|\S{{24}}){{6}}"  # Six words.
_LONG = rf"(?s).*({_STRIDE}){{3}}.*"
_ENDS = (4, 8)  # Words. A request mostly stands first or last.
_CUTTABLE = rf"{_LONG}|.*({_SENTENCE_END}|{_CLAUSE_END}|\n).+"


def has_parts(texts: tf.Tensor) -> tf.Tensor:
    return tf.strings.regex_full_match(texts, _CUTTABLE)


def find_parts(texts: tf.Tensor) -> Sequences:
    """Each text's sentences and clauses, and of a long clause also its ends and windows of twelve words."""
    sentences = _cut(Sequences.from_rows(texts, tf.range(tf.size(texts)), tf.size(texts)), _SENTENCE_END)
    clauses = _cut(sentences, _CLAUSE_END)
    long = clauses.keep(tf.strings.regex_full_match(clauses.values, _LONG))
    strides = Sequences.split(tf.strings.regex_replace(long.values, _STRIDE, "\\0\n"))
    later = tf.where(strides.places > 0)[:, 0]
    windows = tf.gather(strides.values, later - 1) + tf.gather(strides.values, later)
    found = [sentences[:2], clauses[:2], (windows, tf.gather(long.rows, tf.gather(strides.rows, later)))]

    words = Sequences.split(tf.strings.regex_replace(tf.strings.strip(long.values), r"\s+", " \n"))
    for places, count in product((words.places, words.places_from_end), _ENDS):
        end = words.keep(places < count)
        found.append((tf.strings.unsorted_segment_join(end.values, end.rows, end.size), long.rows))

    values, rows = (tf.concat(each, 0) for each in zip(*found, strict=True))
    order = tf.math.top_k(-rows, tf.size(rows)).indices  # A stable sort.
    parts = Sequences.from_rows(
        tf.strings.strip(tf.gather(values, order)), tf.gather(rows, order), tf.size(texts)
    )
    return parts.keep(tf.strings.regex_full_match(parts.values, r"(?s).*\pL\pM*\pL.*"))


def _cut(texts: Sequences, boundary: str) -> Sequences:
    """Cut each item at its line breaks, and after each boundary."""
    parts = Sequences.split(tf.strings.regex_replace(texts.values, boundary, "\\0\n"))
    return Sequences.from_rows(parts.values, tf.gather(texts.rows, parts.rows), texts.size)
