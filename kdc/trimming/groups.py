"""Which messages stay or go together, so that any choice of groups is a request that its API accepts.

A turn is a user's message and all up to the next. A step is an assistant's output, which may be several
items, and the results of its calls. The user's message and the turn's last step are one group, so that
roles still alternate. Each other step is a group that needs that one.
"""

from collections.abc import Iterable, Sequence

from kdc.prompts import Entry
from kdc.prompts.pairing import pair


class Groups:
    """A group goes by the index of its first message."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        spoken = [index for index, entry in enumerate(entries) if entry.role != "system"]
        users = [index for index in spoken if entries[index].role == "user"]
        self.turns = [index for index in users if not entries[index].result_ids]  # Where each one starts.
        pairs = pair(entries)
        # The messages that always stay. The provider holds the call of a result that has none here.
        self.required = [*spoken[-1:], *users[-1:], *pairs.without_call, *_instructions(entries, spoken)]

        ends = dict(pairs.answered)  # Each call's last result.
        current = self.turns[-1] if self.turns else 0
        ends |= {call: spoken[-1] for call in pairs.without_result if call > current}  # It still runs.
        self.group_of, self._needs = list(range(len(entries))), list(range(len(entries)))
        self.members = {index: [index] for index, entry in enumerate(entries) if entry.role == "system"}
        starts, turn, steps = set(self.turns), None, _steps(entries, spoken, ends)
        for step, following in zip(steps, [*steps[1:], None], strict=False):
            turn = step[0] if step[0] in starts else turn
            closes = following is None or following[0] in starts or not starts.isdisjoint(step)
            group = turn if closes and turn is not None else step[0]
            self.members.setdefault(group, []).extend(step)
            for index in step:
                self.group_of[index], self._needs[index] = group, group if turn is None else turn

    def needed_by(self, indices: Iterable[int]) -> set[int]:
        """The groups that must stay if these messages do."""
        return {group for index in indices for group in (self.group_of[index], self._needs[index])}

    def members_of(self, groups: Iterable[int]) -> list[int]:
        return sorted(index for group in groups for index in self.members[group])

    def may_keep(self, index: int) -> bool:
        """A request starts with a user's turn, so a greeting before the first is not chosen."""
        return not self.turns or index >= self.turns[0]


def _steps(entries: Sequence[Entry], spoken: list[int], ends: dict[int, int]) -> list[list[int]]:
    """Each user's message, and each step. All that lies between a call and its last result is one step."""
    steps: list[list[int]] = []
    end, before = -1, None
    for index in spoken:
        entry = entries[index]
        follows = entry.role == "tool" or entry.role == before == "assistant"
        if not steps or not (follows or index <= end):
            steps.append([])
        steps[-1].append(index)
        end, before = max(end, ends.get(index, end)), entry.role
    return steps


def _instructions(entries: Sequence[Entry], spoken: list[int]) -> list[int]:
    """System messages, and those that hold a provider's state, such as a compaction.

    Anthropic takes a system message only between a user's message and the reply. So if all stand there, the
    messages on both sides stay too.
    """
    found = [
        index
        for index, entry in enumerate(entries)
        if entry.role == "system" or (entry.attached and any(part.kind == "state" for part in entry.attached))
    ]
    sides = []
    for before, after in zip([-1, *spoken], [*spoken, len(entries)], strict=True):
        if after > before + 1:
            is_answered = after == len(entries) or entries[after].role == "assistant"
            if before < 0 or entries[before].role == "assistant" or not is_answered:
                return found
            sides += [before, min(after, len(entries) - 1)]
    return found + sides
