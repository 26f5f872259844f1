"""Which rows are equal to a model, and so must stay on one side of a split.

Two texts are equal if they differ only in case, spaces, Unicode form, curly quotes or invisible characters.
Accents and punctuation count. Two conversations are equal if their messages' texts are. Rows with equal texts
may part, whatever their labels, only where one of these tells them apart:

- Their `history` differs, as for "yes" in many dialogues.
- Their `enabled` sets differ, the text stands under several labels, and at least one of its rows has its own
  label enabled. "Will it rain?" may go to each user's weather skill.
- Their `group`s hold different sets of rows, as real users and dialogues do. A group that is only a row's id,
  or a copy of another, tells nothing apart.

Copies count once towards a label's share of dev. A text so common that its copies would be over a tenth of
dev stays in training.
"""

import re
from array import array
from collections.abc import Iterable
from functools import cache
from unicodedata import category, normalize

import numpy as np

from kdc.records import Conversation, Utterance

_QUOTES = {"‘": "'", "’": "'", "ʼ": "'", "“": '"', "”": '"'}
_UNUSUAL = re.compile("[‘’ʼ“”\ufe00-\ufe0f]")
_NO_FIELDS = None, (), None  # A conversation has no label, enabled set or group.


def fold(text: str) -> str:
    """A text without its case, Unicode form, curly quotes and invisible characters, as a router reads it."""
    if not text.isprintable() or (not text.isascii() and _UNUSUAL.search(text)):
        text = "".join(map(_plain_character, text))
    return text.lower() if text.isascii() else normalize("NFKC", normalize("NFKD", text).casefold())


@cache
def _plain_character(character: str) -> str:
    invisible = category(character) in ("Cc", "Cf") or "\ufe00" <= character <= "\ufe0f"
    return "" if invisible else _QUOTES.get(character, character)


def text_key(row: Utterance | Conversation) -> str:
    """What equal rows share: their folded texts, history included, without spaces."""
    if isinstance(row, Utterance):
        text = "|".join((*row.history, row.text)) if row.history else row.text
    else:
        text = "|".join([message.text for message in row.messages])
    return fold(text).replace(" ", "")


def find_equal(rows: Iterable[Utterance | Conversation]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each row, the number of the first row that equals it, that has its label, and that has its group.

    Enabled sets part the rows of a text only if it has several labels, and one is enabled in its row.
    This takes one pass, and holds hashes in place of the rows.
    """
    texts, sets, labels, groups, enabled = array("q"), array("q"), array("i"), array("i"), array("b")
    first_of_label: dict[str | None, int] = {}
    first_of_group: dict[str, int] = {}
    for number, row in enumerate(rows):
        label, names, group = (
            (row.label, row.enabled, row.group) if isinstance(row, Utterance) else _NO_FIELDS
        )
        texts.append(hash(text_key(row)))
        sets.append(hash(frozenset(names)) if names else 0)
        enabled.append(label in names)
        labels.append(first_of_label.setdefault(label, number))
        groups.append(first_of_group.setdefault(group, number) if group else number)
    equal, label_of = first_equal(np.asarray(texts)), np.asarray(labels)
    if any(enabled):
        parted = _anywhere(equal, label_of != label_of[equal]) & _anywhere(equal, np.asarray(enabled, bool))
        equal = first_equal(equal, first_equal(np.asarray(sets) * parted))
    return equal, label_of, np.asarray(groups)


def find_units(rows: Iterable[Utterance | Conversation]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """As `find_equal`, but the first array has the first row of each row's unit.

    A unit is a group, with all groups that hold the same set of rows. A row without a group is a group of
    one, so it joins its equals, as it does when `group` is only a row's id.
    """
    equal, labels, groups = find_equal(rows)
    distinct = first_equal(groups, equal) == np.arange(len(groups))
    # A sum of random numbers, one for each distinct row, stands for a set.
    codes = np.random.default_rng(0).integers(2**64, size=len(groups), dtype=np.uint64)[equal[distinct]]
    np.add.at(sums := np.zeros(len(groups), np.uint64), groups[distinct], codes)
    return first_equal(sums[groups]), labels, groups


def first_equal(values: np.ndarray, others: np.ndarray | None = None) -> np.ndarray:
    """For each value, the index of the first like it. With `others`, both are row numbers, taken as pairs."""
    if others is not None:
        values = values.astype(np.int64) << 32 | others
    order = np.argsort(values, kind="stable").astype(np.int32)
    values = values[order]
    starts = np.ones(len(values), bool)
    starts[1:] = values[1:] != values[:-1]
    firsts = np.empty_like(order)
    firsts[order] = order[starts][np.cumsum(starts, dtype=np.int32) - 1]
    return firsts


def _anywhere(firsts: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """For each row, whether the mask holds for it or for any of its equals."""
    return np.isin(firsts, firsts[mask])
