"""A list that lives on disk."""

import pickle
import tempfile
import threading
import weakref
from array import array
from collections.abc import Iterable, Sequence
from copy import copy
from typing import Any, Self, TypeVar

Item = TypeVar("Item")


class Spool(Sequence[Item]):
    """Holds records in a private temporary file, so that memory does not grow with their size.

    It stands wherever a list of rows does: `model.dataset(Spool(kdc.iter_conversations(path)))`.
    """

    def __init__(self, items: Iterable[Item]) -> None:
        self._store = _Store()
        self._starts = array("q", map(self._store.add, items))

    def __len__(self) -> int:
        return len(self._starts)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return self.take(range(len(self))[index])
        return self._store.read(self._starts[index])

    def take(self, numbers: Iterable[int]) -> Self:
        """The items with these numbers, in that order, as a view that copies none of them."""
        view = copy(self)
        view._starts = array("q", map(self._starts.__getitem__, numbers))
        return view


class _Store:
    def __init__(self) -> None:
        self._file, self._lock = tempfile.TemporaryFile(), threading.Lock()  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def add(self, item: object) -> int:
        start = self._file.tell()
        pickle.dump(item, self._file)
        return start

    def read(self, start: int) -> Any:
        with self._lock:
            self._file.seek(start)
            return pickle.load(self._file)
