"""Clustering requests into candidate intents."""

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from kdc.inspection.vectors import blocks, unit

_NEAR = 0.4  # The least cosine of neighbours.
_RANK, _SLACK = 3, 0.1  # A neighbour's cosine is also within the slack of the third nearest's.
_CUT = 0.2  # The mean cosine distance, after smoothing, up to which two clusters are merged.
_JOINING = 0.6  # The least cosine with a sampled request, for another to join its cluster.


def cluster(vectors: np.ndarray, sample: np.ndarray) -> np.ndarray:
    """Each vector's cluster, or 0 for none. Average linkage clusters the sample, which the others join."""
    sampled, clusters = vectors[sample], np.zeros(len(vectors), int)
    found = _link(_smooth(sampled)) if len(sample) > 1 else np.ones(len(sample), int)
    for rows in blocks(len(vectors), len(sample)):
        similarities = vectors[rows] @ sampled.T
        clusters[rows] = np.where(similarities.max(1) > _JOINING, found[similarities.argmax(1)], 0)
    clusters[sample] = found
    return clusters


def _smooth(vectors: np.ndarray) -> np.ndarray:
    """The mean of each one's neighbours, which keeps their intent and averages out their wording."""
    smoothed, rank = np.empty_like(vectors), min(_RANK + 1, len(vectors))
    for rows in blocks(len(vectors), len(vectors)):
        similarities = vectors[rows] @ vectors.T
        least = np.maximum(np.partition(similarities, -rank)[:, [-rank]] - _SLACK, _NEAR)
        smoothed[rows] = (similarities > least) @ vectors
    return unit(smoothed)


def _link(vectors: np.ndarray) -> np.ndarray:
    distances = (1 - squareform(vectors @ vectors.T, checks=False)).clip(0)
    return fcluster(linkage(distances, "average"), _CUT, "distance")
