"""What `from_examples` works out from the training rows, before any gradient step."""

import random
from collections import Counter
from collections.abc import Sequence
from itertools import compress
from os import PathLike
from typing import NamedTuple

import numpy as np

from kdc.layers.vocabulary import count_words, learn_pieces
from kdc.records import Utterance
from kdc.routing.pretrained import PretrainedEncoder
from kdc.routing.settings import RouterSettings
from kdc.routing.vectors import read_vectors

MAX_TEXTS = 30_000  # Distinct texts that the pretrained encoder reads,
MAX_CHARACTERS = 1_000_000  # and their total length.
_WORD_SAMPLE = 500_000  # Distinct texts that the vocabulary is learnt from.


class Lexicon(NamedTuple):
    pieces: list[str]  # The training data's common words come first.
    common: int  # How many those are.
    vectors: dict[str, np.ndarray]  # Those that do not start at random.
    meanings: dict[str, np.ndarray]  # The pretrained encoder's unit vectors for a sample of the texts.


def sample(items: Sequence, most: int, seed: int) -> list:
    return random.Random(seed).sample(items, min(most, len(items)))


def make_lexicon(
    rows: Sequence[Utterance], settings: RouterSettings, vectors: str | PathLike[str] | None
) -> Lexicon:
    texts = sorted(
        {text for row in rows for text in (row.text, *(row.history if settings.history_turns else ()))}
    )
    texts = sample(texts, _WORD_SAMPLE, settings.seed)
    words = count_words(texts)
    if vectors is not None:
        known = read_vectors(vectors, words)
        return Lexicon(*_merged(learn_pieces(words, settings.vocabulary), list(known), words), known, {})
    if settings.pretrained is None:
        return Lexicon(*_merged(learn_pieces(words, settings.vocabulary), [], words), {}, {})
    return _pretrained_lexicon(texts, words, settings, PretrainedEncoder(settings.pretrained))


def _merged(own: list[str], others: list[str], words: Counter[str]) -> tuple[list[str], int]:
    common = next((number for number, piece in enumerate(own) if words[piece] < 2), len(own))
    return list(dict.fromkeys([*own, *others])), common


def _pretrained_lexicon(
    texts: list[str], words: Counter[str], settings: RouterSettings, encoder: PretrainedEncoder
) -> Lexicon:
    theirs = [
        piece
        for piece in encoder.pieces()
        if piece.isascii() and (piece.strip().isalnum() or len(piece) == 2)
    ]
    theirs = [piece for piece in theirs if piece == piece.lower()]
    own = learn_pieces(words, settings.vocabulary * 2 // 3)
    known = set(theirs)
    own = [
        piece
        for piece in own
        if piece in words or piece in known or not piece.isascii() or len(piece.strip()) == 1
    ]
    pieces, common = _merged(own, theirs, words)
    pieces = pieces[: max(settings.vocabulary, len(own))]

    texts = texts[:MAX_TEXTS]
    texts = texts[: np.searchsorted(np.cumsum([min(len(text), 300) for text in texts]), MAX_CHARACTERS)]
    sentences, readable = encoder.encode(texts)
    vectors, legible = encoder.encode([piece.strip() for piece in pieces])
    vectors -= vectors.mean(0)
    sentences -= sentences.sum(0) / (len(texts) + 100)  # A few texts say little of the mean.
    both = vectors.T @ vectors / len(vectors) + sentences.T @ sentences / len(sentences)
    axes = np.zeros((len(both), settings.word_width), np.float32)
    axes[:, : len(both)] = np.linalg.eigh(both)[1][:, ::-1][:, : settings.word_width]
    # A rotation spreads the variance evenly, which suits dropout and Adam.
    axes = axes @ np.linalg.qr(np.random.default_rng(0).normal(size=(settings.word_width,) * 2))[0].astype(
        np.float32
    )
    vectors, sentences = _unit(vectors @ axes), _unit(sentences @ axes)
    # What the encoder cannot read is learnt from scratch.
    known_pieces = dict(compress(zip(pieces, vectors, strict=True), legible))
    return Lexicon(pieces, common, known_pieces, dict(compress(zip(texts, sentences, strict=True), readable)))


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)
