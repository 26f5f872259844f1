"""Training data whose rows know where they stand, so that a report can point to them."""

from dataclasses import dataclass
from pathlib import Path

from kdc.readers import _GIVEN, ColumnNames, Source, _checked, _path, _tables, utterances
from kdc.readers.columns import UTTERANCE, Columns
from kdc.readers.rows import Place
from kdc.readers.tools import holds_tools, read_tools
from kdc.records import Tool, Utterance


@dataclass(frozen=True, slots=True)
class Example:
    """A labelled utterance, and where it was read."""

    row: Utterance
    file: str | None  # None for rows that were given in Python.
    place: Place


def read_examples(
    source: Source, *, columns: ColumnNames = None, encoding: str | None = None
) -> list[Example]:
    """Read labelled utterances, or tools, whose descriptions are their examples."""
    if isinstance(source, list) and source and isinstance(source[0], Example):
        return source
    path, names = _path(source), Columns(UTTERANCE, columns)
    are_tools = isinstance(source, list) and source and isinstance(source[0], Tool)
    if are_tools or holds_tools(source, columns=columns, encoding=encoding):
        return [
            Example(Utterance(tool.description or tool.name, tool.domain), _name(path), f"tool {tool.name!r}")
            for tool in read_tools(source, columns=columns, encoding=encoding)
        ]
    found = (
        Example(row, _name(file), place)
        for file, rows in _tables(source, UTTERANCE, columns, encoding)
        for place, row in utterances.from_rows(file, rows, names, labelled=True)
    )
    return list(_checked(path, found, names, "utterances"))


def _name(file: Path) -> str | None:
    return None if file is _GIVEN else str(file)
