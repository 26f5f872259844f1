"""Normalising text and splitting it into words, in core TensorFlow ops."""

import tensorflow as tf

from kdc.ops.sequences import Sequences
from kdc.text.characters import BYTES_A_PIECE, MAX_WORD, PUNCTUATION, SIGN, UNSPACED, tables


def lookup_table(keys: object, values: object, default: object) -> tf.lookup.StaticHashTable:
    """A table that outlives the graph that is being traced."""
    with tf.init_scope():
        return tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(keys, values), default)


class WordSplitter(tf.Module):
    """Splits texts into words. A word that follows a space begins with one.

    Accents are kept, and spelled one way however they were typed. With `fold`, case and compatibility
    forms are dropped, and every word begins with a space. Without it, the words join up to the text.
    With `runs`, a run of characters in a script without spaces is one word, for the tokenizer to cut.
    """

    def __init__(self, fold: bool, runs: bool = False) -> None:
        super().__init__()
        self.fold, self.runs = fold, runs
        replacements, ranks = tables(fold)
        self.replacements = lookup_table(list(replacements), list(replacements.values()), "\0")
        self.ranks = lookup_table(list(ranks), list(ranks.values()), 0)

    def __call__(self, texts: tf.Tensor, limit: int) -> Sequences:
        """The words of each text, as far as `limit` pieces could reach."""
        texts = tf.strings.substr(texts, 0, BYTES_A_PIECE * limit)
        plain = tf.reduce_all(tf.strings.regex_full_match(texts, "[ -~]*"))
        texts = tf.cond(
            plain, lambda: tf.strings.lower(texts) if self.fold else texts, lambda: self._normalise(texts)
        )
        # Patterns with groups, or that match every word, are slow.
        if self.fold:
            spaced = tf.strings.regex_replace(texts, PUNCTUATION if self.runs else SIGN, " \\0 ")
            if self.runs:
                spaced = tf.strings.regex_replace(spaced, f"[^ ]{{{MAX_WORD - 1}}}", "\\0 ")
            indices, words, _ = tf.raw_ops.StringSplit(input=spaced, delimiter=" ", skip_empty=True)
            words = " " + words
        else:
            texts = tf.strings.regex_replace(" " + texts, f"^ +([{UNSPACED}])", r"\1")
            texts = tf.strings.regex_replace(tf.strings.regex_replace(texts, " +$", ""), SIGN, "\n\\0\n")
            texts = tf.strings.regex_replace(texts, " [ \n]*", "\n ")
            indices, words, _ = tf.raw_ops.StringSplit(input=texts, delimiter="\n", skip_empty=True)
        words = tf.strings.substr(words, 0, MAX_WORD, unit="UTF8_CHAR")
        return Sequences.from_rows(words, tf.cast(indices[:, 0], tf.int32), tf.size(texts))

    def _normalise(self, texts: tf.Tensor) -> tf.Tensor:
        splits, codes = tf.raw_ops.UnicodeDecode(input=texts, input_encoding="UTF-8", Tsplits=tf.int32)
        kept = tf.raw_ops.UnicodeEncode(
            input_values=codes, input_splits=tf.range(tf.size(codes) + 1), output_encoding="UTF-8"
        )
        replaced = self.replacements.lookup(codes)
        characters = tf.where(tf.equal(replaced, "\0"), kept, replaced)
        rows = tf.ragged.row_splits_to_segment_ids(splits, out_type=tf.int32)
        texts = tf.strings.unsorted_segment_join(characters, rows, tf.size(texts))

        # Marks on one letter may be typed in any order: sort each run of them by combining class.
        splits, codes = tf.raw_ops.UnicodeDecode(input=texts, input_encoding="UTF-8", Tsplits=tf.int32)
        ranks = self.ranks.lookup(codes)
        runs = tf.cumsum(tf.cast(tf.equal(ranks, 0), tf.int64))
        runs += tf.ragged.row_splits_to_segment_ids(splits, out_type=tf.int64)
        order = tf.math.top_k(-(runs * 256 + tf.cast(ranks, tf.int64)), tf.size(codes)).indices
        return tf.raw_ops.UnicodeEncode(
            input_values=tf.gather(codes, order), input_splits=splits, output_encoding="UTF-8"
        )
