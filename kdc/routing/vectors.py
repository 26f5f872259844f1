"""GloVe and word2vec text files."""

import unicodedata
from collections.abc import Container
from os import PathLike

import numpy as np

from kdc.errors import DataError

SPARE_WORDS = 20_000  # From the top of the file, so that common words which training lacks mean something.


def read_vectors(path: str | PathLike[str], wanted: Container[str]) -> dict[str, np.ndarray]:
    """The vectors of the wanted pieces and of the file's first words. A word's first casing counts."""
    vectors: dict[str, np.ndarray] = {}
    width = 0
    with open(path, encoding="utf-8-sig", errors="replace") as file:  # noqa: PTH123
        for number, line in enumerate(file, 1):
            fields = line.rstrip().replace("\t", " ").split(" ")
            if fields == [""] or (not width and len(fields) == 2 and all(map(str.isdecimal, fields))):
                continue  # word2vec's header.
            width = width or len(fields) - 1
            if not 0 < width < len(fields):
                raise DataError(
                    path, f"expected a word and {width or 'its'} numbers, with spaces between", number
                )
            piece = " " + unicodedata.normalize("NFKD", " ".join(fields[:-width]).casefold())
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
            path, "expected a word and then numbers; give a text file, not a binary one", line
        ) from None
