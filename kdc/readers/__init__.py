"""Reading utterances and conversations: a file a format, and `formats` to choose among them."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

from kdc.errors import DataError, KdcError
from kdc.readers import (
    conversations,
    formats,
    grid,
    irc,
    messages,
    openai,
    parquet,
    requests,
    text,
    utterances,
)
from kdc.readers.columns import EITHER, MESSAGE, UTTERANCE, Columns
from kdc.readers.rows import Row, is_whole, numbered
from kdc.records import Conversation, Message, Utterance

# A file, a folder, "-" for stdin, a DataFrame, or an iterable of dicts or records.
Source = str | PathLike[str] | Iterable[Any]
# The column of each field that does not go by a usual name: {"text": "Question"}.
ColumnNames = Mapping[str, str] | None
Chat = tuple[str | None, Iterable[Message]]

_Record = TypeVar("_Record")
_Table = tuple[Path, Iterator[Row]]
_GIVEN = Path("the given data")


def read_utterances(
    source: Source, *, labelled: bool = False, columns: ColumnNames = None, encoding: str | None = None
) -> list[Utterance]:
    """Read utterances. With `labelled`, one without a label is an error."""
    return list(iter_utterances(source, labelled=labelled, columns=columns, encoding=encoding))


def iter_utterances(
    source: Source, *, labelled: bool = False, columns: ColumnNames = None, encoding: str | None = None
) -> Iterator[Utterance]:
    """As `read_utterances`, one at a time."""
    tables = _tables(source, UTTERANCE, columns, encoding, keep_blank=not labelled)
    return _utterances(source, tables, columns, labelled)


def read_conversations(
    source: Source, *, columns: ColumnNames = None, encoding: str | None = None
) -> list[Conversation]:
    """Read conversations."""
    return list(iter_conversations(source, columns=columns, encoding=encoding))


def iter_conversations(
    source: Source, *, columns: ColumnNames = None, encoding: str | None = None
) -> Iterator[Conversation]:
    """As `read_conversations`, one at a time."""
    return _conversations(source, _tables(source, MESSAGE, columns, encoding), columns)


def read_records(
    source: Source, *, columns: ColumnNames = None, encoding: str | None = None
) -> list[Utterance] | list[Conversation]:
    """Read whichever the source holds. Rows with no label, and a speaker, role or link, are messages."""
    files = _tables(source, EITHER, columns, encoding)
    for file, rows in files:
        head, rows = text.head(rows, 1)
        for _, first in head:
            fields = Columns(EITHER, columns).fields_in(first) if isinstance(first, Mapping) else set()
            spoken = "label" not in fields and fields & {"speaker", "role", "parents", "reply_to", "thread"}
            if spoken or is_whole(first) or (not fields & {"label", "labels"} and openai.is_message(first)):
                return list(_conversations(source, chain([(file, rows)], files), columns))
            return list(_utterances(source, chain([(file, rows)], files), columns, labelled=False))
    return list(_utterances(source, [], columns, labelled=False))


def iter_messages(
    source: Source, *, columns: ColumnNames = None, encoding: str | None = None
) -> Iterator[Message]:
    """The messages of one conversation, read as by `iter_chats`."""
    for earlier, (_, sent) in enumerate(iter_chats(source, columns=columns, encoding=encoding)):
        if earlier:
            raise DataError(_path(source), "holds several conversations; use kdc.iter_conversations")
        yield from sent


def iter_chats(source: Source, *, columns: ColumnNames = None, encoding: str | None = None) -> Iterator[Chat]:
    """The id and messages of each conversation, for linking.

    An IRC log, and on stdin JSON Lines or plain text with a message a line, come as their lines arrive and
    are never held whole. A log's annotations are not read. Anything else is read as by `iter_conversations`.
    """
    path, names = _path(source), Columns(MESSAGE, columns)
    if path != text.STDIN and not (path.is_file() and text.suffix(path) in formats.LOGS):
        yield from (
            (chat.id, chat.messages)
            for chat in iter_conversations(source, columns=columns, encoding=encoding)
        )
        return
    first, lines = text.first_line(text.lines(path, encoding))
    opening, lines = ([first], lines) if path == text.STDIN else text.head(lines, grid.HEAD)
    if irc.is_log(path, opening):
        yield irc.name(path), irc.messages(path, lines)
        return
    if path == text.STDIN:  # It may be live, so only its first line could be waited for.
        lines = irc.refusing_logs(path, lines)
    head, rows = text.head(formats.text_rows(path, lines, names), 1)
    live = path == text.STDIN and formats.goes_by_line(first, names)
    if live and any(_stands_alone(row, names) for _, row in head):
        yield None, (post.message for post in messages.posts(path, rows, names))
    else:
        yield from ((chat.id, chat.messages) for chat in _conversations(source, [(path, rows)], columns))


def _stands_alone(row: Any, names: Columns) -> bool:
    """Whether a row is a message that needs no later row to place it in a conversation."""
    return isinstance(row, Mapping) and not is_whole(row) and "conversation" not in names.fields_in(row)


def _tables(
    source: Source,
    usual: Mapping[str, tuple[str, ...]],
    columns: ColumnNames,
    encoding: str | None,
    keep_blank: bool = False,
) -> Iterator[_Table]:
    path, names = _path(source), Columns(usual, columns)
    text.codec(encoding or "UTF-8")  # A wrong name is a mistake also where no text is decoded.
    if keep_blank and path == text.STDIN:
        return iter([(path, requests.rows(names, encoding))])
    if path is _GIVEN:
        return iter([(path, numbered(_items(source)))])
    return formats.tables(path, names, encoding, keep_blank)


def _utterances(
    source: Source, tables: Iterable[_Table], columns: ColumnNames, labelled: bool
) -> Iterator[Utterance]:
    names = Columns(UTTERANCE, columns)
    found = (row for file, rows in tables for _, row in utterances.from_rows(file, rows, names, labelled))
    return _checked(_path(source), found, names, "utterances")


def _conversations(source: Source, tables: Iterable[_Table], columns: ColumnNames) -> Iterator[Conversation]:
    names = Columns(MESSAGE, columns)
    found = chain.from_iterable(conversations.from_rows(file, rows, names) for file, rows in tables)
    return _checked(_path(source), found, names, "conversations")


def _path(source: Source) -> Path:
    if not isinstance(source, str | PathLike):
        return _GIVEN
    if str(source) == "-":
        return text.STDIN
    path = Path(source).expanduser()
    if not str(source) or not path.exists():
        raise DataError(source, "there is no such file or folder; check its name")
    return path


def _items(source: Any) -> Iterable[Any]:
    if hasattr(source, "notna"):  # A pandas DataFrame, which has several ways to say None.
        return source.astype(object).where(source.notna(), None).to_dict("records")
    if hasattr(source, "to_dicts"):  # A Polars DataFrame.
        return source.to_dicts()
    if hasattr(source, "to_pylist"):  # An Arrow table.
        return parquet.to_rows(source)
    return [source] if isinstance(source, Mapping | Utterance | Conversation) else source


def _checked(path: Path, records: Iterator[_Record], names: Columns, kind: str) -> Iterator[_Record]:
    if (first := next(records, None)) is None:
        if path in (_GIVEN, text.STDIN):
            return
        raise DataError(path, f"holds no {kind}; check that it is the right file")
    yield first
    yield from records
    try:
        names.check_chosen()
    except KdcError as error:
        raise DataError(path, str(error)) from None
