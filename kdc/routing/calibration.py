"""Fitting the scores' temperature and the rejection threshold on dev."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import expit, softmax

from kdc.errors import KdcError

DEFAULT_THRESHOLD = 0.5  # Even odds, where nothing shows a better one.
_LEAST_THRESHOLD = 0.4  # How far a dev set that is too small to count on may lower the default.
MOST_THRESHOLD = 0.8  # Dev rows that nearly copy training rows would otherwise shut out any new wording.
_STAYING = 10.0  # Rows that moving the threshold by 1 would have to gain.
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


def best_threshold(data: CalibrationData, current: float, least_outside: float = 0.0) -> float:
    """The threshold that handles the most rows rightly, and no fewer than the current one.

    Each row counts over a range of thresholds, which is wider for fewer rows, so that none decides alone.
    Rows that are out of scope are weighted up to at least the share `least_outside`.
    """
    right, outside = data.in_scope[data.rank == 1], data.in_scope[data.outside]
    weight = max(1.0, least_outside / (1 - least_outside) * (~data.outside).sum() / len(outside))
    width, thresholds = 0.07 * len(data.in_scope) ** -0.2, np.r_[current, np.linspace(0, 1, 401)]

    def handled(step: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        return np.array([step(right - t).sum() + weight * (1 - step(outside - t)).sum() for t in thresholds])

    exact, smooth = handled(lambda above: above > 0), handled(lambda above: expit(above / width))
    smooth -= _STAYING * (thresholds - current) ** 2
    return float(thresholds[np.where(exact >= exact[0], smooth, -np.inf).argmax()])


def fit_threshold(
    data: CalibrationData,
    cost: float,
    false_acceptance: float | None,
    default: float = DEFAULT_THRESHOLD,
    most: float = MOST_THRESHOLD,
) -> float:
    """The threshold that gives up a share of in-scope accuracy, or accepts a share of the other rows."""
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
        return float(np.clip(0.9 * right.min(initial=1), _LEAST_THRESHOLD, default))
    # A new row falls below the k-th lowest of n with a chance of k / (n + 1).
    highest = min(right[lost - 1] * (1 - 1e-4), most)
    # Where every out-of-scope row lies below that, there is no need to give up so much.
    return float(min(highest, (highest + max(outside[0], default)) / 2) if len(outside) else highest)


def carry_threshold(threshold: float, before: CalibrationData, after: CalibrationData) -> float:
    """The threshold that rejects as many of the same rows after further training as this one did before."""
    old, new = (np.r_[0, np.sort(data.in_scope), 1] for data in (before, after))
    return float(np.interp(threshold, old, new))
