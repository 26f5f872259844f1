"""Removing what says nothing of a request's meaning, and correcting typos, in core TensorFlow ops.

- Mentions, links and emoji are left out, unless the text has no words. An emoji that the examples use among
  words stays.
- Characters and accents that the vocabulary lacks are left out, and a text with nothing else is rejected.
- A word of the letters a to z that the vocabulary lacks becomes the word that is one typo away, or the two
  that it is made of. These come from the labels' names and the words that several examples share.
- One letter or digit, or punctuation alone, is rejected unless such a text is among the examples. A router
  that reads history takes any letter or digit.
"""

import re
import string
import unicodedata
from collections.abc import Iterable, Sequence

import tensorflow as tf

from kdc.ops.sequences import Sequences
from kdc.text.patterns import BLANK, CORRECTABLE, MARKUP, WORDLESS, near_words, noise_patterns
from kdc.text.words import lookup_table

ACCENTS = frozenset(map(chr, range(0x300, 0x370)))  # Of decomposed Latin, Greek and Cyrillic letters.

_LONE_CHARACTER = re.compile(r"[\W_]*[^\W_]?[\W_]*")
_NO_WORD = 2**30  # A rank below every word's.


def meaningful_signs(texts: Iterable[str]) -> str:
    """The emoji that stand among words in these texts, and the characters that are a text on their own."""
    signs = set[str]()
    for text in texts:
        if not text.isascii():
            if any(map(str.isalnum, text)):
                signs.update(sign for sign in text if unicodedata.category(sign) == "So")
        elif _LONE_CHARACTER.fullmatch(text):
            signs.update([sign for sign in text.lower() if sign.isalnum()] or text)
    return "".join(sorted(signs - set(string.whitespace)))


class NoiseFilter:
    """Removes mentions and links, and emoji that stand among words, and empties a text such as `a` or `?`.

    Args:
        signs: Those that stay, from `meaningful_signs`.
    """

    def __init__(self, signs: str) -> None:
        self.emoji, self.lone = noise_patterns(signs)

    def __call__(self, texts: tf.Tensor) -> tf.Tensor:
        bare = tf.strings.regex_replace(texts, MARKUP, " ")
        texts = tf.where(tf.strings.regex_full_match(bare, BLANK), texts, bare)
        bare = tf.strings.regex_replace(texts, self.emoji, " ")
        texts = tf.where(tf.strings.regex_full_match(bare, WORDLESS), texts, bare)
        return tf.strings.regex_replace(texts, self.lone, "")


class SpellingCorrector(tf.Module):
    """Replaces a word that the vocabulary lacks with a known word that is one typo away, or with two.

    Two words are one typo apart if they become equal when each loses at most one letter. That covers a
    letter that is missing, extra, wrong or swapped with its neighbour.

    Args:
        words: The known words, commonest first, each after a space. The commonest that fits is chosen.
    """

    def __init__(self, words: Sequence[str]) -> None:
        super().__init__()
        ranks = {word: rank for rank, word in enumerate(words)}
        near = near_words(words)
        self.__dict__["words"] = list(words)  # Untracked.
        self.ranks = lookup_table([" ", *ranks], [_NO_WORD, *ranks.values()], _NO_WORD)
        self.near = lookup_table([" ", *near], [_NO_WORD, *near.values()], _NO_WORD)

    def __call__(self, words: Sequences, in_vocabulary: tf.Tensor) -> Sequences:
        unknown = ~in_vocabulary & tf.equal(self.ranks.lookup(words.values), _NO_WORD)
        suspects = tf.where(unknown & tf.strings.regex_full_match(words.values, CORRECTABLE))

        def corrected() -> Sequences:
            found = self._correct(tf.gather_nd(words.values, suspects))
            parts = Sequences.split(tf.tensor_scatter_nd_update(words.values, suspects, found))
            return Sequences.from_rows(parts.values, tf.gather(words.rows, parts.rows), words.size)

        return tf.cond(tf.size(suspects) > 0, corrected, lambda: words)

    def _correct(self, words: tf.Tensor) -> tf.Tensor:
        """Each word's correction, with a line break between two words."""
        lengths = tf.strings.length(words)
        of, at = tf.unstack(tf.cast(tf.where(tf.sequence_mask(lengths)), tf.int32), 2, axis=1)
        spelling, at = tf.gather(words, of), at + 1
        head, rest = _split_at(spelling, at)
        shortened = head + _split_at(rest, tf.minimum(tf.strings.length(rest), 1))[1]
        nearest = tf.math.unsorted_segment_min(self.near.lookup(shortened), of, tf.size(words))

        rarer = tf.maximum(self.ranks.lookup(head), self.ranks.lookup(" " + rest))
        cuts = tf.math.unsorted_segment_min(
            tf.cast(rarer, tf.int64) * 64 + tf.cast(at, tf.int64), of, tf.size(words)
        )
        pair = tf.strings.join(_split_at(words, tf.cast(cuts % 64, tf.int32)), "\n ")
        single = tf.gather([*self.words, ""], tf.minimum(nearest, len(self.words)))
        return tf.where(nearest < _NO_WORD, single, tf.where(cuts // 64 < _NO_WORD, pair, words))


def _split_at(words: tf.Tensor, at: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    return tf.strings.substr(words, tf.zeros_like(at), at), tf.strings.substr(
        words, at, tf.strings.length(words)
    )
