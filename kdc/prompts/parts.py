"""The parts of a message: OpenAI's content parts and Responses items, and the other APIs' content blocks."""

import json
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

Kind = Literal["text", "media", "reasoning", "call", "result", "state", "unknown"]

_TYPES: dict[Kind, str] = {
    "text": "text input_text output_text refusal text-plain search_result guardContent cachePoint",
    "media": "image image_url input_image audio input_audio video file input_file document container_upload",
    "reasoning": "reasoning thinking redacted_thinking reasoningContent reasoning_content",
    "call": "tool-call toolUse mcp_approval_request program",
    "result": "tool-result toolResult mcp_approval_response program_output tool_search_output",
    # What the provider wrote to stand for earlier messages, or a setting that holds from there on.
    "state": "compaction compaction_trigger item_reference configuration_update additional_tools "
    "mcp_list_tools mcp_tool_listing tool_addition tool_removal reasoning_deadline current_time_reminder",
}
_KINDS = {name: kind for kind, names in _TYPES.items() for name in names.split()}
# Each tool that a provider hosts has types of its own, such as `web_search_call`.
_ENDINGS: dict[Kind, tuple[str, ...]] = {
    "call": ("_call", "tool_use"),
    "result": ("_call_output", "tool_result"),
}
_CALL_IDS = ("call_id", "tool_call_id", "tool_use_id", "toolCallId", "toolUseId", "approval_request_id")
_ARGUMENTS = ("arguments", "input", "args", "action", "operation", "code", "queries", "revised_prompt")
OUTPUTS = ("content", "output", "outputs", "results", "result")


class Part(NamedTuple):
    kind: Kind
    type: str
    fields: Mapping[str, Any]


def fields_of(value: Any) -> Mapping[str, Any] | None:
    """A dict, or the fields of an SDK's object. Those of all the SDKs are Pydantic models."""
    if type(value) is dict or isinstance(value, Mapping):
        return value
    return dict(value) if hasattr(value, "model_dump") else None


def first(fields: Mapping[str, Any], keys: tuple[str, ...]) -> Any:
    """The value under whichever of these keys an API uses."""
    return next((fields[key] for key in keys if fields.get(key) is not None), None)


def as_text(value: Any) -> str:
    """Logs often hold arguments and results as values, before they became strings."""
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), skipkeys=True, default=_plain)


def _plain(value: Any) -> Any:
    fields = fields_of(value)
    return str(value) if fields is None else {key: item for key, item in fields.items() if item is not None}


def parts_of(content: Any) -> list[Part]:
    """A message's or a result's content, which may be a string, a part, or a list of either."""
    if content is None:
        return []
    return [part(item) for item in content] if isinstance(content, list | tuple) else [part(content)]


def part(value: Any) -> Part:
    fields = fields_of(value)
    if not fields:
        return Part("text", "text", {"text": as_text(value)})
    name = fields.get("type")
    if not isinstance(name, str):  # Bedrock names a part by its key.
        name = "text" if "text" in fields else str(next(iter(fields)))
        if name in _KINDS:
            fields = fields_of(fields[name]) or fields
    ending = (kind for kind, endings in _ENDINGS.items() if name.endswith(endings))
    return Part(_KINDS.get(name) or next(ending, "unknown"), name, fields)


def call_id(found: Part) -> Any:
    """What ties a call to its result. A hosted call that holds its own result has none."""
    is_own = found.type.endswith("_call") and not found.type.endswith("tool_call")
    return first(found.fields, _CALL_IDS if is_own else (*_CALL_IDS, "id"))


def call_name(found: Part) -> str:
    return str(first(found.fields, ("name", "toolName")) or found.type.removesuffix("_call"))


def call_arguments(found: Part) -> str:
    return as_text(first(found.fields, _ARGUMENTS))


def words_of(found: Part) -> str:
    """The text of a part that is neither a call nor a result."""
    if found.kind == "media":
        return ""
    if found.kind == "reasoning":
        return " ".join(map(words_of, parts_of(first(found.fields, _THOUGHTS))))
    if found.type == "cachePoint" or (text := first(found.fields, ("text", "refusal"))) is None:
        return "" if found.type == "cachePoint" else as_text(found.fields)
    return as_text(text)


_THOUGHTS = ("thinking", "reasoning", "reasoningText", "text", "content", "summary")
