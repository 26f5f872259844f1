"""How every command reads its DATA."""

from collections.abc import Iterable, Iterator
from queue import Queue
from threading import Thread
from typing import Annotated, Any, TypeVar

import typer

from kdc import readers
from kdc.cli.quiet import start_if_needed
from kdc.datasets import sources
from kdc.errors import KdcError
from kdc.readers.examples import Example
from kdc.readers.tools import holds_tools, offered_tools, read_tools
from kdc.records import Conversation, Message, Tool, Utterance

Row = TypeVar("Row", bound=Utterance | Message)

# A command declares both of these with the default None, and passes them on with the source.
Columns = Annotated[
    list[str] | None,
    typer.Option(
        "--column",
        metavar="FIELD=NAME",
        help="The column of a field that has no usual name, as in text=Question. In a table without a "
        "header, its position, as in text=1. Repeatable.",
    ),
]
TrainColumns = Annotated[
    list[str] | None,
    typer.Option("--train-column", metavar="FIELD=NAME", help="As --column, for the training data."),
]
Encoding = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="The encoding of text that is not UTF-8, such as cp1252 or gb18030."),
]


def utterances(
    source: str, columns: Columns = None, encoding: Encoding = None, *, labelled: bool = False
) -> list[Utterance]:
    return sources.read_utterances(source, labelled=labelled, **_options(source, columns, encoding))


def examples(source: str, columns: Columns = None, encoding: Encoding = None) -> list[Example]:
    """Training data beside DATA, whose columns have their own option."""
    try:
        return sources.read_examples(source, **_options(source, columns, encoding))
    except KdcError as error:
        raise KdcError(str(error).replace("--column", "--train-column")) from error


def tools_in(source: str, columns: Columns = None, encoding: Encoding = None) -> tuple[list[Tool], bool]:
    """The tools of a catalogue or of an agent's log, and whether the source holds utterances."""
    options: dict[str, Any] = {"columns": column_names(columns), "encoding": encoding}
    if holds_tools(source, **options):
        return read_tools(source, **options), False
    return offered_tools(source, **options), True


def iter_utterances(source: str, columns: Columns = None, encoding: Encoding = None) -> Iterator[Utterance]:
    return sources.iter_utterances(source, **_options(source, columns, encoding))


def iter_conversations(
    source: str, columns: Columns = None, encoding: Encoding = None
) -> Iterator[Conversation]:
    return sources.iter_conversations(source, **_options(source, columns, encoding))


def iter_chats(source: str, columns: Columns = None, encoding: Encoding = None) -> Iterator[readers.Chat]:
    return sources.iter_chats(source, **_options(source, columns, encoding))


def records(
    source: str, columns: Columns = None, encoding: Encoding = None
) -> list[Utterance] | list[Conversation]:
    return sources.read_records(source, **_options(source, columns, encoding))


def _options(source: str, columns: Columns, encoding: Encoding) -> dict[str, Any]:
    """Get ready to read a source, and return the readers' keywords."""
    start_if_needed(source)
    return {"columns": column_names(columns), "encoding": encoding}


def as_they_arrive(rows: Iterable[Row]) -> Iterator[list[Row]]:
    """Yield whatever has been read so far, waiting only when that is nothing."""
    arrived: Queue[Row | Exception | None] = Queue(maxsize=1024)

    def read() -> None:
        try:
            for row in rows:
                arrived.put(row)
            arrived.put(None)
        except Exception as error:
            arrived.put(error)

    Thread(target=read, daemon=True).start()
    while True:
        *batch, last = [arrived.get(), *(arrived.get() for _ in range(arrived.qsize()))]
        yield [row for row in (*batch, last) if not isinstance(row, Exception | None)]
        if isinstance(last, Exception):
            raise last
        if last is None:
            return


def column_names(columns: Columns) -> dict[str, str]:
    names = {}
    for option in columns or ():
        field, _, name = option.partition("=")
        if not name:
            raise KdcError(f"--column takes FIELD=NAME, as in text=Question or text=1, not {option!r}")
        names[field.strip().lower()] = name
    return names
