"""JSON and JSON Lines."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import orjson

from kdc.errors import DataError
from kdc.readers import text
from kdc.readers.rows import Row, numbered


def parse(path: Path, content: str | bytes, line: int = 1) -> Any:
    try:
        return orjson.loads(content)
    except orjson.JSONDecodeError as error:
        problem = f"is not valid JSON ({error.msg}, at column {error.colno}); mend it there"
        raise DataError(path, problem, line + error.lineno - 1) from None


def line_rows(path: Path, lines: Iterable[str]) -> Iterator[Row]:
    """A row a line, each as soon as it arrives."""
    for number, line in enumerate(lines, 1):
        if line and not line.isspace():
            yield number, parse(path, line.lstrip("\ufeff"), number)  # Joined files each bring a mark.


def rows(path: Path, lines: Iterable[str]) -> Iterator[Row]:
    """JSON Lines if the first line is a whole value, or else one document, whose items are rows if a list."""
    first, lines = text.first_line(lines)
    try:
        whole = orjson.loads(first)
    except orjson.JSONDecodeError:
        if first.startswith("{") and first.endswith("}"):  # A broken line: say so without waiting for more.
            return line_rows(path, lines)
        return _document_rows(parse(path, "\n".join(lines))) if first else iter(())
    if isinstance(whole, dict):
        return line_rows(path, lines)
    head, values = text.head(line_rows(path, lines), 2)
    return _document_rows(whole) if len(head) == 1 else values


def _document_rows(document: Any) -> Iterator[Row]:
    return numbered(document) if isinstance(document, list) else iter([(None, document)])
