"""Choosing the reader of a file or folder."""

from collections.abc import Iterator
from pathlib import Path

from kdc.readers import conversations, irc, json_files, text
from kdc.readers.columns import Columns
from kdc.readers.rows import Row
from kdc.records import Conversation


def utterance_rows(path: Path, columns: Columns) -> Iterator[tuple[Path, Iterator[Row]]]:
    yield path, json_files.rows(path, text.lines(path))


def read_conversations(path: Path, columns: Columns) -> Iterator[Conversation]:
    for file in sorted(path.glob("*.ascii.txt")) if path.is_dir() else [path]:
        first, lines = text.first_line(text.lines(file))
        if irc.is_log(first):
            yield irc.conversation(file, lines)
        else:
            yield from conversations.from_rows(file, json_files.rows(file, lines), columns)
