"""The messages that a prompt keeps, as they are chosen."""

from collections.abc import Iterable, Sequence

from kdc.prompts import Entry
from kdc.trimming.groups import Groups

_LATEST_SHARE = 0.25  # Of the free tokens, for the latest messages whatever their scores.


class Choice:
    """It starts with what must stay, and grows by whole groups."""

    def __init__(self, entries: Sequence[Entry], costs: Sequence[int], pin: list[int], recent: int) -> None:
        self._groups = groups = Groups(entries)
        self._costs = {group: sum(map(costs.__getitem__, each)) for group, each in groups.members.items()}
        turns = groups.turns[-recent - 1 :]
        reserved = range(turns[0], turns[-1]) if turns else ()
        self._kept = groups.needed_by([*groups.required, *pin, *reserved])
        self.cost = sum(map(self._costs.__getitem__, self._kept))

    def indices(self) -> list[int]:
        return self._groups.members_of(self._kept)

    def add(self, indices: Iterable[int], limit: float) -> bool:
        """Keep these messages, if the cost then stays within the limit."""
        added = self._groups.needed_by(indices) - self._kept
        cost = self.cost + sum(map(self._costs.__getitem__, added))
        if cost <= limit:
            self._kept |= added
            self.cost = cost
        return cost <= limit

    def fill(self, ranking: list[int], limit: int) -> None:
        """Add the best messages, then the latest, and then any of the best that still fit."""
        ranking = list(filter(self._groups.may_keep, ranking))
        enough = limit - _LATEST_SHARE * (limit - self.cost)
        for index in ranking:
            if self.cost >= enough:
                break
            self.add([index], limit)
        for index in sorted(ranking, reverse=True):
            if not self.add([index], limit):
                break
        for index in ranking:
            if self._costs[self._groups.group_of[index]] <= limit - self.cost:  # Few do, by now.
                self.add([index], limit)
