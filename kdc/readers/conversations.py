"""Rows as conversations. A row is a whole conversation, or one message of one."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import Any

from kdc.errors import KdcError
from kdc.readers import messages, openai
from kdc.readers.cells import items, scalar
from kdc.readers.columns import Columns
from kdc.readers.rows import Row, reading
from kdc.records import Conversation


def is_whole(row: Any) -> bool:
    return isinstance(row, Conversation | list | tuple) or (isinstance(row, Mapping) and "messages" in row)


def from_rows(path: Path, rows: Iterable[Row], columns: Columns) -> Iterator[Conversation]:
    rest = iter(rows)
    if (first := next(rest, None)) is None:
        return
    rows = chain([first], rest)
    if is_whole(first[1]):
        for place, row in rows:
            with reading(path, place, "a conversation"):
                found = _whole(path, row, columns)
            yield found
    elif openai.is_bare_message(first[1]) and not columns.chosen:
        with reading(path, None, "a list of OpenAI-style messages"):
            found = openai.conversation(path, [row for _, row in rows])
        yield found
    else:
        yield from messages.table(path, rows, columns)


def _whole(path: Path, row: Any, columns: Columns) -> Conversation:
    if isinstance(row, Conversation):
        return row
    name, entries = (scalar(row.get("id")), row["messages"]) if isinstance(row, Mapping) else (None, row)
    if isinstance(entries, str | Mapping) or not len(entries := items(entries, "")):
        raise KdcError('`messages` must be a list with at least one message, such as [{"text": "hello"}]')
    if all(map(openai.is_message, entries)) and not columns.chosen:
        return openai.conversation(path, row, name)
    sent = []
    for index, entry in enumerate(entries):
        try:
            sent.append(messages.post(entry, columns))
        except KdcError as error:
            raise KdcError(f"message {index}: {error}") from None
    return messages.linked(path, sent, name)
