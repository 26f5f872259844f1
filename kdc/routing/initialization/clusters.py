"""What the training data says of domains: which are duplicates, and which are enabled together."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import svds

# Two groups merge while their means lie less than this many times as far apart (squared) as chance puts them.
_CHANCE = 1.5
_FEW = 5  # With fewer texts a side, chance explains anything, so only groups that coincide merge.
_BLOCK = 2**21  # Numbers that are worked on at once, so that memory does not grow with domains².


def find_clusters(vectors: np.ndarray, labels: np.ndarray, domains: int) -> np.ndarray:
    """Number the domains so that those which their texts' vectors cannot tell apart share a number."""
    members = sparse.csr_array(
        (np.ones(len(labels), np.float32), (labels, np.arange(len(labels)))), (domains, len(labels))
    )
    counts = np.maximum(members.sum(1), 1)
    means = members @ vectors / counts[:, None]
    parts = np.array_split(vectors, vectors.size // _BLOCK + 1)
    squares = np.concatenate([np.square(part).sum(1) for part in parts])
    scatter = np.maximum(members @ squares - counts * np.square(means).sum(1), 0)
    groups, alive = np.arange(domains), members.sum(1) > 0
    usual = scatter.sum() / max((counts - 1).sum(), 1)

    # Each round merges the groups that are each other's nearest. Two groups that had none in reach
    # have not moved, so a later pair has a side that is still `active`.
    active = alive.copy()
    while True:
        live, own, nearest = np.flatnonzero(alive), np.arange(alive.sum()), np.full(alive.sum(), -1)
        error = (scatter[live] + 2 * usual) / (counts[live] + 1) / counts[live]
        look = partial(_nearest, means[live], error, counts[live])
        asked = own[active[live]]
        nearest[asked] = look(asked)
        asked = np.setdiff1d(nearest[nearest >= 0], asked)
        nearest[asked] = look(asked)
        active[live] = nearest >= 0
        paired = (own < nearest) & (nearest[nearest] == own)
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


def _nearest(means: np.ndarray, error: np.ndarray, counts: np.ndarray, asked: np.ndarray) -> np.ndarray:
    """For each group that is asked about, the nearest that it could merge with, or -1."""
    norms, found = np.square(means).sum(1), []
    for block in np.array_split(asked, len(asked) * len(means) // _BLOCK + 1):
        apart = norms[block, None] + norms - 2 * means[block] @ means.T
        testable = 1 / counts[block, None] + 1 / counts <= 2 / _FEW
        reach = np.where(testable, np.float32(_CHANCE), np.float32(0.1)) * (error[block, None] + error) + 1e-6
        apart[apart > reach] = np.inf
        apart[np.arange(len(block)), block] = np.inf
        found.append(np.where(apart.min(1) < np.inf, apart.argmin(1), -1))
    return np.concatenate(found)


def domain_factors(enabled_sets: Sequence[Sequence[int]], domains: int, rank: int) -> np.ndarray:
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
