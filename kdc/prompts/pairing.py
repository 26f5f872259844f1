"""Which call each tool result answers."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from kdc.prompts.entries import Entry


class Pairs(NamedTuple):
    """All are indices of entries."""

    answered: list[tuple[int, int]]  # A call and its result.
    without_call: list[int]
    without_result: list[int]


def pair(entries: Sequence[Entry]) -> Pairs:
    """Ids may recur, so a result answers the latest call with its id, or without one the latest of all."""
    latest: dict[Any, int] = {}
    waiting: dict[int, int] = {}
    answered, without_call = [], []
    for index, entry in enumerate(entries):
        if entry.calls:
            latest.update(dict.fromkeys((None, *entry.call_ids), index))
            waiting[index] = len(entry.call_ids)
        for key in entry.result_ids:
            if key in latest:
                answered.append((latest[key], index))
                waiting[latest[key]] -= 1
            else:
                without_call.append(index)
    return Pairs(answered, without_call, [index for index, count in waiting.items() if count > 0])
