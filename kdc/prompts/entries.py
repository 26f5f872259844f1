"""One message or item of a prompt."""

import re
import reprlib
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from kdc.errors import KdcError
from kdc.prompts import parts
from kdc.prompts.parts import Part
from kdc.records import SYSTEM_ROLES, Message

_SPELLINGS = {
    "system": SYSTEM_ROLES,
    "user": ("user", "human"),
    "assistant": ("assistant", "ai", "model"),
    "tool": ("tool", "function"),
}
ROLES = {spelling: role for role, spellings in _SPELLINGS.items() for spelling in spellings}
_ITEM_ROLES = {"result": "tool", "state": "system"}
# The keys that are read, and those that are known to hold no call or result.
_KNOWN_KEYS = {
    *("role", "content", "tool_calls", "tool_call_id", "function_call", "annotations", "audio", "images"),
    *("invalid_tool_calls", "tool_call_chunks", "additional_kwargs", "artifact", "parsed", "parents"),
    *("metadata", "response_metadata", "usage_metadata", "providerOptions", "provider_specific_fields"),
    *("reasoning_details", "thinking_blocks", "cache_control", "output_config", "extra_content", "tool_name"),
}
_TOOL_KEY = re.compile("tool|call|function", re.IGNORECASE)
_TOOL_TAG = re.compile(r"\s*<(?:tool_(?:response|result)|function_results)>")


class Entry(NamedTuple):
    """What a message says, and how it is tied to others."""

    role: str  # "system", "user", "assistant" or "tool".
    text: str  # With each call's name and arguments. A user's is only what the user wrote.
    speaker: str | None = None
    calls: tuple[str, ...] = ()  # The names of the tools that it calls.
    call_ids: tuple[Any, ...] = ()  # Of its calls that a result must answer.
    result_ids: tuple[Any, ...] = ()  # Of the calls that it answers. None answers the latest.
    aside: str = ""  # What else the model reads: reasoning, and results that stand beside a user's words.
    attached: tuple[Part, ...] = ()  # Its media, reasoning and provider's state.
    unknown: str | None = None  # Anything that may be another format's call or result.


def entry(item: Any) -> Entry:
    if isinstance(item, str):
        return Entry("user", item)
    if isinstance(item, Message):
        return Entry(ROLES.get(item.role or "", "user"), item.text, item.speaker)
    if type(item) is dict and len(item) == 2 and item.get("role") in ("system", "assistant", "user"):
        text = item.get("content")
        if type(text) is str and not _TOOL_TAG.match(text):  # As most are.
            return Entry(item["role"], text)
    fields = message_fields(item)
    spelling = spelled_role(fields)
    if "type" in fields and (spelling is None or "tools" in fields):  # An item of the Responses API.
        found = parts.part(fields)
        return _assembled(_item_role(found), None, [found], None)
    if spelling is None and "text" not in fields:
        raise KdcError(
            f'has no `role`; write it as {{"role": "user", "content": "hi"}}: {reprlib.repr(item)}'
        )
    role, speaker = ROLES.get(spelling or "user"), parts.first(fields, ("name", "speaker"))
    unknown = _unknown_key(fields) if role else f"the role {str(spelling)[:40]!r}"
    return _assembled(role or "user", speaker and str(speaker), list(_parts(spelling, fields)), unknown)


def _item_role(item: Part) -> str:
    """A hosted tool's result is part of a response, which goes on after it."""
    is_hosted = item.type in ("tool_search_output", "program_output") or (
        item.type == "shell_call_output" and item.fields.get("id")
    )
    return "assistant" if is_hosted else _ITEM_ROLES.get(item.kind, "assistant")


def message_fields(item: Any) -> Mapping[str, Any]:
    """Also of LangChain's pairs, and of the messages that it has serialised."""
    if isinstance(item, tuple | list) and len(item) == 2 and isinstance(item[0], str):
        return {"role": item[0], "content": item[1]}
    if (fields := parts.fields_of(item)) is None:
        raise KdcError(f"must be a dict, an SDK's message, a kdc.Message or a text, not {reprlib.repr(item)}")
    inner = fields.get("kwargs" if "lc" in fields else "data")
    return (
        {"type": fields.get("type"), **inner}
        if isinstance(inner, Mapping) and "role" not in fields
        else fields
    )


