"""What one pass over a router's training rows finds, in memory that does not grow with their texts."""

from array import array
from collections.abc import Sequence
from itertools import compress, islice
from typing import NamedTuple
from zlib import crc32

import numpy as np

from kdc.errors import KdcError
from kdc.records import OUT_OF_SCOPE, Utterance

MOST_TEXTS = 250_000


class Census(NamedTuple):
    """Of more than `MOST_TEXTS` rows, `texts` and `turns` are each a sample of about that many."""

    domains: list[str]  # Sorted.
    labels: np.ndarray  # Each row's place in `domains`, or -1 if it is out of scope.
    texts: set[str]
    turns: set[str]  # Of the histories.
    has_enabled: bool


def take_census(rows: Sequence[Utterance]) -> Census:
    names: dict[str, int] = {}
    texts, turns = set[str](), set[str]()
    labels, has_enabled, stream = array("i"), False, iter(rows)
    for _ in range(0, len(rows), MOST_TEXTS):
        for row in islice(stream, MOST_TEXTS):
            if not row.label:
                raise KdcError("Every training row needs a `label`.")
            labels.append(names.setdefault(row.label, len(names)))
            texts.add(row.text)
            turns.update(row.history)
            has_enabled |= bool(row.enabled)
        if len(rows) > MOST_TEXTS:
            texts, turns = _thinned(texts), _thinned(turns)
    domains = sorted(names.keys() - OUT_OF_SCOPE)
    places = {name: place for place, name in enumerate(domains)}
    renumbered = np.array([places.get(name, -1) for name in names], np.int32)
    return Census(domains, renumbered[labels], texts, turns, has_enabled)


def _thinned(texts: set[str]) -> set[str]:
    """Those with the least checksums: a sample that ignores how often and how early a text came."""
    if len(texts) <= MOST_TEXTS:
        return texts
    sums = np.fromiter(map(crc32, map(str.encode, texts)), np.uint32)
    return set(compress(texts, sums < np.partition(sums, MOST_TEXTS)[MOST_TEXTS]))
