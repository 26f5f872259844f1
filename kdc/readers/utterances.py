"""Rows as utterances."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from kdc.errors import KdcError
from kdc.readers.cells import items, scalar
from kdc.readers.columns import Columns
from kdc.readers.rows import Row, fault, is_whole, note
from kdc.records import Utterance


def from_rows(path: Path, rows: Iterable[Row], columns: Columns, labelled: bool) -> Iterator[Utterance]:
    empty = 0
    for place, row in rows:
        try:
            utterance = row if isinstance(row, Utterance) else _utterance(*columns.values(row))
            if labelled and utterance.label is None:
                if row is not utterance and "label" not in columns.fields_in(row):
                    raise KdcError(columns.missing("label", row))
                raise KdcError("has no label; give it one (oos if it is out of scope), or remove it")
        except KdcError as error:
            if is_whole(row):
                raise fault(path, None, "holds conversations, and a router reads utterances") from None
            raise fault(path, place, error) from None
        empty += not utterance.text
        yield utterance
    note(path, empty if labelled else 0, "rows with a label and no text, kept")


def _utterance(text: object, label: object, enabled: object, history: object, group: object) -> Utterance:
    words = scalar(text)
    return Utterance(
        "" if words is None else words,
        scalar(label),
        () if enabled is None else items(enabled, ",;|\n"),
        () if history is None else items(history, "\n"),
        scalar(group),
    )
