"""Reading tools from a file, a folder with a file for each server, or Python objects.

In a folder, a file's name without its extension is the server. A table has a tool a row, whose `parameters`
are a JSON Schema or a list of names. An identical repeat is dropped, and two different tools with one name
are an error unless their servers differ.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any

from kdc.errors import DataError
from kdc.readers import _GIVEN, ColumnNames, _checked, _items, _path, formats, text, tool_lists
from kdc.readers.columns import TOOL, Columns
from kdc.readers.rows import Row, note, numbered
from kdc.readers.tool_definitions import parse_tools as parse_tools
from kdc.records import Tool

_SUFFIX = re.compile(r"\.\w+(\.gz)?$", re.I)
_JSON = re.compile(r"\s*(```\w*\s*)?[\[{]")
_TOOL_KEY = re.compile(r'"(tools|functions?|jsonrpc|\w*servers|(tool.?|function.?)?name|tool)"\s*:', re.I)
_SCHEMA_KEY = re.compile(r'"input_?schema"\s*:', re.I)
_REQUEST_KEY = re.compile(r'"(messages|input|tools)"\s*:')


def read_tools(source: Any, *, columns: ColumnNames = None, encoding: str | None = None) -> list[Tool]:
    """Read tools as MCP, OpenAI or Anthropic lists them, or from a table of names and descriptions.

    The source is a file, `-`, a folder with a file for each server, a DataFrame, a list of dicts or of an
    SDK's objects, MCP's `ListToolsResult`, or a dict from each server's name to its list. `columns` and
    `encoding` are as in `read_utterances`, for the fields `name`, `description`, `server` and `parameters`.
    """
    path, names = _path(source), Columns(TOOL, columns)
    tools: dict[str, Tool] = {}
    for file, rows, server in _lists(source, path, names, encoding):
        for tool in tool_lists.from_rows(file, rows, names, server):
            tool_lists.add(tools, tool, file)
    note(path, sum(not tool.description for tool in tools.values()), "tools without a description")
    return list(_checked(path, iter(tools.values()), names, "tools"))


def _lists(
    source: Any, path: Path, names: Columns, encoding: str | None
) -> Iterator[tuple[Path, Iterable[Row], str | None]]:
    """Each file's rows, and its server."""
    if isinstance(source, Mapping) or hasattr(source, "model_dump"):  # An SDK's object is iterable too.
        yield path, [(None, source)] if source else [], None
    elif path is _GIVEN:
        items = _items(source)
        yield path, numbered(items) if isinstance(items, Iterable) else [(None, source)], None
    elif not path.is_dir():
        yield path, formats.table_rows(path, names, encoding), None
    else:
        files = _files(path)
        for file in files:
            yield file, formats.table_rows(file, names, encoding), _SUFFIX.sub("", file.name)
        note(path, len(formats.walk(path)) - len(files), "other files, not read")


def holds_tools(source: Any, *, columns: ColumnNames = None, encoding: str | None = None) -> bool:
    """Whether a path is a catalogue of tools, and neither utterances nor an agent's log."""
    if not (path := _on_disk(source)):
        return False
    if columns:
        return columns.keys() <= TOOL.keys()
    files = _files(path)
    if path.is_dir() and set(filter(formats.is_data, formats.walk(path))) != set(files):
        return False  # A bot's project or a chat export.
    return any(_is_catalogue(file, encoding) for file in files[:3])


def offered_tools(source: Any, *, columns: ColumnNames = None, encoding: str | None = None) -> list[Tool]:
    """The tools that the requests of an agent's log offer, each as last defined. Other data has none."""
    if columns or not (path := _on_disk(source)):
        return []
    tools: dict[str, Tool] = {}
    for file in formats.shards_of(path) if path.is_dir() else [path]:
        start = _start(file, encoding)
        if not (_JSON.match(start) and _REQUEST_KEY.search(start)):
            break
        head, rows = text.head(formats.table_rows(file, Columns(TOOL), encoding), 1)
        if not any(tool_lists.is_request(row) for _, row in head):
            break
        requests = ((place, row) for place, row in rows if tool_lists.is_request(row))
        tools |= {tool.domain: tool for tool in tool_lists.from_rows(file, requests, Columns(TOOL))}
    return list(tools.values())


def _on_disk(source: Any) -> Path | None:
    """Not stdin or a pipe, which can be read only once."""
    if not isinstance(source, str | PathLike) or str(source) in ("-", ""):
        return None
    path = Path(source).expanduser()
    return path if path.is_file() or path.is_dir() else None


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    return [file for file in formats.walk(path) if file.parent == path and formats.is_table(file)]


def _start(file: Path, encoding: str | None) -> str:
    return "" if formats.is_binary(file) else next(text.pieces(file, encoding, lenient=True))


def _is_catalogue(file: Path, encoding: str | None) -> bool:
    start = _start(file, encoding)
    is_json = _JSON.match(start) or start.startswith(formats.EVENT_FIELDS)
    if not (_TOOL_KEY.search(start) if is_json else formats.is_table(file)):
        return False  # So a large document is not parsed for nothing.
    try:
        rows = formats.table_rows(file, Columns(tool_lists.TOOL_OR_TEXT), encoding)
        # A list may open with built-in tools, which have no name.
        head = [row for _, row in islice(rows, 10 if is_json else 1)]
    except DataError:
        return bool(_SCHEMA_KEY.search(start))  # Its reader will name the fault.
    return any(map(tool_lists.is_catalogue, head)) and not any(map(formats.is_document, head))
