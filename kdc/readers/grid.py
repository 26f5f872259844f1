"""A grid of cells, from a text file or a sheet: finding its header, and naming the cells below."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any

from kdc.readers.columns import Columns, is_heading, plain
from kdc.readers.rows import Cells, Place, Row, fault, note

HEAD = 50  # The header is among this many first rows.


def filled(cells: Iterable[Any]) -> int:
    return sum(bool(str(cell).strip()) for cell in cells)


def header_fields(cells: Sequence[Any], above: Sequence[Any], columns: Columns) -> int:
    """How many fields a row names, or 0 if it cannot be the header."""
    fields = columns.fields_in(cells)
    lookalike = len(fields) == 1 and filled(above) >= filled(cells) > 1  # Data with a label such as `query`.
    return len(fields) if columns.required in fields and not lookalike else 0


def has_no_header(first: Sequence[Any], columns: Columns) -> bool:
    """Whether the user's numbers are positions. They are names in a header of numbers, as pandas writes."""
    names = set(map(plain, first)) - {""}
    is_header = all(map(str.isdigit, names)) and names >= set(map(str, columns.positions.values()))
    return columns.required in columns.positions and not is_header


def numbered_rows(path: Path, cells: Iterable[Row], width: int, columns: Columns) -> Iterator[Row]:
    """Name the cells of each row by their positions. A first row that is plainly a header is skipped."""
    rest = iter(cells)
    place, first = next(rest)
    header, key = [str(position) for position in range(1, width + 1)], columns.required
    if key not in columns.positions:
        raise fault(path, place, f"needs a position for the {key} too, as in --column {key}=1")
    is_header = is_heading(dict(enumerate(first, 1)).get(columns.positions[key]))
    note(path, int(is_header), "rows that look like a header, skipped")
    return rows(path, rest if is_header else chain([(place, first)], rest), 0, columns, header)


def rows(
    path: Path, cells: Iterable[Row], title_rows: int, columns: Columns, header: Sequence[Any] = ()
) -> Iterator[Row]:
    """Name the cells of each row by the header: the given one, or the first row and those of joined files."""
    rest, spellings = iter(cells), set()
    if not header:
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
    fields = columns.fields_in(row)
    return same_names or ("text" in fields and not fields.isdisjoint(("label", "labels")))
