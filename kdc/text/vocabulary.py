"""Choosing word pieces for a corpus, without keeping its secrets.

A piece longer than a character must come from at least two sources, and from a word with fewer than four
digits. Other words are read in smaller pieces. One source is:

- a `group` of utterances, unless all rows have the same one;
- without groups, the rows that share turns of `history`, up to 16 of them, or else a distinct text;
- a conversation, to which its copies and its earlier states add nothing;
- in a log of over 100 messages that holds most of the data, a speaker or, with fewer than ten speakers, a
  stretch of 100 messages. A piece then needs three sources. Counted as one source, such a log would leave no
  words at all.

The same holds for `add`, `vectors`, `Tokenizer.adapt` and the words that typos are corrected to. A vocabulary
also has every single character of the data, and the public pieces of the pretrained encoder or the first
20,000 words of `vectors`.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from kdc.parallel import batches
from kdc.text.words import WordSplitter

_WORD_SHARE = 0.8  # Of the room that characters leave. The rest goes to parts of rarer words.
_CHUNK = 20_000
_READ = 512  # Pieces' worth of each text.
_LONG_NUMBER = re.compile(r"\d(\D*\d){3}")  # A word with four digits, as in each block of a card number.


class WordCounts(NamedTuple):
    counts: Counter[str]
    sources: dict[str, set[int]]  # Of each word. No more are collected once there are `min_sources`.
    min_sources: int

    def is_shared(self, word: str) -> bool:
        """Whether a vocabulary may hold this word."""
        return len(self.sources.get(word, ())) >= self.min_sources and not _LONG_NUMBER.search(word)


def count_words(texts: Iterable[tuple[str, int]], fold: bool = True, min_sources: int = 2) -> WordCounts:
    """Count words as the tokenizer splits them. Each text comes with the number of its source."""
    splitter, counts, sources = WordSplitter(fold), Counter[str](), defaultdict[str, set[int]](set)
    for chunk in batches(texts, _CHUNK):
        strings, numbers = zip(*chunk, strict=True)
        found = splitter(tf.constant(strings), _READ)
        distinct, which, times = (part.numpy() for part in tf.unique_with_counts(found.values))
        by_word = np.array(numbers)[found.rows.numpy()[np.argsort(which, kind="stable")]].tolist()
        for spelling, count, end in zip(distinct, times.tolist(), times.cumsum().tolist(), strict=True):
            counts[word := spelling.decode()] += count
            if len(sources[word]) < min_sources:
                sources[word].update(islice(dict.fromkeys(by_word[end - count : end]), min_sources))
    return WordCounts(counts, dict(sources), min_sources)


def learn_pieces(words: WordCounts, size: int) -> list[str]:
    """Return the common words, every character, and the common parts of the other words.

    There are at most `size` pieces, unless the characters alone are more.
    """
    characters = {part for word in words.counts for part in _parts(word, 1)}
    room = max(size - len(characters), 0)
    common = [word for word in _by_count(words, 2) if word not in characters][: int(room * _WORD_SHARE)]
    pieces = dict.fromkeys([*common, *sorted(characters)])
    parts = WordCounts(Counter(), defaultdict(set), words.min_sources)
    for word, count in words.counts.items():
        if word not in pieces and not _LONG_NUMBER.search(word):
            for part in {part for length in (2, 3, 4) for part in _parts(word, length)}:
                parts.counts[part] += count
                if len(parts.sources[part]) < words.min_sources:
                    parts.sources[part] |= words.sources[word]
    rest = (part for part in _by_count(parts, 3) if part not in pieces)
    return [*pieces, *islice(rest, room - len(common))]


def _parts(word: str, length: int) -> list[str]:
    """Each run of `length` characters. The first keeps the word's leading space."""
    first = int(word.startswith(" "))
    return [
        word[start if start > first else 0 : start + length] for start in range(first, len(word) - length + 1)
    ]


def _by_count(words: WordCounts, least: int) -> list[str]:
    allowed = (word for word, count in words.counts.items() if count >= least and words.is_shared(word))
    return sorted(allowed, key=lambda word: (-words.counts[word], word))
