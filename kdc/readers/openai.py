"""OpenAI-style `messages`: reading them, and writing a trimmed conversation back."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import orjson

from kdc.errors import KdcError
from kdc.limits import MAX_TEXT
from kdc.readers.rows import key_of, note
from kdc.records import SYSTEM_ROLES, Conversation, Message

_MEDIA = ("image_url", "input_audio", "file", "image", "input_image", "input_file")
_OWN_KEYS = {"role", "content", "name", "tool_calls", "tool_call_id", "function_call", "refusal", "weight"}
_OWN_KEYS |= {"annotations", "audio", "reasoning_content"}  # On a response that was appended as it came.
# What is known to hold no tool call or result that `_calls` would miss.
_RESULT_ROLES = ("tool", "function")
_SAFE_ROLES = (*SYSTEM_ROLES, *_RESULT_ROLES, "user", "assistant", "human", "ai", "model")
_SAFE_PARTS = (*_MEDIA, "text", "input_text", "output_text", "refusal", "thinking", "reasoning", "document")
_SAFE_KEYS = _OWN_KEYS | {"metadata", "cache_control", "images", "reasoning_details"}
_TOOL_KEY = re.compile("tool|call|function", re.IGNORECASE)
_TOOL_TAG = re.compile(r"\s*<(?:tool_(?:response|result)|function_results)>")


def is_message(row: Any) -> bool:
    if not isinstance(row, Mapping) or "role" not in row or "text" in row:
        return False
    return "content" in row or "tool_calls" in row or row.keys() <= _OWN_KEYS


def is_bare_message(row: Any) -> bool:
    """Whether a row is one of these messages, and not a table's row with further columns."""
    return is_message(row) and row.keys() <= _OWN_KEYS


def conversation(path: Path, source: Any, name: Any = None) -> Conversation:
    """Read a list of messages, or an object that has one. A tool's result has its call as its parent."""
    entries = _entries(source)
    calls = _calls(entries)
    messages = [message(entry, calls.get(index)) for index, entry in enumerate(entries)]
    cut = sum(len(_text(entry)) > MAX_TEXT for entry in entries)
    note(path, cut, f"messages read only to character {MAX_TEXT:,}")
    return Conversation(tuple(messages), name, source)


def message(entry: Any, call: int | None = None) -> Message:
    """A long document or tool result is cut, not refused: `trim` still writes all of it back."""
    speaker, parents = entry.get("name") or entry["role"], None if call is None else (call,)
    return Message(_text(entry)[:MAX_TEXT], speaker, parents=parents, role=entry["role"])


def trim(conversation: Conversation, keep: Iterable[int]) -> Any:
    """The conversation in the shape in which it came, with only the messages at `keep`.

    The last message and the system and developer messages always stay. A tool call and all its results
    stay or go together, as the API refuses one without the other. Other ways of writing calls are refused.
    """
    source = conversation.source
    if source is None:
        raise KdcError(
            'only OpenAI-style messages, such as {"role": "user", "content": "hi"}, are written back'
        )
    entries = _entries(source)
    calls = _calls(entries)
    for index, entry in enumerate(entries):
        if unknown := _unknown(entry, index in calls):
            raise KdcError(
                f"cannot trim: message {index} has {unknown}, so a tool call might lose its result. "
                "Give the messages as OpenAI's Chat Completions API has them, with `tool_calls`"
            )
    kept = {
        *keep,
        len(entries) - 1,
        *(i for i, entry in enumerate(entries) if entry["role"] in SYSTEM_ROLES),
    }
    exchanges = {calls.get(index, index) for index in kept}
    messages = [entry for index, entry in enumerate(entries) if calls.get(index, index) in exchanges]
    return {**source, key_of(source, "messages"): messages} if isinstance(source, Mapping) else messages


def _unknown(entry: Any, has_call: bool) -> str | None:
    """Anything in a message that may be another format's tool call or result."""
    if entry["role"] not in _SAFE_ROLES:
        return f"the role {entry['role'][:40]!r}"
    for key, value in entry.items():
        if value and key not in _SAFE_KEYS and (isinstance(value, Mapping | list) or _TOOL_KEY.search(key)):
            return f"the key {key[:40]!r}"
    if entry["role"] in _RESULT_ROLES:
        return None if has_call else "a result that matches no earlier call"
    for part in _parts(entry):
        if isinstance(part, str) and _TOOL_TAG.match(part):
            return "a tool's result in its text"
        if isinstance(part, Mapping):
            # Bedrock and Gemini name the kind of a part by its key.
            for kind in [part["type"]] if isinstance(part.get("type"), str) else part:
                if kind not in _SAFE_PARTS:
                    return f"a part of the kind {kind[:40]!r}"
    return None


def _parts(entry: Any) -> Any:
    content = entry.get("content")
    return content if isinstance(content, list | tuple) else [content]


def _entries(source: Any) -> Any:
    return source[key_of(source, "messages")] if isinstance(source, Mapping) else source


def _calls(entries: Any) -> dict[int, int]:
    """The index of the call of each result. The older `function` results name a function, not an id, and
    a result that names nothing answers the latest call."""
    latest: dict[Any, int] = {}
    calls = {}
    for index, entry in enumerate(entries):
        answers = (
            ("function", entry.get("name")) if entry["role"] == "function" else entry.get("tool_call_id")
        )
        if (answers is not None or entry["role"] == "tool") and answers in latest:
            calls[index] = latest[answers]
        for call in entry.get("tool_calls") or ():
            latest[call.get("id")] = latest[None] = index
        if entry.get("function_call"):
            latest["function", entry["function_call"]["name"]] = index
    return calls


def _text(entry: Any) -> str:
    """What was said, and each call's name and arguments. Images, sound and files have no text."""
    words = [*map(_part_text, _parts(entry)), entry.get("refusal") or ""]
    # LangChain has the name and `args` in the call itself.
    calls = [call.get("function") or call.get("custom") or call for call in entry.get("tool_calls") or ()]
    for call in filter(None, [*calls, entry.get("function_call")]):
        words += [call["name"], str(call.get("arguments") or call.get("input") or call.get("args") or "")]
    return " ".join(filter(None, words))


def _part_text(part: Any) -> str:
    """Logs often hold a tool's result as the value that it returned, before that became a string."""
    if part is None or isinstance(part, str):
        return part or ""
    if isinstance(part, Mapping) and (part.get("type") in _MEDIA or part.keys() & {"text", "refusal"}):
        return str(part.get("text") or part.get("refusal") or "")
    return orjson.dumps(part, default=str).decode()
