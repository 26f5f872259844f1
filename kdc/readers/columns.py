"""Which column holds which field.

Column names and JSON keys are matched in any case, and spaces, `_` and `-` in them are ignored. A field's own
name goes before the other names that `UTTERANCE`, `MESSAGE` and `TOOL` give it.

In a table without a header, each field is given its position, counting from 1. Where the header is itself a
row of numbers, as pandas may write it, they are names.
"""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from kdc.errors import KdcError

# Each field goes by its own name, and by these. The first field is the one that every row has.
UTTERANCE = {
    "text": ("utterance", "query", "sentence"),
    "label": ("intent", "domain", "category", "skill", "tool"),
    "enabled": (),
    "history": (),
    "group": (),
    "labels": (),
}
MESSAGE = {
    "text": ("message", "content", "body", "utterance"),
    "speaker": ("author", "user", "username", "sender", "from", "nick"),
    "time": ("timestamp", "datetime", "created_at", "ts"),
    "date": (),
    "role": (),
    "thread": ("thread_id", "thread_ts"),
    "parents": (),
    "conversation": ("conversation_id", "dialogue", "dialogue_id", "chat", "chat_id", "channel"),
    "id": ("message_id",),
    "reply_to": ("in_reply_to", "reply_to_id", "parent", "parent_id"),
    "speaker_id": ("author_id", "user_id", "sender_id", "from_id"),
}
TOOL = {
    "name": ("tool", "tool_name", "function_name"),
    "description": ("tool_description", "function_description"),
    "server": ("server_name",),
    "parameters": ("input_schema",),
}
# For finding the header of a table that may hold either.
EITHER = {field: (*UTTERANCE.get(field, ()), *MESSAGE.get(field, ())) for field in UTTERANCE | MESSAGE}


_HEADINGS = {*UTTERANCE, *UTTERANCE["label"], *EITHER["text"], "name", "question", "example", "phrase"}
_FROM_ONE = "In a table without a header, give each field a position, counting from 1"
_POSITION = re.compile(r"[1-9][0-9]?")


def plain(name: object) -> str:
    """A column's name without its case, spaces and joining marks."""
    return re.sub(r"[\s_\-\ufeff\u200b]+", "", str(name)).casefold()


def is_heading(cell: object) -> bool:
    """Whether a cell is a word that heads a column of texts or labels, such as `Questions`."""
    return plain(cell) in _HEADINGS or plain(cell).removesuffix("s") in _HEADINGS


class Columns:
    """The usual names of some fields, and the names that the user chose instead."""

    def __init__(self, usual: Mapping[str, tuple[str, ...]], chosen: Mapping[str, str] | None = None) -> None:
        self.chosen = dict(chosen or {})
        self.required = next(iter(usual))
        for field in self.chosen.keys() - usual.keys():
            raise KdcError(
                f"there is no field {field!r} to name a column for; choose from {', '.join(usual)}"
            )
        numbers = {field: plain(name) for field, name in self.chosen.items()}
        is_numbered = all(map(_POSITION.fullmatch, numbers.values()))
        # Where each field is in a table without a header, counting from 1.
        self.positions = {field: int(number) for field, number in numbers.items()} if is_numbered else {}
        taken = set(map(plain, self.chosen.values()))
        self._names = {
            field: [plain(self.chosen[field])]
            if field in self.chosen
            else [name for name in map(plain, (field, *others)) if name not in taken]
            for field, others in usual.items()
        }
        self._matches: dict[tuple[Any, ...], tuple[Any, ...]] = {}
        self._unseen = set(self.chosen)

    def names(self, field: str) -> list[str]:
        return self._names[field]

    def fields_in(self, header: Iterable[object]) -> set[str]:
        names = set(map(plain, header))
        return {field for field, usual in self._names.items() if names.intersection(usual)}

    def values(self, row: Any) -> list[Any]:
        """The row's value for each field, in the fields' order, and None where it has no such column."""
        if not isinstance(row, dict) and not isinstance(row, Mapping):
            raise KdcError(f'is a {type(row).__name__}, not named values such as {{"text": "hello"}}')
        header = tuple(row)
        if header not in self._matches:
            if len(self._matches) > 1000:
                self._matches.clear()
            self._matches[header] = self.match(header)
        return list(map(row.get, self._matches[header]))

    def match(self, header: Iterable[Any]) -> tuple[Any, ...]:
        """The column of each field. A field's own name goes before its other names."""
        header, found = list(header), {}
        for field, names in self._names.items():
            columns = [column for column in header if plain(column) in names]
            columns = [column for column in columns if plain(column) == plain(field)] or columns
            columns = [column for column in columns if column == self.chosen.get(field, field)] or columns
            if len(columns) > 1:
                both = " and ".join(map(repr, columns))
                raise KdcError(f"{both} could each be the {field}; rename one, or choose {option(field)}")
            found[field] = columns[0] if columns else None
        if "labels" in self.chosen and "label" not in self.chosen:
            found["label"] = None
        if found[self.required] is None:
            raise KdcError(self.missing(self.required, header))
        self._unseen -= {field for field, column in found.items() if column is not None}
        return tuple(found.values())

    def check_chosen(self) -> None:
        """After the last row: a column that the user named and no row had is a mistake."""
        for field in sorted(self._unseen):
            raise KdcError(self.missing(field, next(iter(self._matches), ())))

    def missing(self, field: str, header: Iterable[object]) -> str:
        found = ", ".join(repr(str(column)[:40]) for column in list(header)[:12]) or "no columns"
        if field in self.chosen:
            hint = f". {_FROM_ONE}" if plain(self.chosen[field]).isdigit() else ""
            return f"has no column {self.chosen[field]!r} for the {field}; found {found}{hint}"
        usual = ", ".join(dict.fromkeys(self._names[field]))
        return f"has no {field} column ({usual}); found {found}. Name it in a header, or {option(field)}"


def option(field: str) -> str:
    return f"with --column {field}=NAME (in Python, columns={{{field!r}: NAME}})"
