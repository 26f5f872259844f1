"""A router's vocabulary, and what is known of its words and texts before any gradient step."""

from collections.abc import Sequence
from itertools import compress
from os import PathLike
from typing import NamedTuple

import numpy as np
from keras.utils import normalize

from kdc.routing.initialization.encoding import TextEncoder
from kdc.routing.initialization.statistics import MOST_TEXTS, Statistics
from kdc.routing.initialization.vectors import read_vectors
from kdc.routing.settings import RouterSettings
from kdc.splitting import sample
from kdc.text.characters import RESERVED
from kdc.text.noise import ACCENTS
from kdc.text.vocabulary import WordCounts, learn_pieces

MAX_CHARACTERS = 1_000_000  # Of the texts that the pretrained encoder reads.
_AXIS_SAMPLE = 2_000  # Enough texts where they only help to choose the axes.
_READ_ONE_IN = 20  # Of the pieces that the training data lacks, where the others are estimated.


class Vocabulary(NamedTuple):
    pieces: list[str]
    vectors: dict[str, np.ndarray]  # Of the pieces that do not start at random.
    text_vectors: dict[str, np.ndarray]  # The pretrained encoder's unit vectors for a sample of the texts.
    axes: np.ndarray  # They project that encoder's vectors to the width of the word vectors.

    @property
    def vectors_by_id(self) -> dict[int, np.ndarray]:
        return {
            n: self.vectors[piece]
            for n, piece in enumerate(self.pieces, len(RESERVED))
            if piece in self.vectors
        }


def training_texts(statistics: Statistics, settings: RouterSettings) -> dict[str, int]:
    """A shuffled sample of the texts and the earlier turns that are read, with their sources."""
    parts = (statistics.texts, statistics.turns if settings.history_turns else {})
    return dict(pair for each in parts for pair in sample(sorted(each.items()), MOST_TEXTS, settings.seed))


def missing_characters(words: WordCounts, pieces: Sequence[str]) -> list[str]:
    """Those of these words that a pretrained vocabulary lacks. It does without accents that it lacks."""
    known, characters = set(pieces), learn_pieces(words, 0)
    missing = {piece.strip() for piece in characters if piece not in known} - known
    return sorted(missing - ACCENTS)


def build_vocabulary(
    texts: list[str],
    words: WordCounts,
    settings: RouterSettings,
    encoder: TextEncoder | None,
    vectors: str | PathLike[str] | None,
) -> Vocabulary:
    """For a model that has its own word vectors."""
    if encoder is not None:
        return _from_encoder(texts, words, settings, encoder)
    known = {} if vectors is None else read_vectors(vectors, set(filter(words.is_shared, words.counts)))
    pieces = list(dict.fromkeys([*learn_pieces(words, settings.vocabulary), *known]))
    return Vocabulary(pieces, known, {}, np.eye(0))


def _from_encoder(
    texts: list[str], words: WordCounts, settings: RouterSettings, encoder: TextEncoder
) -> Vocabulary:
    pieces = _joint_pieces(words, encoder.tokenizer.pieces, settings.vocabulary)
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
    if not settings.prototypes:  # Which need the encoder's own cosines.
        sentences -= sentences.sum(0) / (len(texts) + 100)  # A few texts say little of the mean.
    axes = _main_axes(
        vectors.T @ vectors / len(vectors) + sentences.T @ sentences / len(sentences), settings.word_width
    )
    # What the encoder cannot read is learnt from scratch.
    return Vocabulary(
        pieces,
        dict(compress(zip(pieces, normalize(vectors @ axes), strict=True), legible)),
        dict(compress(zip(texts, normalize(sentences @ axes), strict=True), readable)),
        axes,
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
