"""Reading tools from a file, a folder with a file for each server, or Python objects."""

import re
from collections.abc import Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from kdc.errors import DataError, KdcError
from kdc.readers import _GIVEN, ColumnNames, _items, _path, formats, text, tool_lists
from kdc.readers.columns import TOOL, UTTERANCE, Columns
from kdc.readers.rows import Row, note, numbered
from kdc.readers.tool_definitions import fields_of
from kdc.readers.tool_definitions import parse_tools as parse_tools
from kdc.records import Tool

_JSON = re.compile(r"\s*(```\w*\s*)?[\[{]")
_TOOL_KEY = re.compile(r'"(tools|functions?|jsonrpc|\w*servers|(tool.?|function.?)?name|tool)"\s*:', re.I)
_REQUEST_KEY = re.compile(r'"(messages|input|tools)"\s*:')


def read_tools(source: Any, *, columns: ColumnNames = None, encoding: str | None = None) -> list[Tool]:
    """Read tools as MCP, OpenAI or Anthropic lists them, or from a table of names and descriptions.

    The source is a file, `-`, a folder with a file for each server, a DataFrame, a list of dicts or of an
    SDK's objects, MCP's `ListToolsResult`, or a dict from each server's name to its list. `columns` and
    `encoding` are as in `read_utterances`, for the fields `name`, `description`, `server` and `parameters`.
    """
    path, names = _path(source), Columns(TOOL, columns)
    if path is _GIVEN:
        is_one = isinstance(source, Mapping | Tool) or fields_of(source).keys() & {"tools", "description"}
        return tool_lists.from_rows(path, [(None, source)] if is_one else numbered(_items(source)), names)
    tools: dict[str, Tool] = {}
    for file in _files(path):
        server = Path(re.sub(r"(?i)\.gz$", "", file.name)).stem if path.is_dir() else None
        for tool in tool_lists.from_rows(file, formats.table_rows(file, names, encoding), names, server):
            tool_lists.add(tools, tool, file)
    if not tools:
        raise DataError(path, "holds no tools; check that it is the right file or folder")
    if path.is_dir():
        note(path, len(formats.walk(path)) - len(_files(path)), "other files, not read")
    try:
        names.check_chosen()
    except KdcError as error:
        raise DataError(path, str(error)) from None
    return list(tools.values())


def holds_tools(source: Any, *, columns: ColumnNames = None, encoding: str | None = None) -> bool:
    """Whether a path is a catalogue of tools, and neither utterances nor an agent's log."""
    if not (path := _on_disk(source)):
        return False
    if columns:
        return columns.keys() <= TOOL.keys()
    files = _files(path)
    if path.is_dir() and any(file not in files for file in formats.walk(path) if formats.is_data(file)):
        return False  # A bot's project or a chat export.
    return any(_is_catalogue(file, encoding) for file in files[:3])


def offered_tools(source: Any, *, columns: ColumnNames = None, encoding: str | None = None) -> list[Tool]:
    """The tools that the requests of an agent's log offer, each as last defined. Other data has none."""
    if not (path := _on_disk(source)):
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
    if _JSON.match(start) and not _TOOL_KEY.search(start):  # So a large document is not parsed for nothing.
        return False
    if not formats.is_table(file) and not _JSON.match(start):
        return False
    # A table's header is found by its text column, and its other columns are of use too.
    if any(
        "text" in Columns(UTTERANCE).fields_in(fields_of(row)) for _, row in _head(file, UTTERANCE, encoding)
    ):
        return False
    return any(tool_lists.is_catalogue(row) for _, row in _head(file, TOOL, encoding))


def _head(file: Path, usual: Mapping[str, tuple[str, ...]], encoding: str | None) -> Iterator[Row]:
    try:
        yield from text.head(formats.file_rows(file, Columns(usual), encoding), 3)[0]
    except DataError:
        return
