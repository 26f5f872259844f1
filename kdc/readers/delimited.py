"""CSV and TSV. The header, or else the rows, show which separator a file has.

That is a comma, a tab, `;` or `|`. The header is among the first 50 lines, and titles above it are skipped.
Files may be joined, each with its header. A column without a name is not read.
"""

import csv
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

from kdc.errors import DataError
from kdc.limits import MAX_LINE
from kdc.readers import grid, text, watson
from kdc.readers.columns import Columns
from kdc.readers.rows import Row, note

_SEPARATORS = ",\t;|"
_NO_SEPARATOR = "\x1f"  # In a file of one column, a comma is text.
_LONGEST_HEADER = 100_000
_SAMPLE = 5_000  # Lines that show whether a file is Watson's, in which the first row's intent recurs.


def has_header(head: Sequence[str], columns: Columns) -> bool:
    """For a file of unknown kind, where a lone `query` is more likely an utterance."""
    fields, index, _ = _find_header(head, columns)
    first = not grid.filled(head[:index])
    is_named = fields == 1 and first and (bool(columns.chosen) or "text" in head[index].lower())
    return fields > 1 or is_named or bool(columns.positions)


def is_header(line: str, columns: Columns) -> bool:
    """For a line that may be a request instead, as `text` and `text, please` are."""
    fields, _, separator = _find_header([line], columns)
    has_columns = separator != _NO_SEPARATOR and f"{separator} " not in line
    return fields > 1 or (fields == 1 and has_columns) or bool(columns.positions)


def _find_header(head: Sequence[str], columns: Columns) -> tuple[int, int, str]:
    """The line that names the most fields: how many (0 if there is no header), its index, its separator."""
    best = (0, 0, ",")
    for separator in _SEPARATORS:
        above: list[str] = []
        for index, line in enumerate(head):
            cells = _cells(line, separator)
            fields = grid.header_fields(cells, above, columns)
            if (fields, -index) > (best[0], -best[1]):
                best = (fields, index, separator)
            above = cells or above
    fields, index, separator = best
    if fields and not any(len(_cells(head[index], other)) > 1 for other in _SEPARATORS):
        separator = _NO_SEPARATOR
    return fields, index, separator


def _cells(line: str, separator: str) -> list[str]:
    return next(csv.reader([line[:_LONGEST_HEADER]], delimiter=separator, skipinitialspace=True), [])


def rows(path: Path, lines: Iterable[str], columns: Columns, head_size: int = grid.HEAD) -> Iterator[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
    head, lines = text.head(lines, head_size)
    fields, start, separator = _find_header(head, columns)
    if fields and not grid.has_no_header(_cells(next(filter(str.strip, head)), separator), columns):
        cells = _parsed(path, islice(lines, start, None), start, separator)
        yield from grid.rows(path, cells, grid.filled(head[:start]), columns)
    else:
        head, lines = (head, lines) if columns.chosen else text.head(lines, _SAMPLE)
        yield from _headless_rows(path, head, lines, columns)


def _headless_rows(path: Path, head: list[str], lines: Iterable[str], columns: Columns) -> Iterator[Row]:
    start = next((index for index, line in enumerate(head) if line.strip(f" {_SEPARATORS}")), 0)
    separator = _find_separator(head[start:])
    if not (sample := _sample(head[start:], separator)):
        return
    cells = _parsed(path, islice(lines, start, None), start, separator, len(sample[0]))
    if columns.positions:
        yield from grid.numbered_rows(path, cells, len(sample[0]), columns)
    elif not columns.chosen and columns.fields_in(["label"]) and watson.is_table(sample):
        yield from grid.rows(path, cells, 0, columns, watson.HEADER)
    else:
        found = max((_cells(head[start], separator) for separator in _SEPARATORS), key=len)
        remedy = (
            "" if columns.chosen else f". Without a header, give positions: --column {columns.required}=1"
        )
        raise DataError(path, columns.missing(columns.required, found) + remedy, start + 1)


def _find_separator(head: Sequence[str]) -> str:
    """The one that divides the most rows as it does the first. In a tie, commas are likely the text's own."""

    def share(separator: str) -> float:
        widths = list(map(len, _sample(head, separator)))
        return widths.count(widths[0]) / len(widths) if widths and widths[0] > 1 else 0

    best = max("\t;|,", key=share)
    return best if share(best) >= 0.5 else _NO_SEPARATOR


def _sample(head: Sequence[str], separator: str) -> list[list[str]]:
    lines = (line[:_LONGEST_HEADER] + "\n" for line in head)
    return list(filter(grid.filled, csv.reader(lines, delimiter=separator, skipinitialspace=True)))


def _parsed(path: Path, lines: Iterable[str], start: int, separator: str, width: int = 0) -> Iterator[Row]:
    """Without a `width`, the first row is the header."""
    ended = (line + "\n" for line in lines)
    reader = csv.reader(ended, delimiter=separator, skipinitialspace=True, strict=True)
    line, doubtful = start + 1, []
    named, unnamed, first = width, 0, "first row" if width else "header"
    try:
        for cells in reader:
            if not width:
                named, width = max(index + 1 for index, cell in enumerate(cells) if cell.strip()), len(cells)
            if len(cells) > named and grid.filled(cells[named:]):
                if len(cells) > width:
                    problem = f"has more cells than the {first}'s {width}; put quotes around a text"
                    remedy = f"that holds {separator!r}, or name the further column"
                    raise DataError(path, f"{problem} {remedy}", line)
                unnamed += 1
            end = start + reader.line_num
            if end > line and any(_looks_like_rows(cell, separator, named) for cell in cells):
                doubtful.append(line)
            yield line, cells
            line = end + 1
    except csv.Error as error:
        remedy = 'close it, and write a quote inside a quoted text as ""'
        raise DataError(path, f"has a quoted cell that does not end well ({error}); {remedy}", line) from None
    note(path, unnamed, "rows with a cell in a column that has no name, read without it")
    if doubtful:
        note(path, len(doubtful), f"cells that a stray quote may have run over rows, from line {doubtful[0]}")


def _looks_like_rows(cell: str, separator: str, width: int) -> bool:
    *whole, _ = cell.strip().split("\n")
    return bool(whole) and all(line.count(separator) >= width - 1 for line in whole)
