"""Choosing word pieces for a corpus."""

from collections import Counter
from collections.abc import Iterable
from itertools import islice

from kdc.layers.words import WordSplitter
from kdc.parallel import batches

_WORD_SHARE = 0.8  # Of the room that characters leave. The rest goes to parts of rarer words.
_CHUNK = 20_000
_READ = 512  # Pieces' worth of each text.


def count_words(texts: Iterable[str], fold: bool = True) -> Counter[str]:
    """Count words as the tokenizer splits them."""
    splitter, counts = WordSplitter(fold), Counter[bytes]()
    for chunk in batches(texts, _CHUNK):
        counts.update(splitter.words_of(chunk, _READ))
    return Counter({word.decode(): count for word, count in counts.items()})


def learn_pieces(words: Counter[str], size: int, min_count: int = 2) -> list[str]:
    """Return every character, the common words, and the common parts of the other words.

    There are at most `size` pieces, unless the characters alone are more.
    """
    characters = {part for word in words for part in _parts(word, 1)}
    room = max(size - len(characters), 0)
    common = [word for word in _by_count(words, min_count) if word not in characters][
        : int(room * _WORD_SHARE)
    ]
    pieces = dict.fromkeys([*common, *sorted(characters)])
    parts = Counter[str]()
    for word, count in words.items():
        if word not in pieces:
            for length in (2, 3, 4):
                parts.update(dict.fromkeys(_parts(word, length), count))
    rest = (part for part in _by_count(parts, 3) if part not in pieces)
    return [*pieces, *islice(rest, room - len(common))]


def _parts(word: str, length: int) -> list[str]:
    """Each run of `length` characters. The first keeps the word's leading space."""
    first = int(word.startswith(" "))
    return [
        word[start if start > first else 0 : start + length] for start in range(first, len(word) - length + 1)
    ]


def _by_count(counts: Counter[str], least: int) -> list[str]:
    return sorted(
        (item for item, count in counts.items() if count >= least), key=lambda item: (-counts[item], item)
    )
