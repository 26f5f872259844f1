"""How well each text matches a query: BM25, in which a near synonym counts as part of an occurrence."""

from collections.abc import Mapping, Sequence
from itertools import chain

import numpy as np
from scipy import sparse

from kdc.trimming.cache import TextCache
from kdc.trimming.terms import HASHED, TERMS, Analyzer, Passages

_MAX_TERMS, _WITH_SYNONYMS = 24, 12  # The rarest terms of a query that count, and that are expanded.
_UNRELATED = 0.05  # A cosine above this is scaled to end at 1, and cubed.
_SATURATION = 0.1  # BM25's k1. It is small, so that a near synonym is nearly as good as the word.
# The share that a passage gets of a neighbour's occurrences, by their distance, and of a question before it.
_NEIGHBOURS = {-2: 0.15, -1: 0.05, 0: 1.0, 1: 0.08}
_QUESTION = 0.6
_TOPIC, _TOPIC_SHARE = 5, 0.1  # The passages on each side that show the topic, and the share of each.
_EXCHANGE_WEIGHT = 2.0  # Of the match with a passage and its neighbours. That with its topic has 1.

_passages = TextCache[Passages]()


def match(
    texts: Sequence[str], asks: np.ndarray, query: Mapping[int, float], analyzer: Analyzer
) -> np.ndarray:
    """The score of each text's best passage.

    `asks` says which texts end in a question, and `query` has the weight of each of its terms.
    """
    found = _passages.map(analyzer.passages, texts)
    starts = np.cumsum([0, *(len(each.sizes) for each in found)])
    present, holds = _occurrences(found)
    terms, weights = _rarest(query, present, holds)
    questions = np.zeros(holds.shape[0], np.float32)
    questions[starts[1:] - 1] = asks
    near, around = _neighbourhoods(questions)

    counts = holds @ _similarities(present, terms, analyzer)
    frequencies = _saturated(counts).sum(0)
    weights *= _idf(frequencies, len(questions))
    if analyzer.vectors:
        weights[terms < HASHED] *= analyzer.vectors.norms[terms[terms < HASHED]] ** 2
    weights /= np.linalg.norm(weights) ** 0.5 or 1  # So a long query does not outweigh all else.
    scores = _EXCHANGE_WEIGHT * _saturated(near @ counts) @ weights + _saturated(around @ counts) @ weights
    return np.maximum.reduceat(scores, starts[:-1])


def _occurrences(found: Sequence[Passages]) -> tuple[np.ndarray, sparse.csr_array]:
    """The terms that occur, in order, and a matrix that says which of them each passage holds."""
    terms = np.frombuffer(b"".join([each.terms for each in found]), np.int32)
    ends = np.cumsum([0, *chain.from_iterable(each.sizes for each in found)], dtype=np.int32)
    occurs, columns = np.zeros(TERMS, bool), np.empty(TERMS, np.int32)
    occurs[terms] = True
    present = np.flatnonzero(occurs)
    columns[present] = np.arange(len(present))
    ones = np.ones(len(terms), np.float32)
    return present, sparse.csr_array((ones, columns.take(terms), ends), shape=(len(ends) - 1, len(present)))


def _rarest(
    query: Mapping[int, float], present: np.ndarray, holds: sparse.csr_array
) -> tuple[np.ndarray, np.ndarray]:
    """The terms that count, rarest first, and their weights.

    An absent term can match only by its synonyms, so it ranks as if two passages held it, or last if minor.
    """
    terms = np.array(sorted(query), np.int64)
    weights = np.array([query[term] for term in terms.tolist()], np.float32)
    frequencies = np.zeros(len(terms))
    _, ours, theirs = np.intersect1d(terms, present, assume_unique=True, return_indices=True)
    frequencies[ours] = np.bincount(holds.indices)[theirs]
    may_match = (frequencies > 0) | ((weights == 1) & (terms < HASHED))
    worth = may_match * weights * _idf(np.where(frequencies, frequencies, 2), holds.shape[0])
    best = np.argsort(-worth, kind="stable")[:_MAX_TERMS]
    return terms[best], weights[best]


def _idf(frequencies: np.ndarray, passages: int) -> np.ndarray:
    return np.log((passages + 1) / (frequencies + 0.5)).clip(0.05)


def _similarities(present: np.ndarray, terms: np.ndarray, analyzer: Analyzer) -> np.ndarray:
    """How much of an occurrence of each of the query's terms each present term is."""
    similarities = np.zeros((len(present), len(terms)), np.float32)
    _, rows, columns = np.intersect1d(present, terms, assume_unique=True, return_indices=True)
    similarities[rows, columns] = 1
    if analyzer.vectors:
        pieces, expanded = present[present < HASHED], np.flatnonzero(terms < HASHED)[:_WITH_SYNONYMS]
        related = (analyzer.vectors.cosines(pieces, terms[expanded]) - _UNRELATED).clip(0) / (1 - _UNRELATED)
        similarities[: len(pieces), expanded] = related * related * related
    return similarities


def _neighbourhoods(questions: np.ndarray) -> tuple[sparse.sparray, sparse.sparray]:
    """Matrices that add to each passage's counts those of its exchange, and that pool those of its topic."""
    size = len(questions)

    def banded(shares: Mapping[int, float | np.ndarray]) -> sparse.sparray:
        bands = np.array([np.broadcast_to(share, size) for share in shares.values()], np.float32)
        return sparse.dia_array((bands, list(shares)), shape=(size, size)).tocsr()

    near = _NEIGHBOURS | {-1: np.where(questions, _QUESTION, _NEIGHBOURS[-1])}
    return banded(near), banded(dict.fromkeys(range(-_TOPIC, _TOPIC + 1), _TOPIC_SHARE))


def _saturated(counts: np.ndarray) -> np.ndarray:
    return counts * (1 + _SATURATION) / (counts + _SATURATION)