def spelled_role(fields: Mapping[str, Any]) -> str | None:
    """LangChain has the role in `type`."""
    if (role := fields.get("role")) is not None:
        return str(role).strip().lower()
    name = str(fields.get("type")).removesuffix("MessageChunk").lower()
    return name if name in ROLES else None


def _parts(role: str | None, fields: Mapping[str, Any]) -> Iterator[Part]:
    """The content, and as further parts what Chat Completions and LangChain hold beside it."""
    content = parts.first(fields, ("content", "text"))
    inside = parts.parts_of(content)
    if role in _SPELLINGS["tool"] and not any(found.type == "tool-result" for found in inside):
        # The older `function` results name a function, not an id.
        answers = ("function", fields.get("name")) if role == "function" else fields.get("tool_call_id")
        yield Part("result", "tool_result", {"call_id": answers, "content": content})
        return
    yield from inside
    # LangChain may have a call thrice: as a block, parsed, and as the provider sent it.
    extra = fields.get("additional_kwargs") or {}
    seen = {parts.call_id(found) for found in inside if found.kind == "call"}
    calls = [*(fields.get("tool_calls") or ()), *(fields.get("invalid_tool_calls") or ())]
    for call in map(dict, calls or extra.get("tool_calls") or ()):
        if call.get("id") not in seen:
            named = parts.first(call, ("function", "custom")) or call
            yield Part("call", "tool_call", {**dict(named), "id": call.get("id")})
    if not calls and (older := fields.get("function_call") or extra.get("function_call")):
        yield Part("call", "tool_call", {**dict(older), "id": ("function", dict(older)["name"])})
    if fields.get("refusal"):
        yield Part("text", "refusal", {"text": fields["refusal"]})
    if thought := parts.first(fields, ("reasoning_content", "reasoning")) or extra.get("reasoning_content"):
        yield Part("reasoning", "reasoning", {"text": thought})
    yield from (Part("media", "image", {"url": image}) for image in fields.get("images") or ())
    if fields.get("audio"):
        yield Part("media", "audio", dict(fields["audio"]))


def _assembled(role: str, speaker: str | None, found: list[Part], unknown: str | None) -> Entry:
    outputs: list[str] = []
    said, thoughts, attached, calls, results = [], [], [], [], []
    for part in found:
        returned = parts.output_of(part) if part.kind in ("call", "result") else []
        outputs += map(parts.words_of, returned)
        attached += [each for each in (part, *returned) if each.kind in ("media", "reasoning", "state")]
        if part.kind == "call":
            calls.append(part)
            if part.fields.get("approval_request_id"):  # A hosted call goes with the request to approve it.
                results.append(part._replace(type="mcp_approval_response"))
            said += [parts.call_name(part), parts.call_arguments(part)]
        elif part.kind == "result":
            results.append(part)
        elif part.kind == "reasoning":
            thoughts.append(parts.words_of(part))
        else:
            said.append(parts.words_of(part))
            if part.kind == "unknown":
                unknown = unknown or f"a part of the kind {part.type[:40]!r}"
            elif _TOOL_TAG.match(said[-1]):
                unknown = unknown or "a tool's result in its text"
    if role == "user" and results and not any(said):
        role = "tool"
    return Entry(
        role,
        _joined(said if role == "user" else said + outputs),
        speaker,
        calls=tuple(map(parts.call_name, calls)),
        call_ids=tuple([key for key in map(parts.call_id, calls) if key is not None]),
        result_ids=tuple(map(parts.call_id, results)),
        aside=_joined(outputs + thoughts if role == "user" else thoughts),
        attached=tuple(attached),
        unknown=unknown,
    )


def _joined(texts: list[str]) -> str:
    return " ".join(filter(None, texts))


def _unknown_key(fields: Mapping[str, Any]) -> str | None:
    for key, value in fields.items():
        if key in _KNOWN_KEYS or value is None:
            continue
        if (isinstance(value, dict | list) or _TOOL_KEY.search(str(key))) and value:
            return f"the key {str(key)[:40]!r}"
    return None
