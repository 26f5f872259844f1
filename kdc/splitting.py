"""Holding out a dev set."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterable
from hashlib import blake2b
from itertools import starmap
from typing import NamedTuple, TypeVar

from kdc.errors import KdcError
from kdc.records import Conversation, Utterance

Record = TypeVar("Record", Utterance, Conversation)


def split(rows: Iterable[Record], dev_share: float = 0.1, seed: int = 0) -> tuple[list[Record], list[Record]]:
    """Return `(train, dev)`, shuffled. Neither depends on the order of `rows`.

    Each label gives about `dev_share` of its rows and keeps at least one, and a `group` stays whole.
    Dev is empty only if nothing can be spared or `dev_share` is 0.
    """
    rows = list(rows)
    train, dev = split_numbers(rows, dev_share, seed)
    return [rows[number] for number in train], [rows[number] for number in dev]


def split_numbers(
    rows: Iterable[Record], dev_share: float = 0.1, seed: int = 0
) -> tuple[list[int], list[int]]:
    """The row numbers of `split`, found without holding the rows."""
    if not 0 <= dev_share < 1:
        raise KdcError(f"dev_share must be at least 0 and below 1, not {dev_share!r}")
    units = _units(rows)
    random.Random(seed).shuffle(units)
    held = _hold_out([Counter(key.label for key in unit) for unit in units], dev_share)
    train = [key.number for index, unit in enumerate(units) if index not in held for key in unit]
    return train, [key.number for index in sorted(held) for key in units[index]]


class _Key(NamedTuple):
    digest: bytes
    label: str
    group: str | None
    number: int


def _key(number: int, row: Utterance | Conversation) -> _Key:
    if not isinstance(row, Utterance | Conversation):
        raise KdcError(f"split takes records, not {type(row).__name__}; see kdc.read_utterances")
    digest = blake2b(repr(row).encode(), digest_size=12).digest()
    return _Key(digest, getattr(row, "label", None) or "", getattr(row, "group", None), number)


def _units(rows: Iterable[Record]) -> list[list[_Key]]:
    """What goes to one side whole, in an order that its content alone decides."""
    units: dict[str | int, list[_Key]] = defaultdict(list)
    for key in sorted(starmap(_key, enumerate(rows))):
        units[key.group or key.number].append(key)
    return list(units.values())


def _hold_out(units: list[Counter[str]], share: float) -> set[int]:
    """Take each unit that brings the labels nearer to their quotas."""
    left = Counter(label for unit in units for label in unit.elements())
    wanted, owed = {}, 0.0
    for label, count in left.items():  # Rounding is carried over, so rare labels still fill dev together.
        owed += count * share
        wanted[label] = min(round(owed), count - 1)
        owed = min(owed - wanted[label], 0.5)

    def can_spare(unit: Counter[str]) -> bool:
        return all(count < left[label] for label, count in unit.items())

    held = set()
    for index, unit in enumerate(units):
        gain = sum(abs(wanted[label]) - abs(wanted[label] - count) for label, count in unit.items())
        if gain > 0 and can_spare(unit):
            held.add(index)
            for label, count in unit.items():
                wanted[label] -= count
                left[label] -= count
    if held or not share:
        return held
    spare = [index for index, unit in enumerate(units) if can_spare(unit)]
    return {min(spare, key=lambda index: units[index].total())} if spare else set()
