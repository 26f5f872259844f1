"""A grid of cells, from a text file or a sheet: finding its header, and naming the cells below."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Any

from kdc.readers.columns import Columns, plain
from kdc.readers.rows import Cells, Place, Row, fault, note

HEAD = 50  # The header is among this many first rows.


def filled(cells: Iterable[Any]) -> int:
    return sum(bool(str(cell).strip()) for cell in cells)


def header_fields(cells: Sequence[Any], above: Sequence[Any], columns: Columns) -> int:
    """How many fields a row names, or 0 if it cannot be the header."""
    fields = columns.fields_in(cells)
    lookalike = len(fields) == 1 and filled(above) >= filled(cells) > 1  # Data with a label such as `query`.
    return len(fields) if columns.required in fields and not lookalike else 0


def rows(
    path: Path, cells: Iterable[tuple[Place, Sequence[Any]]], title_rows: int, columns: Columns
) -> Iterator[Row]:
    """Name the cells of each row by the first row, the header, or by the later header of a joined file."""
    rest = iter(cells)
    header = _checked(path, *next(rest), columns)
    # A quick test, which most rows fail: a header names the required field.
    key = columns.required
    spellings = {spell(name) for name in columns.names(key) for spell in (str, str.title, str.upper)}
    spellings.update(name for name in header if key in columns.fields_in([name]))
    blank = repeated = short = 0
    for place, row in rest:
        width = len(header)
        if not row or (width > 1 and not str(row[0]).strip() and not filled(row)):
            blank += 1
        elif width > 1 and not spellings.isdisjoint(row) and _is_another_header(row, header, columns):
            header = _checked(path, place, row, columns)
            repeated += 1
        elif len(row) >= width:
            yield place, Cells(zip(header, row, strict=False))
        else:
            short += len(row) == 1
            yield place, Cells(zip_longest(header, row, fillvalue=""))
    note(path, title_rows, "rows above the header, skipped")
    note(path, short, "rows of a single cell, read with the other cells empty")
    note(path, blank, "blank rows, skipped")
    note(path, repeated, "repeats of the header, skipped")


def _checked(path: Path, place: Place, header: Sequence[Any], columns: Columns) -> Sequence[Any]:
    for name, count in Counter(header).items():
        if count > 1 and columns.fields_in([name]):
            raise fault(path, place, f"has two columns named {name!r}; rename or remove one")
    return header


def _is_another_header(row: Sequence[Any], header: Sequence[Any], columns: Columns) -> bool:
    """Other names count only for utterances, as a speaker `user` may well say `text`."""
    same_names = {*map(plain, row), ""} == {*map(plain, header), ""}
    return same_names or columns.fields_in(row) >= {"text", "label"}
