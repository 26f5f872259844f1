"""Requests on stdin, whose writer may wait for each answer. So only the first line can choose a format.

- A JSON object starts JSON Lines. Blank lines are then skipped, and a line that is no JSON object is a plain
  request, with a note.
- A header of two or more columns, such as `id,text`, starts CSV or TSV. A table of one column needs
  `--column text=NAME`.
- `[` or `{` alone, or the start of a list of objects, starts a JSON document, which is answered when stdin
  ends.
- After anything else, even `text`, each line is one request, without any `__label__` words.

Blank lines before the first are empty requests. Only a line feed ends a plain request, and a byte that cannot
be decoded becomes U+FFFD. A record without a text, or past a limit, is an error. With `labelled=True`, as in
training, stdin is read as strictly as a file.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import chain

import orjson

from kdc.readers import delimited, formats, grid, json_files, plain, text
from kdc.readers.columns import Columns
from kdc.readers.rows import Row, note
from kdc.readers.text import STDIN
from kdc.records import Utterance

_DOCUMENT = re.compile(r'\s*([\[{]\s*$|\[\s*\{\s*("|$))')


def rows(columns: Columns, encoding: str | None) -> Iterator[Row]:
    """A row for each line, unless the first that is not blank starts JSON or is a table's header."""
    lines = _lines(encoding)
    for blanks, line in enumerate(lines):
        if line.strip():
            yield from _rows(line, chain([""] * blanks, [line], lines), blanks, columns)
            return
        yield blanks + 1, Utterance("")


def _lines(encoding: str | None) -> Iterator[str]:
    damaged = 0
    for line in text.lines(STDIN, encoding, lenient=True):
        damaged += "\ufffd" in line
        yield line
    note(STDIN, damaged, f"bytes that could not be decoded were replaced; {text.OTHER_ENCODING}. Lines")


def _rows(first: str, lines: Iterable[str], blanks: int, columns: Columns) -> Iterator[Row]:
    if _DOCUMENT.match(first):
        return formats.json_rows(STDIN, json_files.rows(STDIN, lines))
    if _is_object(first):
        return formats.json_rows(STDIN, _json_lines(lines))
    has_header = delimited.is_header(first.partition("\r")[0], columns)
    if has_header or columns.chosen:
        parts = (part for line in lines for part in line.removesuffix("\r").split("\r"))
        return delimited.rows(STDIN, parts, columns, blanks + 1 if has_header else grid.HEAD)
    return ((number, _request(line)) for number, line in enumerate(lines, 1) if number > blanks)


def _is_object(line: str) -> bool:
    try:
        return isinstance(json_files.loads(line), dict)
    except orjson.JSONDecodeError:
        return False


def _json_lines(lines: Iterable[str]) -> Iterator[Row]:
    for number, line in enumerate(lines, 1):
        if _is_object(line):
            yield number, json_files.parse(STDIN, line, number)
        elif line.strip():
            note(STDIN, number, "not a JSON object, so read as plain text. Line")
            yield number, Utterance(line)


def _request(line: str) -> dict[str, str | None]:
    words, labels = plain.parse(line)
    return {"text": words, "label": labels[0] if labels else None}
