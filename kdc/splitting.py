"""Choosing rows: a dev set, a test set or a sample. A split never divides a unit of `kdc.duplicates`."""

import logging
import random
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from hashlib import blake2b
from itertools import accumulate, pairwise
from typing import TypeVar

import numpy as np

from kdc.duplicates import find_units, first_equal, fold
from kdc.errors import KdcError
from kdc.records import Conversation, Message, Utterance
from kdc.spool import Spool

log = logging.getLogger(__name__)

# Rows of a dev or test set. They measure an accuracy to about 0.2 points, and more cost time and memory.
MOST_HELD_OUT = 50_000
_TEST_SHARE = 26 / 256
_OPENING = 3  # The messages that stand for a conversation without an id, as it may grow.

Item = TypeVar("Item")
Record = TypeVar("Record", Utterance, Conversation)


def sample(items: Sequence[Item], most: int, seed: int) -> list[Item]:
    """Up to `most` of the items, shuffled."""
    return random.Random(seed).sample(items, min(most, len(items)))


def sample_messages(rows: Sequence[Record], most: int) -> list[Record]:
    """Random rows, in their order, until they hold `most` messages. An utterance is one."""
    chosen, room = {}, most
    for number in sample(range(len(rows)), most, seed=0):
        chosen[number] = row = rows[number]
        if (room := room - _size(row)) <= 0:
            break
    return [chosen[number] for number in sorted(chosen)]


def _size(row: Record) -> int:
    return 1 if isinstance(row, Utterance) else len(row.messages)


def split(rows: Iterable[Record], dev_share: float = 0.1, seed: int = 0) -> tuple[list[Record], list[Record]]:
    """Return `(train, dev)`, shuffled. Neither depends on the order of `rows`.

    Each label gives about `dev_share` of its rows and keeps at least one. A `group` stays whole, and equal
    texts stay on one side. Dev is empty only if nothing can be spared or `dev_share` is 0.
    """
    rows = list(rows)
    train, dev = split_numbers(rows, dev_share, seed, most=None)
    return [rows[number] for number in train], [rows[number] for number in dev]


def split_chats(
    conversations: Iterable[Conversation], seed: int = 0, dev_share: float = 0.1
) -> tuple[Spool[Conversation], Spool[Conversation]]:
    """`(train, dev)` for a linker, also of one long log.

    Dev is `dev_share` of the conversations that have links. Where one has more than that share of all links,
    it is the end of each one's links, whose messages stay in train without them. It is empty if there are no
    links. Equal conversations count as one.
    """
    chats = conversations if isinstance(conversations, Spool) else Spool(conversations)
    counts, cuts = array("q"), array("q")

    def measured(chat: Conversation) -> Conversation:
        counts.append(count := len(linked := _linked(chat)))
        cuts.append(linked[-held] if (held := int(count * dev_share)) else len(chat.messages))
        return chat

    units, _, _ = find_units(map(measured, chats))
    np.maximum.at(links := np.zeros(len(chats), int), units, counts)
    if links.max(initial=0) <= dev_share * links.sum():
        linked = np.flatnonzero(links).tolist()
        held = np.isin(units, sample(linked, int(len(linked) * dev_share), seed))
        train, dev = _divide(chats, held)
        dev_links = np.asarray(counts)[held].sum()
    else:
        np.minimum.at(earliest := np.array(cuts), units, cuts)
        shared_cuts = earliest[units].tolist()
        train = Spool(map(_linked_until, chats, shared_cuts))
        dev = Spool(chat for chat in map(_linked_from, chats, shared_cuts) if chat.messages)
        dev_links = sum(len(_linked(chat)) for chat in dev)
    if total := sum(counts):
        log.info(f"Held out {dev_links:,} of {total:,} links as the dev set.")
    return train, dev


def split_test(rows: Spool[Record]) -> tuple[Spool[Record], Spool[Record]]:
    """`(train, test)`, where test is about a tenth and takes no row from train as rows are appended.

    Each unit goes by the hash of its first row's name. The cap only lowers the bar as the rows grow.
    """
    bar = 2**64 * min(_TEST_SHARE, MOST_HELD_OUT / max(len(rows), 1))
    drawn, sizes = array("b"), array("q")

    def measured(row: Record) -> Record:
        drawn.append(int.from_bytes(blake2b(_lasting_name(row).encode()).digest()[:8]) < bar)
        sizes.append(_size(row))
        return row

    units, labels, _ = find_units(map(measured, rows))
    held, size = np.asarray(drawn, bool)[units], np.asarray(sizes)
    # Training keeps a conversation with over a quarter of the messages, and a label that would lose most.
    held &= (size == 1) | (4 * size <= size.sum())
    starved = 2 * np.bincount(labels, size * held) > np.bincount(labels, size)
    return _divide(rows, held & ~np.isin(units, units[starved[labels]]))


def _lasting_name(row: Record) -> str:
    if isinstance(row, Utterance):
        return row.group or fold(row.text)
    return row.id or "\n".join(message.text for message in row.messages[:_OPENING])


def _divide(rows: Spool[Record], held: np.ndarray) -> tuple[Spool[Record], Spool[Record]]:
    return rows.take(_plain(np.flatnonzero(~held))), rows.take(_plain(np.flatnonzero(held)))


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
    order, units, labels, original = _by_content(rows)
    if most is not None and dev_share * len(order) > most:
        dev_share = most / len(order)

    shuffled = array("q", range(units.max(initial=-1) + 1))
    random.Random(seed).shuffle(shuffled)
    units = np.argsort(shuffled)[units]
    together = np.argsort(units, kind="stable")
    order, sizes = order[together], np.bincount(units)
    # Quotas leave copies out of the count, and a unit with so many that it would swamp dev is not offered.
    copies = sizes - np.bincount(units[original])
    offered = copies <= np.median(copies if copies.size else 0) + dev_share * len(order) / 10
    counted = together[(original & offered[units])[together]]
    held = np.zeros(len(sizes), bool)
    chosen = _hold_out(_plain(labels[counted]), _plain((sizes - copies)[offered]), dev_share)
    held[np.flatnonzero(offered)[chosen]] = True
    held = np.repeat(held, sizes)
    return _plain(order[~held]), _plain(order[held])


def _plain(numbers: np.ndarray) -> Sequence[int]:
    """As small as NumPy's array, and as quick to index as a list."""
    return array("q", numbers.astype(np.int64, copy=False).tobytes())


def _by_content(rows: Iterable[Record]) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The row numbers in an order that content alone decides, and each one's unit, label and originality.

    Units are numbered as they first appear in that order. Of a unit's rows under one label, those of the
    first group are original, and the others are copies.
    """
    digests = bytearray()

    def digested(row: Record) -> Record:
        if not isinstance(row, (Utterance, Conversation)):
            raise KdcError(f"split takes records, not {type(row).__name__}; see kdc.read_utterances")
        digests.extend(blake2b(repr(row).encode(), digest_size=12).digest())
        return row

    units, labels, groups = find_units(map(digested, rows))
    order = np.argsort(np.frombuffer(digests, "S12"), kind="stable")
    digests.clear()
    units, labels, groups = first_equal(units[order]), labels[order], groups[order]
    original = groups == groups[first_equal(units, labels)]
    return order, np.cumsum(units == np.arange(len(order)))[units] - 1, labels, original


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
