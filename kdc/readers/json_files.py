"""JSON and JSON Lines.

A `.jsonl`, `.ndjson` or `.json` file, or one whose first line shows it, has an object a line or one list of
objects. A list is held whole while it is read.
"""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import orjson

from kdc.errors import DataError
from kdc.limits import MAX_NESTING, TOO_DEEP
from kdc.readers import text
from kdc.readers.rows import Row, numbered

_STRING_OR_NAN = re.compile(r'"(?:[^"\\]|\\.)*+"?|NaN')
_DIGITS, _LONG_NUMBER = bytes.maketrans(b"123456789", b"0" * 9), b"0" * 19  # Faster than a pattern.
_HEX_ESCAPE = re.compile(r"\\\\|\\x([01][0-9A-F])")  # An escaped backslash is passed over.


def loads(content: str) -> Any:
    """Also with Python's NaN for a gap in a data frame, and the `\\x0C` of some Telegram exports."""
    try:
        value = orjson.loads(content)
    except orjson.JSONDecodeError:
        value = orjson.loads(content := _STRING_OR_NAN.sub(_as_standard, content))
    if _LONG_NUMBER not in content.encode().translate(_DIGITS) or is_too_deep(content, value):
        return value
    return json.loads(content)  # orjson makes a float of an integer of over 64 bits.


def _as_standard(token: re.Match[str]) -> str:
    if token[0] == "NaN":
        return "null"
    return _HEX_ESCAPE.sub(lambda escape: f"\\u00{escape[1]}" if escape[1] else escape[0], token[0])


def parse(path: Path, content: str, line: int = 1) -> Any:
    try:
        value = loads(content)
    except orjson.JSONDecodeError as error:
        problem = f"is not valid JSON ({error.msg}, at column {error.colno}); mend it there"
        raise DataError(
            path, TOO_DEEP if "depth" in error.msg else problem, line + error.lineno - 1
        ) from None
    if is_too_deep(content, value):
        raise DataError(path, TOO_DEEP, line)
    return value


def is_too_deep(content: str, value: Any) -> bool:
    """Whether the value that was parsed from `content` is nested past the limit."""
    if len(content) <= 2 * MAX_NESTING or content.count("[") + content.count("{") <= MAX_NESTING:
        return False
    level = [value] if isinstance(value, list | dict) else []
    for _ in range(MAX_NESTING):
        inside = (item for outer in level for item in (outer.values() if type(outer) is dict else outer))
        level = [item for item in inside if type(item) in (list, dict)]
    return bool(level)


def line_rows(path: Path, lines: Iterable[str]) -> Iterator[Row]:
    """A row a line, each as soon as it arrives."""
    for number, line in enumerate(lines, 1):
        if line and not line.isspace():
            yield number, parse(path, line, number)


def rows(path: Path, lines: Iterable[str]) -> Iterator[Row]:
    """JSON Lines if the first line is a whole value, or else one document, whose items are rows if a list."""
    first, lines = text.first_line(lines)
    try:
        whole = loads(first)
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
