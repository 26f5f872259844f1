"""Reading from anywhere: all that `kdc.readers` takes, and `tfds:NAME[:SPLIT]`."""

from collections.abc import Iterator
from importlib import import_module

from kdc import readers
from kdc.errors import KdcError
from kdc.readers import ColumnNames, Source, examples
from kdc.records import Conversation, Utterance

_TFDS = "tfds:"


def read_utterances(
    source: Source, *, labelled: bool = False, columns: ColumnNames = None, encoding: str | None = None
) -> list[Utterance]:
    """Read utterances from a file, a folder, `-`, `tfds:NAME[:SPLIT]`, a DataFrame or an iterable of dicts.

    With `labelled`, one without a label is an error. `columns` names the column of each field that does
    not go by a usual name, as in `{"text": "Question"}`. `encoding` is that of a text file that is not UTF-8,
    as in `"cp1252"`.
    """
    return list(iter_utterances(source, labelled=labelled, columns=columns, encoding=encoding))


def iter_utterances(
    source: Source, *, labelled: bool = False, columns: ColumnNames = None, encoding: str | None = None
) -> Iterator[Utterance]:
    """As `read_utterances`, one at a time."""
    return readers.iter_utterances(
        _loaded(source, "load_utterances"), labelled=labelled, columns=columns, encoding=encoding
    )


def read_examples(
    source: Source, *, columns: ColumnNames = None, encoding: str | None = None
) -> list[examples.Example]:
    """Read training data, and keep each row's file and line."""
    return examples.read_examples(_loaded(source, "load_utterances"), columns=columns, encoding=encoding)


def read_conversations(
    source: Source, *, columns: ColumnNames = None, encoding: str | None = None
) -> list[Conversation]:
    """Read conversations from the same kinds of source as `read_utterances`."""
    return list(iter_conversations(source, columns=columns, encoding=encoding))


def iter_conversations(
    source: Source, *, columns: ColumnNames = None, encoding: str | None = None
) -> Iterator[Conversation]:
    """As `read_conversations`, one at a time."""
    return readers.iter_conversations(
        _loaded(source, "load_conversations"), columns=columns, encoding=encoding
    )


def iter_chats(
    source: Source, *, columns: ColumnNames = None, encoding: str | None = None
) -> Iterator[readers.Chat]:
    """The id and messages of each conversation. A log or stdin is read as its lines arrive."""
    return readers.iter_chats(_loaded(source, "load_conversations"), columns=columns, encoding=encoding)


def read_records(
    source: Source, *, columns: ColumnNames = None, encoding: str | None = None
) -> list[Utterance] | list[Conversation]:
    """Read whichever the source holds. A `tfds:` corpus that offers both gives utterances."""
    try:
        loaded = _loaded(source, "load_utterances")
    except KdcError as error:
        try:
            loaded = _loaded(source, "load_conversations")
        except KdcError:
            raise error from None
    return readers.read_records(loaded, columns=columns, encoding=encoding)


def _loaded(source: Source, loader: str) -> Source:
    if isinstance(source, str) and source.startswith(_TFDS):
        # Imported only here, as it brings TensorFlow with it.
        return getattr(import_module("kdc.datasets.tfds"), loader)(source.removeprefix(_TFDS))
    return source
