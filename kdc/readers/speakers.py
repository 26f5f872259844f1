"""Names for speakers, of whom several may go by the same one.

They stay apart by their ids: the first in a conversation is `Alex`, and the next is `Alex (2)`. Slack and
Discord mentions become `@name`, with the name that the speaker has.
"""

import unicodedata
from collections import Counter
from typing import Any

from kdc.records import one_line


class Speakers:
    """The first Alex of a conversation stays `Alex`, and one with another id becomes `Alex (2)`."""

    def __init__(self) -> None:
        self._shown: dict[tuple[Any, str], str] = {}
        self._taken: set[str] = set()
        self._count: Counter[str] = Counter()

    def name(self, key: Any, given: Any) -> Any:
        """One id may have several names, as a bridge to another chat posts for many people."""
        if key is None or not isinstance(given, str):
            return given
        name = shown = unicodedata.normalize("NFC", one_line(given))
        if (key, name) not in self._shown:
            while shown in self._taken:
                self._count[name] += 1
                shown = f"{name} ({self._count[name] + 1})"
            self._taken.add(shown)
            self._shown[key, name] = shown
        return self._shown[key, name]
