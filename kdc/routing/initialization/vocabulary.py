"""A router's vocabulary, and what is known of its words and texts before any gradient step."""

from collections import Counter
from itertools import compress
from os import PathLike
from typing import Any, NamedTuple

import numpy as np
from keras.utils import normalize

from kdc.layers.tokenizer import RESERVED
from kdc.routing.initialization.pretrained import cached_encoder
from kdc.routing.initialization.statistics import MOST_TEXTS, Statistics
from kdc.routing.initialization.vectors import read_vectors
from kdc.routing.settings import RouterSettings
from kdc.splitting import sample
from kdc.text.vocabulary import WordCounts, count_words, learn_pieces

MAX_CHARACTERS = 1_000_000  # Of the texts that the pretrained encoder reads.
_AXIS_SAMPLE = 2_000  # Enough texts where they only help to choose the axes.
_READ_ONE_IN = 20  # Of the pieces that the training data lacks, where the others are estimated.


class Vocabulary(NamedTuple):
    pieces: list[str]
    words: Counter[str]  # Of the training texts.
    vectors: dict[str, np.ndarray]  # Of the pieces that do not start at random.
    text_vectors: dict[str, np.ndarray]  # The pretrained encoder's unit vectors for a sample of the texts.

    @property
    def vectors_by_id(self) -> dict[int, np.ndarray]:
        return {
            n: self.vectors[piece]
            for n, piece in enumerate(self.pieces, len(RESERVED))
            if piece in self.vectors
        }


def build_vocabulary(
    statistics: Statistics, settings: RouterSettings, vectors: str | PathLike[str] | None
) -> Vocabulary:
    parts = (statistics.texts, statistics.turns if settings.history_turns else {})
    texts = dict(pair for each in parts for pair in sample(sorted(each.items()), MOST_TEXTS, settings.seed))
    words = count_words(texts.items())
    if vectors is None and settings.pretrained is not None:
        with cached_encoder(settings.pretrained) as encoder:
            return _from_encoder(list(texts), words, settings, encoder)
    known = {} if vectors is None else read_vectors(vectors, set(filter(words.is_shared, words.counts)))
    return Vocabulary(
        list(dict.fromkeys([*learn_pieces(words, settings.vocabulary), *known])), words.counts, known, {}
    )


def _from_encoder(texts: list[str], words: WordCounts, settings: RouterSettings, encoder: Any) -> Vocabulary:
    pieces = _joint_pieces(words, encoder.pieces(), settings.vocabulary)
    texts = texts[: settings.encoded_texts][: None if settings.embedding_weight else _AXIS_SAMPLE]
    texts = texts[: np.searchsorted(np.cumsum([min(len(text), 300) for text in texts]), MAX_CHARACTERS)]
    sentences, readable = encoder.encode(texts)
    spellings = [piece.strip() for piece in pieces]
    if settings.estimated:
        read = [piece in words.counts or number % _READ_ONE_IN == 0 for number, piece in enumerate(pieces)]
        vectors, legible = encoder.estimate(spellings, np.array(read))
    else:
        vectors, legible = encoder.encode(spellings)
    vectors -= vectors.mean(0)
    sentences -= sentences.sum(0) / (len(texts) + 100)  # A few texts say little of the mean.
    axes = _main_axes(
        vectors.T @ vectors / len(vectors) + sentences.T @ sentences / len(sentences), settings.word_width
    )
    # What the encoder cannot read is learnt from scratch.
    return Vocabulary(
        pieces,
        words.counts,
        dict(compress(zip(pieces, normalize(vectors @ axes), strict=True), legible)),
        dict(compress(zip(texts, normalize(sentences @ axes), strict=True), readable)),
    )


def _joint_pieces(words: WordCounts, theirs: list[str], size: int) -> list[str]:
    """The training data's words and characters, and then the encoder's pieces for the words that it lacks."""
    plain = dict.fromkeys(
        p for p in theirs if p.isascii() and p == p.lower() and (p.strip().isalnum() or len(p) == 2)
    )
    own = learn_pieces(words, size * 2 // 3)
    own = [piece for piece in own if piece in words.counts or not piece.isascii() or len(piece.strip()) == 1]
    return list(dict.fromkeys([*own, *plain]))[: max(size, len(own))]


def _main_axes(covariance: np.ndarray, width: int) -> np.ndarray:
    """Principal axes, turned so that the variance is spread evenly, which suits dropout and Adam."""
    axes = np.zeros((len(covariance), width))
    axes[:, : len(covariance)] = np.linalg.eigh(covariance)[1][:, ::-1][:, :width]
    return (axes @ np.linalg.qr(np.random.default_rng(0).normal(size=(width, width)))[0]).astype(np.float32)
