"""Starting a linker from a pretrained encoder's word vectors."""

import logging
from collections.abc import Sequence
from itertools import islice
from typing import Any

import numpy as np

from kdc.errors import KdcError
from kdc.hub import ENGLISH
from kdc.text.characters import RESERVED
from kdc.trimming.vectors import WordVectors, download, word_vectors

log = logging.getLogger(__name__)

_PRETRAINED_PIECES = 12_000


def open_vectors(name: str | None) -> WordVectors | None:
    """Only the default may be missing, so that training needs no network."""
    if name in (None, "none"):
        return None
    try:
        download(name)
    except KdcError:
        if name != ENGLISH:
            raise
        log.warning(f"{name} could not be downloaded, so the linker learns its word vectors from the data.")
        return None
    return word_vectors(name)


def with_common_pieces(pieces: Sequence[str], vectors: WordVectors) -> list[str]:
    """The data's pieces, and then the encoder's commonest words, which the data may lack."""
    words = (f" {token}" for token in vectors.rows if token.isascii() and token.isalpha())
    return list(dict.fromkeys([*pieces, *islice(words, _PRETRAINED_PIECES)]))


def initialize_word_vectors(backbone: Any, pieces: Sequence[str], vectors: WordVectors) -> None:
    """Pieces that the encoder cannot read keep their random start, and match by content only themselves."""
    found = np.stack([vectors.of_piece(piece) for piece in pieces])
    known, axes = found.any(1), np.linalg.eigh(found.T @ found)[1][:, ::-1]
    random = np.random.default_rng(0)
    for weight in (backbone.encoder.word_vectors, backbone.content_vectors):
        table = random.normal(0, (width := weight.shape[1]) ** -0.5, weight.shape)
        table[: len(RESERVED)], projected = 0, found[known] @ axes[:, :width]
        projected /= np.median(np.linalg.norm(projected, axis=1))
        table[len(RESERVED) :][known] = np.pad(projected, [(0, 0), (0, width - projected.shape[1])])
        weight.assign(table)
