"""The parts of a message: OpenAI's content parts and Responses items, and the other APIs' content blocks."""

import json
import reprlib
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from kdc.errors import KdcError

Kind = Literal["text", "media", "reasoning", "call", "result", "state", "unknown"]

_TYPES: dict[Kind, str] = {
    "text": "text input_text output_text summary_text reasoning_text refusal text-plain search_result "
    "cachePoint",
    "media": "image image_url input_image computer_screenshot audio input_audio video file input_file "
    "document container_upload",
    "reasoning": "reasoning thinking redacted_thinking reasoningContent reasoning_content",
    "call": "tool-call toolUse mcp_approval_request program",
    "result": "tool-result toolResult mcp_approval_response program_output tool_search_output",
    # What the provider wrote to stand for earlier messages, or a setting that holds from there on.
    "state": "compaction compaction_trigger configuration_update additional_tools mcp_list_tools "
    "mcp_tool_listing tool_addition tool_removal reasoning_deadline current_time_reminder",
}
_KINDS = {name: kind for kind, names in _TYPES.items() for name in names.split()}
# Each tool that a provider defines has types of its own, such as `web_search_call`.
_ENDINGS: dict[Kind, tuple[str, ...]] = {
    "call": ("_call", "tool_use"),
    "result": ("_call_output", "tool_result"),
}
_CALL_IDS = ("call_id", "tool_call_id", "tool_use_id", "toolCallId", "toolUseId", "approval_request_id")
_NAMED_BY_ID = ("tool_call", "local_shell_call_output")
_ARGUMENTS = ("arguments", "input", "args", "action", "operation", "code", "queries", "revised_prompt")
_OUTPUTS = ("content", "output", "outputs", "results", "result", "tools")
_THOUGHTS = ("thinking", "reasoning", "reasoningText", "text", "content", "summary")
ENCRYPTED = ("signature", "encrypted_content", "data")


class Part(NamedTuple):
    kind: Kind
    type: str
    fields: Mapping[str, Any]


def fields_of(value: Any) -> Mapping[str, Any] | None:
    """A dict, or the fields of an SDK's object. Those of all the SDKs are Pydantic models."""
    if type(value) is dict or isinstance(value, Mapping):
        return value
    return dict(value) if hasattr(value, "model_dump") else None


def updated(value: Any, changes: dict[str, Any]) -> Any:
    """A copy of a dict or of an SDK's object, with these fields changed."""
    return value.model_copy(update=changes) if hasattr(value, "model_copy") else {**value, **changes}


def first(fields: Mapping[str, Any], keys: tuple[str, ...]) -> Any:
    """The value under whichever of these keys an API uses."""
    for key in keys:
        if (value := fields.get(key)) is not None:
            return value
    return None


def as_text(value: Any) -> str:
    """Logs often hold arguments and results as values, before they became strings."""
    if value is None or isinstance(value, str):
        return value or ""
    return _JSON.encode(value)


def _plain(value: Any) -> Any:
    fields = fields_of(value)
    return str(value) if fields is None else {key: item for key, item in fields.items() if item is not None}


_JSON = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), skipkeys=True, default=_plain)


def parts_of(content: Any) -> list[Part]:
    """A message's or a result's content, which may be a string, a part, or a list of either."""
    if content is None:
        return []
    return [part(item) for item in content] if isinstance(content, list | tuple) else [part(content)]


def part(value: Any) -> Part:
    fields = None if isinstance(value, str) else fields_of(value)
    if not fields:
        return Part("text", "text", {"text": as_text(value)})
    name = fields.get("type")
    if not isinstance(name, str):  # Bedrock names a part by its one key.
        name = ", ".join(map(str, fields))
        if name in _KINDS:
            fields = fields_of(fields[name]) or fields
    source = fields_of(fields.get("source")) if name == "document" else None
    if source and source.get("type") in ("text", "content"):
        return Part("text", name, {"text": first(source, ("data", "content"))})
    by_ending = (kind for kind, endings in _ENDINGS.items() if name.endswith(endings))
    return Part(_KINDS.get(name) or next(by_ending, "unknown"), name, fields)


def call_id(found: Part) -> Any:
    """What ties a call to its result. A hosted call that holds its own result has none."""
    # The `id` of most Responses items names the item, and not its call.
    is_item = found.type.endswith(("_call", "_output")) and not found.type.endswith(_NAMED_BY_ID)
    key = first(found.fields, ("call_id",) if is_item else (*_CALL_IDS, "id"))
    if not isinstance(key, str | int | tuple | None):
        raise KdcError(f"has {reprlib.repr(key)} as a call's id; give a string")
    return key


def call_name(found: Part) -> str:
    """A tool that the provider defines is named by its type."""
    name = first(found.fields, ("name", "toolName"))
    if not name and found.type.lower().startswith(("tool_call", "tool_use", "tool-", "tooluse", "function")):
        raise KdcError("has a tool call without a `name`; add it")
    return str(name or found.type.removesuffix("_call"))


def call_arguments(found: Part) -> str:
    return as_text(first(found.fields, _ARGUMENTS))


def output_of(found: Part) -> list[Part]:
    """What a tool returned. It may be any value, so only its text and media are taken for parts."""
    if found.type == "image_generation_call":
        return [Part("media", "image", {})]
    inside = parts_of(first(found.fields, _OUTPUTS))
    return [each if each.kind in ("text", "media") else each._replace(kind="unknown") for each in inside]


def words_of(found: Part) -> str:
    """The text of a part that is neither a call nor a result."""
    if found.kind == "media" or found.type == "cachePoint":
        return ""
    if found.kind == "reasoning":
        thoughts = parts_of(first(found.fields, _THOUGHTS))
        return " ".join(as_text(thought.fields.get("text")) for thought in thoughts)
    if found.kind == "state":
        return as_text({key: value for key, value in found.fields.items() if key not in ENCRYPTED})
    text = first(found.fields, ("text", "refusal")) if found.kind == "text" else None
    return as_text(found.fields if text is None else text)
