"""A list that lives on disk.

The file takes about the room of the data as plain JSON Lines, and goes when the process ends. Rows are read
at random, so it is quickest on a solid-state disk, or with enough free memory for the system to cache it.
Memory still grows by up to about 100 bytes a row while rows are split or shuffled, and by the name of each
`group`.
"""

import marshal
import pickle
import tempfile
import threading
import weakref
from array import array
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from itertools import accumulate
from operator import attrgetter
from typing import Any, Self, TypeVar

from kdc.records import Utterance

Item = TypeVar("Item")


class Spool(Sequence[Item]):
    """Holds records in a private temporary file, so that memory does not grow with their size.

    It stands wherever a list of rows does: `model.dataset(Spool(kdc.iter_conversations(path)))`.
    Several threads may read it at once.
    """

    def __init__(self, items: Iterable[Item]) -> None:
        self._store = _Store(items)
        self._numbers: Sequence[int] = range(len(self._store.bounds) - 1)

    def __len__(self) -> int:
        return len(self._numbers)

    def __iter__(self) -> Iterator[Item]:
        return map(self._store.read, self._numbers)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return self.take(range(len(self))[index])
        return self._store.read(self._numbers[index])

    def take(self, numbers: Iterable[int]) -> Self:
        """The items with these numbers, in that order, as a view that copies none of them."""
        view = copy(self)
        view._numbers = array("q", map(self._numbers.__getitem__, numbers))
        return view


class _Store:
    def __init__(self, items: Iterable[object]) -> None:
        file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, file.close)
        self.bounds = array("q", accumulate(map(file.write, map(_pack, items)), initial=0))
        file.flush()
        self._file, self._lock = file.raw, threading.Lock()  # A buffer would slow reading at random.

    def read(self, number: int) -> Any:
        start = self.bounds[number]
        with self._lock:
            self._file.seek(start)
            packed = self._file.read(self.bounds[number + 1] - start)
        return _unpack(packed)


# Utterances come by the million, so they go round pickle, and round the checks that they have passed.
_fields = attrgetter(*Utterance.__slots__)
_set_text, _set_label, _set_enabled, _set_history, _set_group, _set_labels = (
    getattr(Utterance, name).__set__ for name in Utterance.__slots__
)


def _pack(item: object) -> bytes:
    return marshal.dumps(_fields(item) if type(item) is Utterance else pickle.dumps(item))


def _unpack(packed: bytes) -> Any:
    if type(fields := marshal.loads(packed)) is bytes:
        return pickle.loads(fields)
    row = object.__new__(Utterance)
    text, label, enabled, history, group, labels = fields
    _set_text(row, text)
    _set_label(row, label)
    _set_enabled(row, enabled)
    _set_history(row, history)
    _set_group(row, group)
    _set_labels(row, labels)
    return row
