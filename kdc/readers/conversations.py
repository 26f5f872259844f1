"""Rows as conversations. A row is a whole conversation, or one message of one.

In every format, a reply to a message that the export lacks has an unknown parent. Joins, pins and other
notices have the role `system`. Images and files have no text, and their messages keep their place. If no
message has a speaker or role, a note says so, as a linker relies on speakers.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from kdc.errors import KdcError
from kdc.prompts.parts import fields_of
from kdc.readers import messages, openai, text
from kdc.readers.cells import scalar
from kdc.readers.columns import Columns
from kdc.readers.rows import Cells, Row, has_input, is_whole, key_of, note, reading
from kdc.readers.times import Calendar
from kdc.records import Conversation


def from_rows(path: Path, rows: Iterable[Row], columns: Columns) -> Iterator[Conversation]:
    head, rows = text.head(rows, 1)
    if not head:
        return
    _, first = head[0]
    if is_whole(first) or isinstance(first, list | tuple):
        empty = 0
        for place, row in rows:
            with reading(path, place, "a conversation"):
                found = _whole(path, row, columns)
            if found.messages:
                yield found
            empty += not found.messages
        note(path, empty, "chats with no messages, skipped")
    elif openai.is_message(first) and not columns.chosen and _is_prompt(rows := list(rows), columns):
        with reading(path, None, "a list of OpenAI-style messages"):
            found = openai.conversation(path, [row for _, row in rows])
        yield found
    else:
        yield from messages.table(path, rows, columns)


def _is_prompt(rows: list[Row], columns: Columns) -> bool:
    """Whether rows are one list of an API's messages, and not a table with times, speakers or replies."""
    if openai.is_bare_message(rows[0][1]):
        return True
    if type(rows[0][1]) is Cells or not all(openai.is_message(row) for _, row in rows):
        return False
    keys = {key for _, row in rows for key in fields_of(row) or ()}
    return columns.fields_in(keys) <= {"text", "role", "id"}


def _whole(path: Path, row: Any, columns: Columns) -> Conversation:
    if isinstance(row, Conversation):
        return row
    name, entries = None, row
    if isinstance(row, Mapping):
        name = scalar(row.get(key_of(row, "id")))
        if key_of(row, "messages") not in row and has_input(row):
            return openai.conversation(path, row, name)
        entries = row[key_of(row, "messages")]
    if isinstance(entries, str | Mapping) or not isinstance(entries, Collection) or not len(entries):
        raise KdcError('`messages` must be a list with at least one message, such as [{"text": "hello"}]')
    if all(map(openai.is_message, entries)) and not columns.chosen:
        return openai.conversation(path, row, name)
    sent, calendar = [], Calendar(lambda: messages.time_cells(entries, columns))
    for index, entry in enumerate(entries):
        try:
            sent.append(messages.post(entry, columns, calendar))
        except KdcError as error:
            raise KdcError(f"message {index}: {error}") from None
    return messages.linked(path, sent, name)
