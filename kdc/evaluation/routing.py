"""How well requests were routed.

These are the keys of `kdc evaluate`, in percent unless another scale is given. A label that the model does
not know counts as a miss, and of several `labels` any is right.

- `overall`: all rows that were sent to their label or rightly rejected.
- `top1`, `top3`: in-scope rows whose label ranks first, or among the first three. Rejection is ignored.
- `mrr`: the mean of 1 / rank of the label among all domains, on in-scope rows.
- `accuracy`: in-scope rows that were sent to their label. A rejected row is a miss.
- `oos_recall`: out-of-scope rows that were rejected.
- `oos_auroc`, from 0 to 1: the chance that an in-scope row has a higher `in_scope` than an out-of-scope one.
- `ece`, from 0 to 1: the expected calibration error of `score` against top-1, on in-scope rows, in 15 bins of
  equal width.
- `recall5`, `ndcg5`, only where rows have `labels`: the share of a row's labels among its top five, and their
  nDCG.
- `rows`, `unknown_labels`: the number of rows, and of in-scope rows whose label the model does not know.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from kdc.answers import Route
from kdc.errors import KdcError
from kdc.records import Utterance

CALIBRATION_BINS = 15

# From a label's rank, as an array or a tensor, to what each metric averages. A miss has an infinite rank.
RANK_METRICS = {"top1": lambda rank: rank <= 1, "top3": lambda rank: rank <= 3, "mrr": lambda rank: 1 / rank}


@dataclass(frozen=True)
class Outcomes:
    """What became of each row, as arrays with an entry a row."""

    in_scope: np.ndarray  # By its label.
    rank: np.ndarray  # Of the label, from 1. 0 when it is unknown or out of scope.
    score: np.ndarray
    scope_score: np.ndarray  # What the threshold is applied to.
    rejected: np.ndarray
    right: np.ndarray  # Sent to its label, or rejected when out of scope.

    @classmethod
    def of(cls, rows: Sequence[Utterance], routes: Sequence[Route], ranks: Sequence[int]) -> Self:
        if not len(rows) == len(routes) == len(ranks):
            raise KdcError(f"Got {len(rows)} rows, {len(routes)} routes and {len(ranks)} ranks.")
        if unlabelled := sum(row.label is None for row in rows):
            raise KdcError(f"{unlabelled} of {len(rows)} rows have no label. Scoring needs one on each row.")
        return cls(
            in_scope=np.array([bool(row.domains) for row in rows], bool),
            rank=np.array(ranks, int),
            score=np.nan_to_num([route.score for route in routes]).clip(0, 1),
            scope_score=np.nan_to_num([route.in_scope for route in routes]),
            rejected=np.array([route.domain is None for route in routes], bool),
            right=np.array(list(map(_is_right, rows, routes)), bool),
        )

    def where(self, chosen: np.ndarray) -> Self:
        """The rows that a mask or an array of indices picks."""
        return type(self)(**{name: column[chosen] for name, column in vars(self).items()})


def _is_right(row: Utterance, route: Route) -> bool:
    return route.domain in (row.domains or [None])


def overall(rows: Iterable[Utterance], routes: Iterable[Route]) -> float:
    """The percent of all rows that were sent to their label or rightly rejected."""
    return percent([_is_right(row, route) for row, route in zip(rows, routes, strict=True)])


def routing_figures(
    rows: Sequence[Utterance], routes: Sequence[Route], ranks: Sequence[int]
) -> dict[str, float]:
    """Score routes against the rows' labels. A metric with no rows to be measured on is left out.

    `ranks[i]` is the rank of row i's best label among all domains, from 1. It is 0 when the row is out of
    scope, or when the model does not know the label, which counts as a miss.
    """
    outcomes = Outcomes.of(rows, routes, ranks)
    inside, outside = outcomes.where(outcomes.in_scope), outcomes.where(~outcomes.in_scope)
    metrics: dict[str, float] = {}
    if inside.rank.size:
        count, confidence, accuracy = calibration(inside)
        metrics |= ranking_metrics(inside)
        metrics["ece"] = float(np.average(abs(confidence - accuracy), weights=count))
    if inside.rank.size and any(row.labels for row in rows):
        metrics |= retrieval_metrics(rows, ([each.domain for each in route.ranked] for route in routes))
    if inside.rank.size and outside.rank.size:
        metrics["oos_auroc"] = auroc(inside.scope_score, outside.scope_score)
    if outside.rank.size:
        metrics["oos_recall"] = percent(outside.rejected)
    if rows:
        metrics["overall"] = overall(rows, routes)
    return metrics | {"rows": len(rows), "unknown_labels": int((inside.rank == 0).sum())}


def ranking_metrics(inside: Outcomes) -> dict[str, float]:
    """Top-1, top-3 and MRR, which ignore rejection, and accuracy, which does not."""
    rank = np.where(inside.rank > 0, inside.rank, np.inf)
    ranking = {name: percent(metric(rank)) for name, metric in RANK_METRICS.items()}
    return ranking | {"accuracy": percent(inside.right)}


def retrieval_metrics(rows: Iterable[Utterance], rankings: Iterable[Sequence[str]]) -> dict[str, float]:
    """The share of a row's labels that its top five hold, and their nDCG, over the rows that are in scope."""
    gains, recalls, ndcgs = 1 / np.log2(np.arange(2, 7)), [], []
    for row, ranking in zip(rows, rankings, strict=True):
        if right := row.domains:
            hits = [place for place, name in enumerate(ranking[:5]) if name in right]
            recalls.append(len(hits) / len(right))
            ndcgs.append(gains[hits].sum() / gains[: len(right)].sum())
    return {"recall5": percent(recalls), "ndcg5": percent(ndcgs)}


def calibration(inside: Outcomes) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows, mean score and top-1 share of each equal-width bin of scores that holds a row."""
    bins = np.minimum((inside.score * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    _, bins, count = np.unique(bins, return_inverse=True, return_counts=True)
    return count, np.bincount(bins, inside.score) / count, np.bincount(bins, inside.rank == 1) / count


def auroc(positive: np.ndarray, negative: np.ndarray) -> float:
    """The chance that a positive outscores a negative. A tie counts as a half."""
    negative = np.sort(negative)
    beaten = np.searchsorted(negative, positive, "left") + np.searchsorted(negative, positive, "right")
    return float(beaten.mean() / 2 / negative.size)


def percent(values: np.ndarray | Sequence[float]) -> float:
    """The mean, out of 100."""
    return 100 * float(np.mean(values))
