"""What was worked out for each text, so that a conversation that grows is not read again."""

from collections.abc import Callable, Hashable, Iterable
from typing import Generic, TypeVar

_Value = TypeVar("_Value")
_CAPACITY = 2**24  # Characters of the texts in one generation.
_OVERHEAD = 100  # What a text counts for beyond its characters.


class TextCache(Generic[_Value]):
    """It holds texts' hashes, and not the texts.

    When a generation is full, the next call starts another, and what no call asks for during that one is
    forgotten. So one conversation always fits, however long it is.
    """

    def __init__(self) -> None:
        self._young: dict[Hashable, _Value] = {}
        self._old: dict[Hashable, _Value] = {}
        self._size = 0

    def map(self, compute: Callable[[str], _Value], texts: Iterable[str]) -> list[_Value]:
        """As the built-in, for a function that always gives the same value for a text."""
        if self._size > _CAPACITY:
            self._old, self._young, self._size = self._young, {}, 0
        young, old, values = self._young, self._old, []
        for text in texts:
            key = (compute, hash(text), len(text))
            if (value := young.get(key)) is None:
                value = young[key] = old[key] if key in old else compute(text)
                self._size += len(text) + _OVERHEAD
            values.append(value)
        return values
