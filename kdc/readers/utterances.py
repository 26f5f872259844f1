"""Rows as utterances.

A row's `label` goes before a column named `labels`, unless that is a JSON list that starts with the label, as
kdc writes it. `--column labels=NAME` reads the list instead. A `labels` value that holds no names is not
read, such as a list of objects, or one of numbers that repeat, as in a multi-hot vector.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from numbers import Integral
from pathlib import Path
from typing import Any

from kdc.errors import KdcError
from kdc.readers import agent_logs, conversations, openai, text
from kdc.readers.cells import items, scalar
from kdc.readers.columns import MESSAGE, Columns
from kdc.readers.rows import Cells, Place, Row, fault, is_whole, note
from kdc.records import Utterance

_WHOLE = re.compile(r"\s*(0|-?[1-9][0-9]*)\.0*\s*")


def from_rows(
    path: Path, rows: Iterable[Row], columns: Columns, labelled: bool
) -> Iterator[tuple[Place, Utterance]]:
    head, rows = text.head(rows, 1)
    if any(_is_log(row, columns) for _, row in head):
        turns = agent_logs.utterances(path, conversations.from_rows(path, rows, Columns(MESSAGE)), labelled)
        yield from ((_conversation_of(turn, path), turn) for turn in turns)
        return
    empty = 0
    for place, row in rows:
        try:
            utterance = row if isinstance(row, Utterance) else _utterance(row, columns)
            if labelled and utterance.label is None:
                if row is not utterance and not columns.fields_in(row) & {"label", "labels"}:
                    raise KdcError(columns.missing("label", row))
                raise KdcError("has no label; give it one (oos if it is out of scope), or remove it")
        except KdcError as error:
            if is_whole(row):
                raise agent_logs.not_utterances(path) from None
            raise fault(path, place, error) from None
        empty += not utterance.text
        yield place, utterance
    note(path, empty if labelled else 0, "rows with a label and no text, kept")


def _conversation_of(turn: Utterance, path: Path) -> str:
    """Its id or, where it has none, its number."""
    return "conversation " + str(turn.group).removeprefix(f"{path}:")


def _is_log(row: Any, columns: Columns) -> bool:
    """Whether a row is a conversation or an API's message, and has no text of its own."""
    has_text = isinstance(row, Mapping) and "text" in columns.fields_in(row)
    is_message = type(row) is not Cells and openai.is_message(row)
    return not has_text and not columns.chosen and (is_whole(row) or is_message)


def _utterance(row: Any, columns: Columns) -> Utterance:
    said, label, enabled, history, group, labels = columns.values(row)
    names = () if enabled is None else items(enabled, ",;|\n")
    if type(row) is Cells:
        label, group = _whole(label), group and _whole(group)
        if isinstance(enabled, str) and "." in enabled:
            names = list(map(_whole, names))
    words, turns = scalar(said), () if history is None else items(history, "\n")
    return Utterance(
        "" if words is None else words, scalar(label), names, turns, scalar(group), _labels(labels, label)
    )


def _labels(cell: Any, label: Any) -> list[Any] | None:
    """A blank cell is no label, where `[]` is out of scope. Other data has a column of this name too."""
    if cell is None or _is_blank(cell):
        return None
    if not _is_blank(label):  # Only a record that kdc wrote has both.
        is_record = isinstance(cell, list | tuple) and type(label) is str and label == next(iter(cell), "oos")
        return cell if is_record else None
    names = list(map(_whole, items(cell, ",;|\n")))
    if isinstance(cell, dict) or not all(isinstance(name, str | Integral | None) for name in names):
        return None
    is_vector = len(set(names)) < len(names) and all(str(name).lstrip("-").isdigit() for name in names)
    return None if is_vector else names


def _is_blank(cell: Any) -> bool:
    return (cell := scalar(cell)) is None or (isinstance(cell, str) and not cell.strip())


def _whole(name: Any) -> Any:
    """Data frames write 7 as 7.0 in a column that has gaps."""
    if type(name) is not str:
        return scalar(name)
    return found[1] if "." in name and (found := _WHOLE.fullmatch(name)) else name
