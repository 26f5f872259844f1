"""Reading utterances and conversations: a file a format, and `formats` to choose among them."""

from collections.abc import Iterable, Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

from kdc.errors import DataError, KdcError
from kdc.readers import conversations, formats, irc, json_files, messages, text, utterances
from kdc.readers.columns import MESSAGE, UTTERANCE, Columns
from kdc.readers.rows import numbered
from kdc.records import Conversation, Message, Utterance

# A file, a folder, "-" for stdin, a DataFrame, or an iterable of dicts or records.
Source = str | PathLike[str] | Iterable[Any]
# The column of each field that does not go by a usual name: {"text": "Question"}.
ColumnNames = Mapping[str, str] | None

_Record = TypeVar("_Record")
_GIVEN = Path("the given data")


def read_utterances(
    source: Source, *, labelled: bool = False, columns: ColumnNames = None
) -> list[Utterance]:
    """Read utterances. With `labelled`, one without a label is an error."""
    return list(iter_utterances(source, labelled=labelled, columns=columns))


def iter_utterances(
    source: Source, *, labelled: bool = False, columns: ColumnNames = None
) -> Iterator[Utterance]:
    """As `read_utterances`, one at a time."""
    names, path = Columns(UTTERANCE, columns), _path(source)
    files = [(path, numbered(_items(source)))] if path is _GIVEN else formats.utterance_rows(path, names)
    found = (row for file, rows in files for row in utterances.from_rows(file, rows, names, labelled))
    return _checked(path, found, names, "utterances")


def read_conversations(source: Source, *, columns: ColumnNames = None) -> list[Conversation]:
    """Read conversations."""
    return list(iter_conversations(source, columns=columns))


def iter_conversations(source: Source, *, columns: ColumnNames = None) -> Iterator[Conversation]:
    """As `read_conversations`, one at a time."""
    names, path = Columns(MESSAGE, columns), _path(source)
    if path is _GIVEN:
        found = conversations.from_rows(path, numbered(_items(source)), names)
    else:
        found = formats.read_conversations(path, names)
    return _checked(path, found, names, "conversations")


def iter_messages(source: Source, *, columns: ColumnNames = None) -> Iterator[Message]:
    """The messages of one conversation, each as soon as its line arrives: JSON Lines, or an IRC log."""
    names, path = Columns(MESSAGE, columns), _path(source)
    if path is _GIVEN:
        rows = numbered(_items(source))
    else:
        first, lines = text.first_line(text.lines(path))
        if not first.startswith("{"):
            yield from irc.messages(path, lines)
            return
        rows = json_files.line_rows(path, lines)
    yield from (post.message for post in messages.posts(path, rows, names))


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
        return source.to_pylist()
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
