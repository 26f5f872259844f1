"""What one pass over a router's training rows finds, in memory that does not grow with their texts."""

from array import array
from collections.abc import Sequence
from itertools import compress, islice
from typing import NamedTuple
from zlib import crc32

import numpy as np

from kdc.errors import KdcError
from kdc.records import OUT_OF_SCOPE, Utterance
from kdc.routing.dataset import dialogue_runs

MOST_TEXTS = 250_000


class Statistics(NamedTuple):
    """`texts` and `turns` map each to its source, and are samples where there are over `MOST_TEXTS`."""

    domains: list[str]  # Sorted.
    labels: np.ndarray  # Each row's place in `domains`, or -1 if it is out of scope.
    texts: dict[str, int]
    turns: dict[str, int]  # Of the histories, less those that are in `texts`.
    has_enabled: bool
    has_history: bool


def collect_statistics(rows: Sequence[Utterance]) -> Statistics:
    """A text's source is the first group that has it or, without groups, the first dialogue or row."""
    names: dict[str, int] = {}
    texts, turns = dict[str, int](), dict[str, int]()  # The first row that has each.
    labels, groups, has_enabled, stream = array("i"), array("q"), False, enumerate(rows)
    for _ in range(0, len(rows), MOST_TEXTS):
        for number, row in islice(stream, MOST_TEXTS):
            if not row.label:
                raise KdcError("Every training row needs a `label`.")
            labels.append(names.setdefault(row.label, len(names)))
            groups.append(-1 - crc32(row.group.encode()) if row.group else 0)
            texts.setdefault(row.text, number)
            for turn in row.history:
                turns.setdefault(turn, number)
            has_enabled |= bool(row.enabled)
        if len(rows) > MOST_TEXTS:
            texts, turns = _thinned(texts), _thinned(turns)

    sources = np.array(groups)
    sources *= (sources != sources[:1]).any()  # One group for all rows says nothing.
    if not sources.all():
        sources = np.where(sources, sources, dialogue_runs(rows) if turns else np.arange(len(rows)))
    domains = sorted(names.keys() - OUT_OF_SCOPE)
    places = {name: place for place, name in enumerate(domains)}
    renumbered = np.array([places.get(name, -1) for name in names], np.int32)
    earlier = {turn: int(sources[number]) for turn, number in turns.items() if turn not in texts}
    own = {text: int(sources[number]) for text, number in texts.items()}
    return Statistics(domains, renumbered[labels], own, earlier, has_enabled, bool(turns))


def _thinned(texts: dict[str, int]) -> dict[str, int]:
    """Those with the least checksums: a sample that ignores how often and how early a text came."""
    if len(texts) <= MOST_TEXTS:
        return texts
    sums = np.fromiter(map(crc32, map(str.encode, texts)), np.uint32)
    return dict(compress(texts.items(), sums < np.partition(sums, MOST_TEXTS)[MOST_TEXTS]))
