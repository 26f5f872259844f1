"""Comparing training rows with intents, and intents with each other, by their centroids."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

_GRAM, _CHARACTERS = 4, 300  # The length of an n-gram, and how much of a text is cut into them.
_LEAST_COHESION = 0.05  # The mean cosine within an intent, below which it is only noise.


class Centroids:
    """Those of each intent's examples.

    Args:
        vectors: A unit vector for each example, dense or sparse.
        labels: A sparse `[examples, intents]` matrix, with 1 where an example is of an intent.
    """

    def __init__(self, vectors: Any, labels: Any) -> None:
        self.vectors, self.sums, sizes = vectors, labels.T @ vectors, labels.sum(0)
        self.squares = (self.sums * self.sums).sum(1)
        within = np.where(sizes > 1, (self.squares - sizes) / (sizes * (sizes - 1)).clip(1), 1)
        self.scales = sizes * np.sqrt(within.clip(_LEAST_COHESION))

    def cosines(self, examples: slice, is_own: np.ndarray) -> np.ndarray:
        """Of these examples with every centroid. An example is left out of its own."""
        products = _dense(self.vectors[examples] @ self.sums.T)
        squares = self.squares - is_own * (2 * products - 1)
        return (products - is_own) / np.sqrt(squares.clip(1e-3))

    def similarities(self, intents: slice) -> np.ndarray:
        """The mean cosine between two intents' examples, over the geometric mean of that within each."""
        return _dense(self.sums[intents] @ self.sums.T) / np.outer(self.scales[intents], self.scales)


def spellings(texts: Sequence[str]) -> Any:
    """Sparse unit vectors of the texts' character n-grams, weighted by inverse document frequency."""
    numbers: dict[str, int] = {}
    columns = []
    for text in texts:
        padded = f" {text[:_CHARACTERS].casefold()} ".ljust(_GRAM)
        grams = dict.fromkeys(padded[at : at + _GRAM] for at in range(len(padded) - _GRAM + 1))
        columns.append(np.array([numbers.setdefault(gram, len(numbers)) for gram in grams], np.int32))
    indices, starts = np.concatenate(columns), np.cumsum([0, *map(len, columns)])
    weights = np.log((1 + len(texts)) / np.bincount(indices)).astype(np.float32)[indices]
    weights /= np.repeat(np.sqrt(np.add.reduceat(weights**2, starts[:-1])), np.diff(starts))
    return sparse.csr_array((weights, indices, starts))


def _dense(matrix: Any) -> np.ndarray:
    return matrix.toarray() if sparse.issparse(matrix) else matrix
