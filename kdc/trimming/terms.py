"""Texts as terms: numbers that stand for their words."""

import operator
import re
import unicodedata
import zlib
from array import array
from functools import lru_cache
from itertools import chain, pairwise
from typing import NamedTuple

from kdc.trimming.vectors import WordVectors, word_vectors

TERMS = 2**21  # Those below `HASHED` are rows of the word vectors, and the others are hashes of stems.
HASHED = 2**19
_PASSAGE = 64  # Words, at most.
_STEM, _LONGEST = 5, 30  # Letters of a stem, and of a word that is cut into pieces.
# Thai, Lao, Myanmar, Khmer, kana and Han, which are written without spaces.
_UNSPACED = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003ffff]+"
)
_CAMEL = re.compile("(?<=[a-z]{2})(?=[A-Z][a-z])")
_ENDING = re.compile("(?<=...)(?:ing|ed|es|s|e)$")
_ACCENT = re.compile("[\u0300-\u036f]")


class _Separators(dict[int, int]):
    """For `str.translate`: all but letters, marks and digits become spaces."""

    def __missing__(self, code: int) -> int:
        self[code] = code if unicodedata.category(chr(code))[0] in "LMN" else ord(" ")
        return self[code]


_SEPARATORS = _Separators()


class Passages(NamedTuple):
    """The distinct terms of each passage of a text, end to end, as int32. A text has at least one passage."""

    terms: bytes
    sizes: tuple[int, ...]


def words(text: str) -> list[str]:
    """In a script without spaces, each character and each pair of neighbours is a word."""
    if text.isascii():
        return text.translate(_SEPARATORS).split()
    return _UNSPACED.sub(_with_pairs, unicodedata.normalize("NFKC", text).translate(_SEPARATORS)).split()


def _with_pairs(run: re.Match[str]) -> str:
    pairs = map(operator.add, run[0], run[0][1:] + " ")
    return f" {' '.join(chain.from_iterable(zip(run[0], pairs, strict=True)))} "


class Analyzer:
    """Turns words into terms. A word that has no vector of its own is its stem and its longer pieces."""

    def __init__(self, vectors: WordVectors | None) -> None:
        self.vectors = vectors
        self.terms = lru_cache(maxsize=2**16)(self._terms)

    def passages(self, text: str) -> Passages:
        """A long text is divided evenly, so that a fact deep within it counts as much as in a short one."""
        found = words(text)
        count = -(-len(found) // _PASSAGE) or 1
        bounds = [len(found) * number // count for number in range(count + 1)]
        sets = [set().union(*map(self.terms, found[start:end])) for start, end in pairwise(bounds)]
        return Passages(array("i", chain.from_iterable(sets)).tobytes(), tuple(map(len, sets)))

    def _terms(self, word: str) -> tuple[int, ...]:
        """A name in camel case is also its parts."""
        parts = _CAMEL.split(word) if word.isalpha() and len(word) <= 2 * _LONGEST else []
        spellings = dict.fromkeys([word, *parts])
        return tuple(term for spelling in spellings for term in self._plain_terms(spelling.casefold()))

    def _plain_terms(self, word: str) -> tuple[int, ...]:
        if not word.isascii():
            word = _ACCENT.sub("", unicodedata.normalize("NFD", word))
        if len(word) > _LONGEST or any(map(str.isdigit, word)):  # A number or an id is like no other.
            return (_hashed(word),)
        # An English vocabulary has the letters of other scripts, with vectors that mean little.
        pieces = self.vectors.pieces(word) if self.vectors and word.isascii() else {}
        if word in pieces:
            return (pieces[word],)
        return _hashed(_ENDING.sub("", word)[:_STEM]), *(
            row for piece, row in pieces.items() if len(piece) > 2
        )


def _hashed(stem: str) -> int:
    return HASHED + zlib.crc32(stem.encode()) % (TERMS - HASHED)


def analyzer(pretrained: str | None) -> Analyzer:
    return _analyzer(word_vectors(pretrained))


_analyzer = lru_cache(maxsize=4)(Analyzer)
