"""One tool's definition, as MCP, OpenAI, Anthropic, Bedrock or LangChain has it.

It is a dict or an SDK's object, and one list may mix these kinds:

- MCP's `{"name": ..., "title": ..., "description": ..., "inputSchema": ...}`.
- OpenAI's `{"type": "function", "function": {...}}`, its `custom` tools, an item of the older `functions`, or
  the flat form of the Responses API.
- Anthropic's, with an `input_schema`; Bedrock's `{"toolSpec": {...}}`; and LangChain's `BaseTool`.
- A provider's built-in tool, such as `{"type": "web_search"}`. Without a name, it goes by its type, less any
  date or `_preview`. kdc has an English description for the common ones.
- A namespace, or a remote MCP server. It is one tool, named by its `name` or `server_label`, and the tools
  that it lists are its parameters.
"""

import re
import reprlib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any

import orjson

from kdc.errors import KdcError
from kdc.readers import schemas
from kdc.readers.columns import plain
from kdc.records import Tool

WRAPPERS = ("function", "custom", "toolSpec")  # Keys that hold the definition itself.
SCHEMAS = ("inputSchema", "input_schema", "parameters", "args_schema", "params_json_schema")

_VERSION = re.compile(r"((_use)?_preview)?(_\d{8}|_\d{4}_\d\d_\d\d)?$")
# Providers' own tools come without a description. These stand in, by type.
_BUILT_IN = {
    kind: description
    for kinds, description in {
        "web_search": "Search the web for news and other current information.",
        "web_fetch": "Fetch and read the web page or PDF at a URL.",
        "file_search": "Search the uploaded files and documents.",
        "code_interpreter code_execution": "Run Python code to calculate, analyse data and draw charts.",
        "bash shell local_shell": "Run a shell command in a terminal.",
        "text_editor apply_patch": "View, create and edit text files and source code.",
        "computer computer_toolset": "Use a computer's screen, mouse and keyboard.",
        "browser_toolset": "Use a web browser to open pages, click and fill in forms.",
        "image_generation": "Draw, generate or edit an image or picture.",
        "clock": "Tell the current date and time.",
        "memory": "Remember information, and recall it in later conversations.",
    }.items()
    for kind in kinds.split()
}
_tool = lru_cache(maxsize=2**15)(Tool)


def parse_tools(definitions: Iterable[Any]) -> list[Tool]:
    """A tool for each definition, in order. A definition is a dict, an SDK's object or a `kdc.Tool`."""
    if isinstance(definitions, str | Mapping) or not isinstance(definitions, Iterable):
        raise KdcError(f"`tools` must be a list of tools, not {reprlib.repr(definitions)}")
    return [_parse_again(definition, number) for number, definition in enumerate(definitions, 1)]


def _parse_again(definition: Any, number: int) -> Tool:
    """An agent offers the same tools on every turn, and a dict is written out far sooner than it is read."""
    if type(definition) is dict:
        with suppress(orjson.JSONEncodeError, KdcError):
            return _parse_json(orjson.dumps(definition, option=orjson.OPT_PASSTHROUGH_DATACLASS))
    return parse_tool(definition, number)


@lru_cache(maxsize=2**15)
def _parse_json(definition: bytes) -> Tool:
    return parse_tool(orjson.loads(definition))


def parse_tool(definition: Any, number: int | None = None) -> Tool:
    """An error names the tool, or else its number in the list."""
    if isinstance(definition, Tool):
        return definition
    name = None
    try:
        fields = outer = fields_of(definition)
        if not fields:
            example = '{"name": "get_weather", "description": "..."}'
            raise KdcError(f"must be an object such as {example}, not {reprlib.repr(definition)}")
        for key in WRAPPERS:
            if key in outer:
                fields = fields_of(outer[key]) or fields
        name = _checked("name", fields["name"] if "name" in fields else _built_in_name(fields))
        if not name.strip():
            raise KdcError(f"has no name; give it a `name` (it has {reprlib.repr(list(fields))})")
        server = outer["server"] if isinstance(outer.get("server"), str) else None
        return _tool(name, _description(fields, name), _parameters(definition, fields), server)
    except KdcError as error:
        which = f"tool {name[:80]!r}: " if name else f"tool {number}: " if number else ""
        raise KdcError(f"{which}{error}") from None


