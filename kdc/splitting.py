"""Choosing rows: a dev set, or a sample."""

import random
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from hashlib import blake2b
from itertools import accumulate, pairwise
from typing import TypeVar

import numpy as np

from kdc.errors import KdcError
from kdc.records import Conversation, Message, Utterance
from kdc.spool import Spool

# Rows of a dev or test set. They measure an accuracy to about 0.2 points, and more cost time and memory.
MOST_HELD_OUT = 50_000

Item = TypeVar("Item")
Record = TypeVar("Record", Utterance, Conversation)


def sample(items: Sequence[Item], most: int, seed: int) -> list[Item]:
    """Up to `most` of the items, shuffled."""
    return random.Random(seed).sample(items, min(most, len(items)))


def split(rows: Iterable[Record], dev_share: float = 0.1, seed: int = 0) -> tuple[list[Record], list[Record]]:
    """Return `(train, dev)`, shuffled. Neither depends on the order of `rows`.

    Each label gives about `dev_share` of its rows and keeps at least one, and a `group` stays whole.
    Dev is empty only if nothing can be spared or `dev_share` is 0.
    """
    rows = list(rows)
    train, dev = split_numbers(rows, dev_share, seed, most=None)
    return [rows[number] for number in train], [rows[number] for number in dev]


def split_chats(
    conversations: Iterable[Conversation], seed: int = 0
) -> tuple[Spool[Conversation], Spool[Conversation]]:
    """`(train, dev)` for a linker, also of one long log.

    Dev is a tenth of the conversations that have links or, where one has over a tenth of all links, the
    last tenth of each one's links, whose messages stay in train without them. It is empty if there are no
    links.
    """
    chats = conversations if isinstance(conversations, Spool) else Spool(conversations)
    counts = [len(_linked(chat)) for chat in chats]
    if 10 * max(counts, default=0) <= sum(counts):
        linked = [number for number, count in enumerate(counts) if count]
        held = set(sample(linked, len(linked) // 10, seed))
        return chats.take(n for n in range(len(chats)) if n not in held), chats.take(sorted(held))
    cuts = [
        _linked(chat)[-(count // 10)] if count >= 10 else len(chat.messages)
        for chat, count in zip(chats, counts, strict=True)
    ]
    held_links = (_linked_from(chat, cut) for chat, cut in zip(chats, cuts, strict=True))
    return Spool(map(_linked_until, chats, cuts)), Spool(chat for chat in held_links if chat.messages)


def count_links(chats: Iterable[Conversation]) -> int:
    """How many messages have `parents` or a `thread`."""
    return sum(len(_linked(chat)) for chat in chats)


def _linked(chat: Conversation) -> list[int]:
    return [index for index, message in enumerate(chat.messages) if message.parents or message.thread]


def _unlinked(messages: Iterable[Message]) -> Iterator[Message]:
    return (replace(message, parents=None, thread=None) for message in messages)


def _linked_until(chat: Conversation, cut: int) -> Conversation:
    """The whole chat, with no link from the cut on."""
    return Conversation((*chat.messages[:cut], *_unlinked(chat.messages[cut:])), chat.id)


def _linked_from(chat: Conversation, cut: int) -> Conversation:
    """The chat up to its last link, with no link before the cut.

    A thread begun before the cut is unknown, lest it seem to start anew.
    """
    begun = {message.thread for message in chat.messages[:cut]}
    rest = [replace(each, thread=None) if each.thread in begun else each for each in chat.messages[cut:]]
    while rest and not (rest[-1].parents or rest[-1].thread):
        rest.pop()
    return Conversation((*_unlinked(chat.messages[:cut]), *rest) if rest else (), chat.id)


def split_numbers(
    rows: Iterable[Record], dev_share: float = 0.1, seed: int = 0, most: int | None = MOST_HELD_OUT
) -> tuple[Sequence[int], Sequence[int]]:
    """The row numbers of `split`, found in one pass without holding the rows.

    The share is lowered where it would give more than about `most` dev rows.
    """
    if not 0 <= dev_share < 1:
        raise KdcError(f"dev_share must be at least 0 and below 1, not {dev_share!r}")
    order, labels, units = _by_content(rows)
    if most is not None and dev_share * len(order) > most:
        dev_share = most / len(order)

    shuffled = array("q", range(units.max(initial=-1) + 1))
    random.Random(seed).shuffle(shuffled)
    units = np.argsort(shuffled)[units]
    together = np.argsort(units, kind="stable")
    order, sizes = order[together], np.bincount(units)
    held = np.zeros(len(sizes), bool)
    held[_hold_out(_plain(labels[together]), _plain(sizes), dev_share)] = True
    held = np.repeat(held, sizes)
    return _plain(order[~held]), _plain(order[held])


def _plain(numbers: np.ndarray) -> Sequence[int]:
    """As small as NumPy's array, and as quick to index as a list."""
    return array("q", numbers.astype(np.int64, copy=False).tobytes())


def _by_content(rows: Iterable[Record]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The row numbers in an order that content alone decides, and a number for each one's label and unit.

    A unit is what goes to one side whole. Units are numbered as they first appear in that order.
    """
    digests, labels, owners = bytearray(), array("i"), array("i")
    label_numbers: dict[str | None, int] = {}
    first_rows: dict[str, int] = {}
    for number, row in enumerate(rows):
        if not isinstance(row, (Utterance, Conversation)):
            raise KdcError(f"split takes records, not {type(row).__name__}; see kdc.read_utterances")
        digests += blake2b(repr(row).encode(), digest_size=12).digest()
        labels.append(label_numbers.setdefault(getattr(row, "label", None), len(label_numbers)))
        owners.append(
            first_rows.setdefault(group, number) if (group := getattr(row, "group", "")) else number
        )
    order = np.argsort(np.frombuffer(digests, "S12"), kind="stable")
    firsts = np.full(len(order), len(order))
    np.minimum.at(firsts, ordered := np.asarray(owners)[order], np.arange(len(order)))
    firsts = firsts[ordered]
    return order, np.asarray(labels)[order], np.cumsum(firsts == np.arange(len(order)))[firsts] - 1


def _hold_out(labels: Sequence[int], sizes: Sequence[int], share: float) -> list[int]:
    """Take each unit that brings the labels nearer to their quotas. A unit is the next `size` labels."""
    left = Counter(labels)
    wanted, owed = {}, 0.0
    for label, count in left.items():  # Rounding is carried over, so rare labels still fill dev together.
        owed += count * share
        wanted[label] = min(round(owed), count - 1)
        owed = min(owed - wanted[label], 0.5)

    def units() -> Iterator[tuple[int, Sequence[int]]]:
        return enumerate(labels[start:end] for start, end in pairwise(accumulate(sizes, initial=0)))

    def can_spare(unit: Counter[int]) -> bool:
        return all(count < left[label] for label, count in unit.items())

    held = []
    for index, own in units():
        if max(map(wanted.__getitem__, own)) <= 0:  # True of most units, and quicker to see than the gain.
            continue
        unit = Counter(own)
        gain = sum(abs(wanted[label]) - abs(wanted[label] - count) for label, count in unit.items())
        if gain > 0 and can_spare(unit):
            held.append(index)
            for label, count in unit.items():
                wanted[label] -= count
                left[label] -= count
    if held or not share:
        return held
    spare = [index for index, own in units() if can_spare(Counter(own))]
    return [min(spare, key=sizes.__getitem__)] if spare else []
