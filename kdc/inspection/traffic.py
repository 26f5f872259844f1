"""Reviewing requests without labels: which intents are missing, and what to label first."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from kdc.answers import Scored
from kdc.errors import KdcError
from kdc.inspection.groups import cluster
from kdc.inspection.labels import Overlap, Suspect, check_labels
from kdc.inspection.selection import representatives
from kdc.inspection.vectors import Encoded, encode, encode_examples, require_vectors
from kdc.readers import Source, iter_utterances
from kdc.records import Utterance

SAMPLE = 5_000  # The most requests that are all compared with each other.
LEAST_SIZE = 3  # Of a group.
_MARGIN, _SURE = 0.1, 0.7  # An accepted request is doubtful so near the threshold, or below this score.
_TYPICAL, _SUGGESTED = 5, 3


@dataclass(frozen=True, slots=True)
class Request:
    """A distinct request of the traffic."""

    text: str
    row: int  # Where it first occurs, counting from 0.
    count: int
    rejected: bool
    in_scope: float
    nearest: str  # The domain that suits its text best.
    enabled: tuple[str, ...]
    history: tuple[str, ...]
    group: str | None
    ranked: tuple[Scored, ...] = ()  # Only for the requests to label.


@dataclass(frozen=True, slots=True)
class Group:
    """Rejected and doubtful requests that are alike: a candidate intent."""

    size: int  # With repeats.
    rejected: int
    nearest: str  # The domain that is nearest to the most of them.
    typical: tuple[str, ...]
    requests: tuple[Request, ...]  # The most typical first.


@dataclass(frozen=True, slots=True)
class Review:
    """What some traffic shows of a router. The field names are the command line's JSON keys."""

    requests: int
    rejected: int
    doubtful: int  # Accepted, but barely or with a low score.
    groups: tuple[Group, ...]  # The largest first.
    to_label: tuple[Request, ...]  # The most useful first.
    suspects: tuple[Suspect, ...] | None  # None without training data.
    overlaps: tuple[Overlap, ...] | None


def review(router: Any, traffic: Source, train: Source | None = None, *, to_label: int = 100) -> Review:
    """Find the intents that a router lacks, the requests worth labelling, and faults in its training data.

    Args:
        router: A `DomainClassifier`.
        traffic: Requests, as a file or as rows. Their labels are ignored, and blank ones are skipped.
        train: Its training data or tools: a file, rows, or what `kdc.read_examples` gives.
        to_label: How many requests to propose for labelling.
    """
    require_vectors(router)
    if to_label < 0:
        raise KdcError(f"`to_label` must be at least 0, not {to_label!r}")
    rows, places, counts = _distinct(iter_utterances(traffic))
    suspects, overlaps = (None, None) if train is None else check_labels(*encode_examples(router, train))

    found = encode(router, rows, "Reading the requests", split=True)
    domains, threshold = router.domains, np.float32(router.threshold)
    rejected = found.in_scope <= threshold
    unsure = np.flatnonzero((found.in_scope <= threshold + _MARGIN) | (found.scores < _SURE))
    found = Encoded(*(column[unsure] for column in found))
    requests = [
        Request(
            row.text,
            places[n],
            int(counts[n]),
            bool(rejected[n]),
            float(in_scope),
            domains[nearest],
            row.enabled,
            row.history,
            row.group,
        )
        for n, row, in_scope, nearest in zip(
            unsure, (rows[n] for n in unsure), found.in_scope, found.nearest, strict=True
        )
    ]
    weights = counts[unsure]
    sample = _sample(weights)
    chosen = sample[representatives(found.vectors[sample], weights[sample], to_label)]
    return Review(
        requests=int(counts.sum()),
        rejected=int(counts[rejected].sum()),
        doubtful=int(weights.sum() - counts[rejected].sum()),
        groups=_groups(requests, found.vectors, cluster(found.vectors, sample)),
        to_label=_with_ranks(router, [requests[index] for index in chosen]),
        suspects=suspects,
        overlaps=overlaps,
    )


def _distinct(traffic: Iterable[Utterance]) -> tuple[list[Utterance], list[int], np.ndarray]:
    """Each distinct request without its label, where it first occurs, and how often."""
    first: dict[Utterance, tuple[int, str | None]] = {}
    counts = Counter[Utterance]()
    for place, row in enumerate(traffic):
        if row.text:
            key = Utterance(row.text, None, row.enabled, row.history)
            first.setdefault(key, (place, row.group))
            counts[key] += 1
    if not counts:
        raise KdcError("There are no requests to review; give a file with the texts that users sent.")
    rows = [replace(row, group=group) if group else row for row, (_, group) in first.items()]
    return rows, [place for place, _ in first.values()], np.array(list(counts.values()))


def _sample(counts: np.ndarray) -> np.ndarray:
    """Frequent requests are likelier to be in it."""
    if len(counts) <= SAMPLE:
        return np.arange(len(counts))
    return np.random.default_rng(0).choice(len(counts), SAMPLE, replace=False, p=counts / counts.sum())


def _groups(requests: Sequence[Request], vectors: np.ndarray, clusters: np.ndarray) -> tuple[Group, ...]:
    groups = []
    for number in np.unique(clusters[clusters > 0]):
        members = np.flatnonzero(clusters == number)
        own = vectors[members]
        group = _group([requests[index] for index in members[np.argsort(-own @ own.sum(0), kind="stable")]])
        groups += [group] if group.size >= LEAST_SIZE else []
    return tuple(sorted(groups, key=lambda group: -group.size))


def _group(requests: Sequence[Request]) -> Group:
    nearest = Counter[str]()
    for request in requests:
        nearest[request.nearest] += request.count
    rejected = sum(request.count for request in requests if request.rejected)
    typical = tuple(dict.fromkeys(request.text for request in requests))[:_TYPICAL]
    return Group(nearest.total(), rejected, nearest.most_common(1)[0][0], typical, tuple(requests))


def _with_ranks(router: Any, requests: Sequence[Request]) -> tuple[Request, ...]:
    rows = (Utterance(each.text, None, each.enabled, each.history) for each in requests)
    routes = router.route_all(rows, top=_SUGGESTED)
    return tuple(replace(each, ranked=route.ranked) for each, route in zip(requests, routes, strict=True))