def fields_of(value: Any) -> Mapping[str, Any]:
    """A dict, or the attributes of an SDK's object. Anything else has none."""
    return value if isinstance(value, dict | Mapping) else getattr(value, "__dict__", {})


def _checked(key: str, value: Any) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    raise KdcError(f"`{key}` must be text, not {reprlib.repr(value)}; write it as a string")


def _kind(fields: Mapping[str, Any]) -> str:
    """A built-in tool's type without its version, as its calls are named."""
    kind = fields.get("type")
    return _VERSION.sub("", kind, count=1) if isinstance(kind, str) and kind not in WRAPPERS else ""


def _built_in_name(fields: Mapping[str, Any]) -> Any:
    if "cachePoint" in fields:  # Bedrock's mark of where caching ends is an item of the list.
        return "cachePoint"
    return fields.get("server_label") or fields.get("mcp_server_name") or _kind(fields)


def _description(fields: Mapping[str, Any], name: str) -> str:
    """With the title, where that says more than the name."""
    description = _checked("description", fields.get("description") or fields.get("server_description"))
    title = _checked("title", fields.get("title") or fields_of(fields.get("annotations")).get("title"))
    if title and plain(title) != plain(name) and not description.startswith(title):
        return f"{title}: {description}" if description else title
    return description or _BUILT_IN.get(_kind(fields), "")


def _parameters(definition: Any, fields: Mapping[str, Any]) -> tuple[tuple[str, str], ...]:
    if fields.get("type") in ("namespace", "mcp"):
        return _members(fields)
    key = next(filter(fields.get, SCHEMAS), SCHEMAS[0])
    schema = fields.get(key)
    if isinstance(schema, type) and hasattr(definition, "tool_call_schema"):  # LangChain's Pydantic class.
        schema = definition.tool_call_schema.model_json_schema()
    if isinstance(schema, str):  # Tables and some logs hold it as JSON.
        with suppress(orjson.JSONDecodeError):
            schema = orjson.loads(schema)
    if not schema or schema is True:
        return ()
    if isinstance(schema, list | tuple) and all(map(_is_pair, schema)):  # A `kdc.Tool` that became a dict.
        return tuple(map(tuple, schema))
    if isinstance(schema, list) and all("name" in fields_of(each) for each in schema):
        schema = {"properties": {str(fields_of(each)["name"]): fields_of(each) for each in schema}}
    if not isinstance(schema, dict | Mapping):
        remedy = 'write it as {"type": "object", "properties": {...}}, or leave it out'
        raise KdcError(f"`{key}` must be a JSON Schema, not {reprlib.repr(schema)}; {remedy}")
    if "toolSpec" in fields_of(definition):
        schema = fields_of(schema.get("json"))
    if "properties" not in schema and all(map(_is_property, schema.items())):
        schema = {"properties": schema}
    return schemas.parameters(schema)


def _is_pair(value: Any) -> bool:
    return isinstance(value, list | tuple) and list(map(type, value)) == [str, str]


def _is_property(entry: tuple[Any, Any]) -> bool:
    """For catalogues that list parameters, or only their descriptions, with no schema around them."""
    name, value = entry
    if isinstance(value, str):
        return name not in ("type", "title", "description") and not str(name).startswith("$")
    return isinstance(value, Mapping) and any(type(value.get(key)) is str for key in ("type", "description"))


def _members(fields: Mapping[str, Any]) -> tuple[tuple[str, str], ...]:
    """An entry for a namespace or a remote MCP server is one tool, which those in it describe."""
    allowed = fields.get("allowed_tools")
    members = fields.get("tools") or fields_of(allowed).get("tool_names") or allowed
    listed = members if isinstance(members, list | tuple) else ()
    # Without its type, no member can be a namespace in turn.
    flat = ({"name": each} if isinstance(each, str) else {**fields_of(each), "type": None} for each in listed)
    return tuple((tool.name, tool.description) for tool in parse_tools(flat))
