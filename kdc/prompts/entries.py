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
_ROLES = {spelling: role for role, spellings in _SPELLINGS.items() for spelling in spellings}
_ITEM_ROLES = {"call": "assistant", "reasoning": "assistant", "result": "tool", "state": "system"}
# The keys that are read, and those that are known to hold no call or result.
_KNOWN_KEYS = frozenset(
    "content tool_calls tool_call_id function_call invalid_tool_calls tool_call_chunks additional_kwargs "  # noqa: SIM905
    "annotations audio images reasoning_details thinking_blocks cache_control output_config providerOptions "
    "provider_specific_fields metadata response_metadata usage_metadata artifact parsed parents".split()
)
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
        return Entry(_ROLES.get(item.role or "", "user"), item.text, item.speaker)
    if type(item) is dict and len(item) == 2 and item.get("role") in ("system", "assistant", "user"):
        text = item.get("content")
        if type(text) is str and not _TOOL_TAG.match(text):  # As most are.
            return Entry(item["role"], text)
    fields = message_fields(item)
    spelling = spelled_role(fields)
    if spelling is None and "type" in fields:  # An item of the Responses API.
        found = parts.part(fields)
        return _assembled(_ITEM_ROLES.get(found.kind, "assistant"), None, [found], None)
    if spelling is None and "text" not in fields:
        raise KdcError(
            f'has no `role`; write it as {{"role": "user", "content": "hi"}}: {reprlib.repr(item)}'
        )
    role, speaker = _ROLES.get(spelling or "user"), parts.first(fields, ("name", "speaker"))
    unknown = _unknown_key(fields) if role else f"the role {str(spelling)[:40]!r}"
    return _assembled(role or "user", speaker and str(speaker), list(_parts(spelling, fields)), unknown)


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
        return str(role).lower()
    name = str(fields.get("type")).removesuffix("MessageChunk").lower()
    return name if name in _ROLES else None


def _parts(role: str | None, fields: Mapping[str, Any]) -> Iterator[Part]:
    """The content, and as further parts what Chat Completions and LangChain hold beside it."""
    content = parts.first(fields, ("content", "text", "tools"))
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
    said, outputs, thoughts, attached, calls, call_ids, result_ids = ([] for _ in range(7))  # type: ignore[var-annotated]
    for part in found:
        if part.kind == "call":
            calls.append(parts.call_name(part))
            said += [calls[-1], parts.call_arguments(part)]
            if (key := parts.call_id(part)) is not None and not part.type.startswith("mcp_call"):
                call_ids.append(key)
        elif part.kind == "result":
            result_ids.append(parts.call_id(part))
        else:
            (thoughts if part.kind == "reasoning" else said).append(parts.words_of(part))
        inside = _output(part) if part.kind in ("call", "result") else []
        outputs += map(parts.words_of, inside)
        attached += [each for each in (part, *inside) if each.kind in ("media", "reasoning", "state")]
        if part.kind == "unknown":
            unknown = unknown or f"a part of the kind {part.type[:40]!r}"
        elif part.kind == "text" and _TOOL_TAG.match(said[-1]):
            unknown = unknown or "a tool's result in its text"
    if role == "user" and result_ids and not any(said):
        role = "tool"
    text, aside = (said, outputs + thoughts) if role == "user" else (said + outputs, thoughts)
    ids = tuple(call_ids), tuple(result_ids)
    return Entry(role, _joined(text), speaker, tuple(calls), *ids, _joined(aside), tuple(attached), unknown)


def _output(part: Part) -> list[Part]:
    """What a tool returned may be any value, so only text and media are taken for parts of it."""
    output = parts.first(part.fields, parts.OUTPUTS)
    if part.type == "image_generation_call":
        return [Part("media", "image", {})]
    if part.type == "computer_call_output":
        return [Part("media", "image", {})]
    return [
        each if each.kind in ("text", "media") else each._replace(kind="unknown")
        for each in parts.parts_of(output)
    ]


def _joined(texts: list[str]) -> str:
    return " ".join(filter(None, texts))


def _unknown_key(fields: Mapping[str, Any]) -> str | None:
    for key in fields.keys() - _KNOWN_KEYS:
        value = fields[key]
        if (isinstance(value, Mapping | list) or _TOOL_KEY.search(str(key))) and value:
            return f"the key {str(key)[:40]!r}"
    return None
