"""Finding the tools in what holds them: lists, MCP's responses, LLM requests, and servers by name.

JSON may hold a list of definitions, `{"tools": [...]}`, the JSON-RPC response to `tools/list`, or several
pages of those. A response may be saved as the server-sent events in which it came. Of a log of requests, each
tool has its latest definition. An MCP client's configuration, with `mcpServers`, lists no tools and is
refused: save each server's answer to `tools/list` instead.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from kdc.errors import KdcError
from kdc.readers import json_files
from kdc.readers.cells import items, scalar
from kdc.readers.columns import TOOL, UTTERANCE, Columns
from kdc.readers.rows import Place, Row, fault, reading
from kdc.readers.tool_definitions import SCHEMAS, WRAPPERS, fields_of, parse_tool
from kdc.records import Tool

# With what marks a row as an utterance, whatever other columns it has.
TOOL_OR_TEXT = TOOL | {"text": UTTERANCE["text"], "label": ("labels", "intent")}

_COLUMNS = Columns(TOOL_OR_TEXT)
_LISTS = ("tools", "functions", "functionDeclarations")
# What a list may lie in: a JSON-RPC response, a line of a batch or of a log, and Bedrock's request.
_ENVELOPES = ("result", "body", "params", "request")
_CONFIGS = ("mcpServers", "servers", "context_servers")
_ADDRESSES = ("command", "url", "serverUrl", "httpUrl")
_CONFIG = (
    "is an MCP client's configuration, which names servers and not their tools; "
    "save each server's answer to `tools/list` as SERVER.json in one folder, and give that folder"
)
_CLASH = (
    "has two different tools named {!r}; if they are of two servers, give a folder with a file for each "
    "server, a `server` for each tool, or in Python a dict from each server's name to its tools"
)


def from_rows(path: Path, rows: Iterable[Row], columns: Columns, server: str | None = None) -> list[Tool]:
    """Each distinct tool. A request's definition replaces an earlier one, as tools change during a log."""
    tools: dict[str, Tool] = {}
    for place, row in rows:
        with reading(path, place, "a list of tools"):
            found = {} if is_request(row) else tools
            for tool in _tools(_named(row, columns), server):
                add(found, tool, path, place)
            if found is not tools:
                tools |= found
    return list(tools.values())


def add(tools: dict[str, Tool], tool: Tool, path: Path, place: Place = None) -> None:
    if tools.setdefault(tool.domain, tool) != tool:
        raise fault(path, place, _CLASH.format(tool.domain))


def is_request(row: Any) -> bool:
    """A server may be named `messages` too, and other data has an `input`."""
    fields = _opened(row)
    turns = fields.get("messages", fields.get("contents"))
    if isinstance(turns, list | tuple):
        return not any(map(_is_described, turns[:1]))
    if "input" in fields and "name" not in fields:
        return "model" in fields or "tools" in fields or isinstance(fields["input"], list)
    return False


def is_catalogue(row: Any) -> bool:
    """Whether a row is, by its own look, a described tool or a list of tools, and no request."""
    if isinstance(row, list):
        return any(map(is_catalogue, row[:1]))
    fields = _opened(row)
    if is_request(row) or _COLUMNS.fields_in(fields) & {"text", "label"}:
        return False
    if _has_list(fields) or "jsonrpc" in fields_of(row) or _configured(fields):
        return True
    return any(map(is_catalogue, fields.values())) if _is_by_server(fields) else _is_described(row)


def _is_described(value: Any) -> bool:
    fields = fields_of(value)
    if isinstance(value, Tool) or any("name" in fields_of(fields.get(key)) for key in WRAPPERS):
        return True
    named = _COLUMNS.fields_in(fields)
    return "name" in named and ("description" in named or not fields.keys().isdisjoint(SCHEMAS))


def _tools(value: Any, server: str | None, number: int | None = None) -> Iterator[Tool]:
    fields = _opened(value)
    if isinstance(value, list | tuple):
        for index, item in enumerate(value, 1):
            yield from _tools(item, server, index)
    elif _has_list(fields) or is_request(value):
        for key in _LISTS:
            listed = fields.get(key) or fields_of(fields.get("toolConfig")).get(key) or []
            if isinstance(listed, str) and listed.startswith("["):  # As data sets of logs often hold it.
                listed = json_files.loads(listed)
            if not isinstance(listed, list | tuple):
                raise KdcError(f"`{key}` must be a list, with an object for each tool")
            yield from _tools(listed, fields.get("server") or server)
    elif "jsonrpc" in fields_of(value):  # Any other message of a session has no tools.
        if error := fields.get("error"):
            raise KdcError(f"is a server's error ({str(error)[:200]}); save its answer to `tools/list`")
    elif _configured(fields):
        raise KdcError(_CONFIG)
    elif _is_by_server(fields):
        for name, listed in fields.items():
            yield from _tools(listed, name)
    else:
        tool = parse_tool(value, number)
        yield replace(tool, server=server) if server and not tool.server else tool


def _opened(value: Any) -> Mapping[str, Any]:
    fields = fields_of(value)
    if "name" in fields or "messages" in fields:
        return fields
    return next((inner for key in _ENVELOPES if (inner := fields_of(fields.get(key)))), fields)


def _has_list(fields: Mapping[str, Any]) -> bool:
    return any(key in fields for key in _LISTS) and fields.get("type") not in ("namespace", "mcp_toolset")


def _is_by_server(fields: Mapping[str, Any]) -> bool:
    return bool(fields) and all(
        isinstance(each, list | tuple) or _has_list(_opened(each)) for each in fields.values()
    )


def _configured(fields: Mapping[str, Any]) -> bool:
    servers = (fields_of(each) for key in _CONFIGS for each in fields_of(fields.get(key)).values())
    return any(key in server for server in servers for key in _ADDRESSES)


def _named(row: Any, columns: Columns) -> Any:
    """A table's row, with its columns under the fields' own names."""
    if not isinstance(row, Mapping) or "name" not in columns.fields_in(row) or _is_by_server(row):
        return row
    name, description, server, schema = columns.values(row)
    if isinstance(schema, str) and not re.match(r"\s*(\[\s*)?{", schema):
        schema = [{"name": each.strip()} for each in map(str, items(schema, ",;|\n")) if each.strip()]
    named = {"name": scalar(name), "description": scalar(description), "server": scalar(server)}
    return {**row, **named, "parameters": schema}
