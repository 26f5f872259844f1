"""Choosing the requests whose labels would teach a router most."""

import heapq

import numpy as np

_NEAR = 0.4  # The cosine beyond which one request's label says something of another.


def representatives(vectors: np.ndarray, weights: np.ndarray, count: int) -> list[int]:
    """Greedy facility location: each choice comes nearest to the most weight that is not yet covered."""
    covered, chosen = np.full(len(vectors), _NEAR, np.float32), list[int]()

    def entry(index: int) -> tuple[float, int]:
        return -float(weights @ (similarities[index] - covered).clip(0)), index

    similarities = vectors @ vectors.T
    waiting = sorted(map(entry, range(len(vectors))))
    while waiting and len(chosen) < count:
        # Gains only fall, so one that is still the largest when renewed is the best.
        renewed = entry(heapq.heappop(waiting)[1])
        if waiting and renewed > waiting[0]:
            heapq.heappush(waiting, renewed)
        else:
            chosen.append(renewed[1])
            covered = np.maximum(covered, similarities[renewed[1]])
    return chosen
