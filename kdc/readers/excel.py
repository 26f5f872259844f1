"""Excel workbooks: the first visible sheet that has a header.

Only `.xlsx` and `.xlsm` are read, so save `.xls` and `.ods` as `.xlsx` first.
"""

import re
import warnings
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from kdc.errors import DataError
from kdc.readers import archives, grid, text
from kdc.readers.columns import Columns
from kdc.readers.rows import Row, note, reading

_ESCAPED = re.compile(r"_x(00[01][0-9A-Fa-f])_")  # How a workbook stores a control character.


def rows(path: Path, columns: Columns) -> Iterator[Row]:
    import openpyxl

    with archives.opened(path), path.open("rb") as file, reading(path, None, "an Excel workbook"):
        with warnings.catch_warnings(action="ignore"):  # About styles, which are of no use here.
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
        found: list[Any] = []
        for sheet in sheets:
            head, cells = text.head(_cells(sheet), grid.HEAD)
            used = [(index, row) for index, (_, row) in enumerate(head) if grid.filled(row)]
            if used and grid.has_no_header(used[0][1], columns):
                width = max(len(row) for _, row in used)
                yield from grid.numbered_rows(path, islice(cells, used[0][0], None), width, columns)
                break
            above: list[Any] = [[], *(row for _, row in used)]
            fields = [grid.header_fields(row, above[at], columns) for at, (_, row) in enumerate(used)]
            if any(fields):
                titles = fields.index(max(fields))
                yield from grid.rows(path, islice(cells, used[titles][0], None), titles, columns)
                break
            found = found or (used[0][1] if used else [])
        else:
            raise DataError(path, columns.missing(columns.required, found))
        note(path, len(sheets) - 1, f"sheets other than {sheet.title!r}, not read")


def _cells(sheet: Any) -> Iterator[Row]:
    sheet.reset_dimensions()  # Other programs often record a wrong size, which would cut rows off.
    for number, row in enumerate(sheet.iter_rows(), 1):
        yield f"sheet {sheet.title!r}, row {number}", [_shown(cell) for cell in row]


def _shown(cell: Any) -> Any:
    """The value, with the leading zeros that a format such as `000` shows."""
    if type(cell.value) is int and set(cell.number_format) == {"0"}:
        return str(cell.value).zfill(len(cell.number_format))
    if isinstance(cell.value, str):
        return _ESCAPED.sub(lambda found: chr(int(found[1], 16)), cell.value)
    return "" if cell.value is None else cell.value
