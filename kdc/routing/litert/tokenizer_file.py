"""A router's in-graph tokenizer as one of the `tokenizers` library."""

import sys
import unicodedata
from collections import defaultdict
from functools import cache

import numpy as np
import tensorflow as tf
from numpy.typing import ArrayLike
from tokenizers import Regex, Tokenizer, Truncation, models, normalizers, pre_tokenizers

from kdc import layers
from kdc.text.characters import APOSTROPHES, MAX_WORD, PUNCTUATION, RESERVED, SIGN, UNKNOWN, tables

# They stand for an unknown letter, sign, mark, and sign that is a mark. No folded text has one.
_STAND_INS = "\x01\x02\x03\x04"
_SIGN, _MARK = 1, 2


def to_tokenizers(tokenizer: layers.Tokenizer) -> Tokenizer:
    """It gives the same ids, for a text of up to 16 bytes for each piece of the limit."""
    alphabet, kinds = set("".join(tokenizer.pieces)) - {" "}, _kinds(tokenizer.runs)
    known = np.isin(np.arange(len(kinds)), [*map(ord, alphabet), ord(" ")])
    # WordPiece would give up a whole word for one unknown character, so it is shown none.
    steps = _folding(alphabet)
    for kind, stand_in in enumerate(_STAND_INS):
        unknown = np.flatnonzero((kinds == kind) & ~known)
        steps += [_replace(unknown[unknown > len(_STAND_INS)], stand_in)] if len(unknown) else []

    def having(bit: int) -> str:
        stand_ins = [ord(each) for kind, each in enumerate(_STAND_INS) if kind & bit]
        return _ranges([*stand_ins, *np.flatnonzero((kinds & bit > 0) & known)])

    words, start = (
        f"[{having(_SIGN)}][{having(_MARK)}]*|[^ {having(_SIGN)}]+",
        "" if tokenizer.runs else r"\A",
    )
    vocabulary = _vocabulary(tokenizer.pieces, [*sorted(alphabet), *_STAND_INS])
    converted = Tokenizer(models.WordPiece(vocabulary, unk_token=RESERVED[UNKNOWN]))
    converted.normalizer = normalizers.Sequence(steps)
    converted.pre_tokenizer = pre_tokenizers.Sequence(
        [
            pre_tokenizers.Split(Regex(kept), "removed", invert=True)
            for kept in (words, f"{start}[^ ]{{1,{MAX_WORD - 1}}}")
        ]
    )
    converted.truncation = Truncation(tokenizer.limit)
    return converted


def _vocabulary(pieces: list[str], alphabet: list[str]) -> dict[str, int]:
    """Where no piece that begins a word fits, a word begins with one of the others, under the same id."""
    ids = {piece: number for number, piece in enumerate(pieces, len(RESERVED))}
    first = {piece[1:]: number for piece, number in ids.items() if piece[0] == " "}
    later = dict.fromkeys(alphabet, UNKNOWN) | {piece: n for piece, n in ids.items() if piece[0] != " "}
    instead = {
        piece: number
        for piece, number in later.items()
        if not any(piece[:end] in first for end in range(1, len(piece) + 1))
    }
    reserved = {f"\0{name}": number for number, name in enumerate(RESERVED)} | {RESERVED[UNKNOWN]: UNKNOWN}
    return reserved | first | instead | {f"##{piece}": number for piece, number in later.items()}


def _folding(alphabet: set[str]) -> list[normalizers.Normalizer]:
    """NFKD and lower case, with what kdc's folding does otherwise before and after them."""
    before, after = defaultdict[str, list[int]](list), defaultdict[str, list[int]](list)
    for code, new in tables(True)[0].items():
        if not new or (old := chr(code)).isspace() or old in APOSTROPHES:
            before[new].append(code)
        elif unicodedata.normalize("NFKD", old).lower() == old and (new[1:] or {old, new} & alphabet):
            after[new].append(code)
    lowered = [ord(old.lower()) for old in alphabet if old != old.lower() and old.casefold() == old]
    for code in lowered:  # Cherokee folds to its capitals.
        after[chr(code).casefold()].append(code)
    early, late = ([_replace(codes, new) for new, codes in each.items()] for each in (before, after))
    return [*early, normalizers.NFKD(), normalizers.Lowercase(), *late, normalizers.NFKD()]


@cache
def _kinds(runs: bool) -> np.ndarray:
    """For each code point, whether TensorFlow takes it for a sign and for a mark. A surrogate is neither."""
    codes = np.r_[0:0xD800, 0xE000 : sys.maxunicode + 1]
    characters, kinds = (
        tf.strings.unicode_encode(codes[:, None].astype(np.int32), "UTF-8"),
        np.full(codes[-1] + 1, -4),
    )
    signs, marks = (
        tf.strings.regex_full_match(characters, pattern).numpy()
        for pattern in (PUNCTUATION if runs else SIGN, r"\p{M}")
    )
    kinds[codes] = _SIGN * signs + _MARK * marks
    return kinds


def _replace(codes: ArrayLike, new: str) -> normalizers.Normalizer:
    return normalizers.Replace(Regex(f"[{_ranges(codes)}]"), new)


def _ranges(codes: ArrayLike) -> str:
    """The inside of a character class."""
    ordered = np.unique(codes)
    runs = np.split(ordered, np.flatnonzero(np.diff(ordered) > 1) + 1)
    return "".join(rf"\x{{{run[0]:x}}}-\x{{{run[-1]:x}}}" for run in runs)
