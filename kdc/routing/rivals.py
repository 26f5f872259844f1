"""What the training data says of domains: which are rivals, and which are enabled together."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import svds

# Two groups merge while their means lie less than this many times as far apart (squared) as chance puts them.
_CHANCE = 1.5
_FEW = 5  # With fewer texts a side, chance explains anything, so only groups that coincide merge.


def find_rivals(vectors: np.ndarray, labels: np.ndarray, domains: int) -> np.ndarray:
    """Number the domains so that those which their texts' vectors cannot tell apart share a number."""
    members = sparse.csr_array(
        (np.ones(len(labels), np.float32), (labels, np.arange(len(labels)))), (domains, len(labels))
    )
    counts = np.maximum(members.sum(1), 1)
    means = members @ vectors / counts[:, None]
    scatter = np.maximum(members @ np.square(vectors).sum(1) - counts * np.square(means).sum(1), 0)
    groups, alive = np.arange(domains), members.sum(1) > 0
    usual = scatter.sum() / max((counts - 1).sum(), 1)

    while True:  # Each round merges the groups that are each other's nearest.
        live = np.flatnonzero(alive)
        spread = (scatter[live] + 2 * usual) / (counts[live] + 1)
        error = spread / counts[live]
        norms = np.square(means[live]).sum(1)
        apart = norms[:, None] + norms - 2 * means[live] @ means[live].T
        chance = error[:, None] + error
        testable = 1 / counts[live, None] + 1 / counts[live] <= 2 / _FEW
        apart = np.where(apart <= np.where(testable, _CHANCE, 0.1) * chance + 1e-6, apart, np.inf)
        np.fill_diagonal(apart, np.inf)
        nearest, own = apart.argmin(1), np.arange(len(live))
        paired = (nearest[nearest] == own) & (own < nearest) & np.isfinite(apart[own, nearest])
        if not paired.any():
            return groups
        for kept, gone in zip(live[paired], live[nearest[paired]], strict=True):
            total = counts[kept] + counts[gone]
            scatter[kept] += (
                scatter[gone]
                + counts[kept] * counts[gone] / total * np.square(means[kept] - means[gone]).sum()
            )
            means[kept] = (counts[kept] * means[kept] + counts[gone] * means[gone]) / total
            counts[kept], alive[gone], groups[groups == gone] = total, False, kept


def taste_factors(enabled_sets: Sequence[Sequence[int]], domains: int, rank: int) -> np.ndarray:
    """`[domains, rank]` vectors whose products say how often two domains are enabled together."""
    factors = np.zeros((domains, rank), np.float32)
    rows = np.repeat(np.arange(len(enabled_sets)), [len(enabled) for enabled in enabled_sets])
    columns = np.fromiter((domain for enabled in enabled_sets for domain in enabled), int)
    found = min(rank, domains - 1, len(enabled_sets) - 1)
    if found < 1 or not len(rows):
        return factors
    users = np.bincount(columns, minlength=domains)
    weights = (users + 0.1 * users.mean()) ** -0.5
    matrix = sparse.csr_array((weights[columns], (rows, columns)), (len(enabled_sets), domains))
    vectors = (
        svds(matrix, found, v0=np.random.default_rng(0).random(min(matrix.shape)))[2].T * weights[:, None]
    )
    factors[:, :found] = vectors / np.sqrt(np.average(np.square(vectors).sum(1), weights=users))
    return factors
