"""Fitting the scores' temperature and the rejection threshold on dev."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import softmax

from kdc.errors import KdcError

DEFAULT_THRESHOLD = 0.5  # Even odds, for a model with no dev set, or one too small to do better with.
_LEAST_THRESHOLD = 0.4  # How far such a dev set may lower it.
_MOST_THRESHOLD = 0.8  # Dev rows that nearly copy training rows would otherwise shut out any new wording.
_BLOCK = 8192  # Rows whose scores are worked out at once.


class CalibrationData(NamedTuple):
    """An entry for each labelled row."""

    outside: np.ndarray  # Whether its label is out of scope.
    rank: np.ndarray  # Of its label, from 1. It is infinite for a label that is no domain.
    logits: np.ndarray  # Of its best domains, best first.
    in_scope: np.ndarray


def fit_temperature(data: CalibrationData) -> float:
    """The temperature at which the best score is most nearly the chance of being right."""
    known = np.isfinite(data.rank)
    logits, right = data.logits[known], data.rank[known] == 1
    blocks = np.array_split(logits, len(logits) // _BLOCK + 1)

    def loss(log_temperature: float) -> float:
        scores = (softmax(block.astype(float) / np.exp(log_temperature), 1) for block in blocks)
        best = np.concatenate([each[:, 0].clip(1e-6, 1 - 1e-6) for each in scores])
        # The second term keeps a small dev set from moving the temperature far.
        return -np.log(np.where(right, best, 1 - best)).sum() + 2 * log_temperature**2

    return float(np.exp(minimize_scalar(loss, bounds=(-2, 2)).x)) if len(logits) else 1.0


def fit_threshold(data: CalibrationData, cost: float, false_acceptance: float | None) -> float:
    """The value of `in_scope` that a request must pass."""
    if not 0 <= (share := cost if false_acceptance is None else false_acceptance) < 1:
        raise KdcError(f"A share must be at least 0 and below 1, not {share!r}")
    outside = np.sort(data.in_scope[data.outside])[::-1]
    if false_acceptance is not None:
        if not len(outside):
            raise KdcError("A false-acceptance rate needs dev rows that are labelled `oos`.")
        return float(outside[int(false_acceptance * len(outside))])
    right = np.sort(data.in_scope[(data.rank == 1) & (data.in_scope > 0)])
    lost = min(int(cost * (~data.outside).sum()), len(right) - 1)
    if lost < 1:
        return (
            float(np.clip(0.9 * right[0], _LEAST_THRESHOLD, DEFAULT_THRESHOLD))
            if len(right)
            else DEFAULT_THRESHOLD
        )
    # A new row falls below the k-th lowest of n with a chance of k / (n + 1).
    highest = min(right[lost - 1] * (1 - 1e-4), _MOST_THRESHOLD)
    # Where every out-of-scope row lies below that, there is no need to give up so much.
    return float(
        min(highest, (highest + max(outside[0], DEFAULT_THRESHOLD)) / 2) if len(outside) else highest
    )


def carry_threshold(threshold: float, before: CalibrationData, after: CalibrationData) -> float:
    """The threshold that rejects as many of the same rows after further training as this one did before."""
    old, new = (np.r_[0, np.sort(data.in_scope), 1] for data in (before, after))
    return float(np.interp(threshold, old, new))
