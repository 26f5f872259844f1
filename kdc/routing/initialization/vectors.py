"""GloVe, word2vec and fastText text files, plain or gzipped."""

import re
import unicodedata
from collections.abc import Container
from os import PathLike
from pathlib import Path

import numpy as np

from kdc.errors import DataError
from kdc.readers import text

SPARE_WORDS = 20_000  # From the top of the file, so that common words which training lacks mean something.
_FRACTION = re.compile(r"-?\d*\.\d+([eE][-+]?\d+)?")


def read_vectors(path: str | PathLike[str], wanted: Container[str]) -> dict[str, np.ndarray]:
    """The vectors of the wanted pieces and of the file's first words. A word's first casing counts."""
    vectors: dict[str, np.ndarray] = {}
    width = 0
    for number, line in enumerate(text.lines(Path(path)), 1):
        fields = list(filter(None, line.rstrip().replace("\t", " ").split(" ")))
        if not fields or (not width and len(fields) == 2 and all(map(str.isdecimal, fields))):
            continue  # word2vec's header.
        width = width or len(fields) - 1
        words = fields[:-width]  # A few of GloVe's words hold spaces.
        if not words or (len(words) > 1 and _FRACTION.fullmatch(words[-1])):
            raise DataError(
                path, f"expected a word and {width or 'its'} numbers, with spaces between", number
            )
        piece = " " + unicodedata.normalize("NFKD", " ".join(words).casefold())
        if piece not in vectors and (piece in wanted or len(vectors) < SPARE_WORDS):
            vectors[piece] = _numbers(fields[-width:], path, number)
    if not vectors:
        raise DataError(path, "holds no word vectors; give a GloVe or word2vec text file")
    return vectors


def _numbers(fields: list[str], path: str | PathLike[str], line: int) -> np.ndarray:
    try:
        return np.asarray_chkfinite(fields, np.float32)
    except ValueError:
        raise DataError(
            path, "expected a word and then numbers such as -0.25, in a text file", line
        ) from None
