"""A grid of cells, from a text file or a sheet: finding its header, and naming the cells below."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from kdc.readers.columns import Columns
from kdc.readers.rows import Place, Row, fault, note

HEAD = 50  # The header is among this many first rows.


def filled(cells: Iterable[Any]) -> int:
    return sum(bool(str(cell).strip()) for cell in cells)


def header_fields(cells: Sequence[Any], above: Sequence[Any], columns: Columns) -> int:
    """How many fields a row names, or 0 if it cannot be the header."""
    fields = columns.fields_in(cells)
    lookalike = len(fields) == 1 and filled(above) >= filled(cells) > 1  # Data with a label such as `query`.
    return len(fields) if "text" in fields and not lookalike else 0


def rows(
    path: Path, cells: Iterable[tuple[Place, Sequence[Any]]], title_rows: int, columns: Columns
) -> Iterator[Row]:
    """Name the cells of each row by the first row, the header."""
    rest = iter(cells)
    place, header = next(rest)
    names = [name for name in header if columns.fields_in([name])]
    for name in names:
        if names.count(name) > 1:
            raise fault(path, place, f"has two columns named {name!r}; rename or remove one")
    blank = repeated = short = 0
    width, padding = len(header), [""] * len(header)
    for place, row in rest:
        if not row or (width > 1 and not str(row[0]).strip() and not filled(row)):
            blank += 1
        elif row == header and width > 1:
            repeated += 1
        elif len(row) >= width:
            yield place, dict(zip(header, row, strict=False))
        else:
            short += len(row) == 1
            yield place, dict(zip(header, [*row, *padding], strict=False))
    note(path, title_rows, "rows above the header, skipped")
    note(path, short, "rows of a single cell, read with the other cells empty")
    note(path, blank, "blank rows, skipped")
    note(path, repeated, "repeats of the header, skipped")
