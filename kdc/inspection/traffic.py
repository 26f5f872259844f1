"""Reviewing requests without labels: which intents are missing, and what to label first."""

import logging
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
from kdc.inspection.vectors import encode, encode_examples, require_vectors
from kdc.readers import Source, iter_utterances
from kdc.records import Utterance

log = logging.getLogger(__name__)

MAX_SPLIT = 30_000  # Of more requests, no clauses are read on their own, which nearly doubles the time.
SAMPLE = 5_000  # The most requests that are all compared with each other.
LEAST_SIZE = 3  # Of a group.
_MARGIN, _SURE = 0.1, 0.7  # An accepted request is doubtful so near the threshold, or below this score.
_TYPICAL, _SUGGESTED = 5, 3


@dataclass(frozen=True, slots=True)
class Request:
    """A request of the traffic. Those with the same text, enabled set and history are listed once.

    Attributes:
        row: Where it first occurs, counting from 0.
        nearest: The domain that suits its text best.
        ranked: The router's three best guesses, only for the requests to label.
    """

    text: str
    row: int
    count: int
    rejected: bool
    in_scope: float
    nearest: str
    enabled: tuple[str, ...]
    history: tuple[str, ...]
    group: str | None
    ranked: tuple[Scored, ...] = ()


@dataclass(frozen=True, slots=True)
class Group:
    """Three or more rejected or doubtful requests that are alike: a candidate intent.

    Each request's vector is replaced by the mean of its near neighbours, and those are clustered by average
    linkage.

    Attributes:
        size: With repeats.
        nearest: The domain that is nearest to the most of them.
        typical: Five of their texts.
        requests: The most typical first.
    """

    size: int
    rejected: int
    nearest: str
    typical: tuple[str, ...]
    requests: tuple[Request, ...]


@dataclass(frozen=True, slots=True)
class Review:
    """What some traffic shows of a router. The field names are the command line's JSON keys.

    Attributes:
        doubtful: Accepted requests whose `in_scope` is within 0.1 of the threshold, or whose score is under
            0.7.
        groups: The largest first.
        to_label: The most useful first. Each is the rejected or doubtful request that is near to the most
            others which no earlier one is near to.
        suspects: The most suspect first, or None without training data.
        overlaps: The most alike first, or None without training data.
    """

    requests: int
    rejected: int
    doubtful: int
    groups: tuple[Group, ...]
    to_label: tuple[Request, ...]
    suspects: tuple[Suspect, ...] | None
    overlaps: tuple[Overlap, ...] | None


def review(router: Any, traffic: Source, train: Source | None = None, *, to_label: int = 100) -> Review:
    """Find the intents that a router lacks, the requests worth labelling, and faults in its training data.

    Of over 5,000 distinct rejected and doubtful requests, a sample is clustered and picked from. The others
    join the group of a near request in the sample, so a very rare intent can be missed. Over 30,000 distinct
    requests are each read whole, and not also clause by clause, so a few more count as rejected than `route`
    rejects.

    Args:
        router: A `DomainClassifier`.
        traffic: Requests, as a file or as rows. Their labels are ignored, and blank ones are skipped.
        train: Its training data or tools: a file, rows, or what `kdc.read_examples` gives.
        to_label: How many requests to propose for labelling.
    """
    require_vectors(router)
    if to_label < 0:
        raise KdcError(f"`to_label` must be at least 0, not {to_label!r}")
    firsts, counts = _distinct(iter_utterances(traffic))
    suspects, overlaps = (None, None) if train is None else check_labels(*encode_examples(router, train))
    requests, vectors = _unsure(router, firsts, counts)
    weights = np.array([request.count for request in requests])
    sample, rejected = _sample(weights), sum(request.count for request in requests if request.rejected)
    chosen = sample[representatives(vectors[sample], weights[sample], to_label)]
    return Review(
        requests=sum(counts),
        rejected=rejected,
        doubtful=int(weights.sum()) - rejected,
        groups=_groups(requests, vectors, cluster(vectors, sample)),
        to_label=_with_ranks(router, [requests[index] for index in chosen]),
        suspects=suspects,
        overlaps=overlaps,
    )


def _distinct(traffic: Iterable[Utterance]) -> tuple[list[tuple[int, Utterance]], list[int]]:
    """The first row of each distinct request with its number, and how often it occurs."""
    firsts, counts = [], Counter[tuple[Any, ...]]()
    for number, row in enumerate(traffic):
        if row.text:
            counts[key := (row.text, row.enabled, row.history)] += 1
            if counts[key] == 1:
                firsts.append((number, row))
    if not firsts:
        raise KdcError("There are no requests to review; give a file with the texts that users sent.")
    return firsts, list(counts.values())


def _unsure(
    router: Any, firsts: Sequence[tuple[int, Utterance]], counts: Sequence[int]
) -> tuple[list[Request], np.ndarray]:
    """The requests that are rejected or doubtful, and their vectors."""
    if not (split := len(firsts) <= MAX_SPLIT):
        log.info(f"With over {MAX_SPLIT:,} distinct requests, each is read whole, and not also by clause.")
    found = encode(router, [row for _, row in firsts], "Reading the requests", split)
    domains, threshold, requests = router.domains, router.threshold, []
    unsure = np.flatnonzero((found.in_scope <= threshold + _MARGIN) | (found.scores < _SURE))
    for index in unsure.tolist():
        (number, row), in_scope = firsts[index], float(found.in_scope[index])
        outcome = in_scope <= threshold, in_scope, domains[found.nearest[index]]
        requests.append(
            Request(row.text, number, counts[index], *outcome, row.enabled, row.history, row.group)
        )
    return requests, found.vectors[unsure]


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
