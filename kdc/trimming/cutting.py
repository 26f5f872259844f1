"""Cutting the middle out of tool results."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

from kdc.prompts import Entry, Prompt, parts, read_prompt

_SHORTEST = 40  # Characters that stay of a text, at least.
_RESULT_ROLES = ("tool", "function")


def cut_to_fit(prompt: Prompt, kept: list[int], fits: Callable[[Sequence[Entry]], bool]) -> Prompt:
    """The prompt with the kept results cut to the greatest common length that fits, or else to the least."""
    # A result in an assistant's message is a hosted tool's, which the provider wants back as it was.
    results = {i for i in kept if prompt.entries[i].result_ids and prompt.entries[i].role != "assistant"}

    def cut(indices: Iterable[int], length: int) -> Prompt:
        return read_prompt(
            [_message(prompt.items[i], length) if i in results else prompt.items[i] for i in indices]
        )

    longest = max((len(prompt.entries[i].text) + len(prompt.entries[i].aside) for i in results), default=0)
    lengths = range(_SHORTEST, max(longest, _SHORTEST) + 1)
    too_long = bisect_left(lengths, True, key=lambda length: not fits(cut(kept, length).entries))
    shortened = cut(range(len(prompt.items)), lengths[max(too_long - 1, 0)])
    return replace(prompt, entries=shortened.entries, items=shortened.items)


def _message(item: Any, length: int) -> Any:
    fields = parts.fields_of(item) or {}
    for key in ("data", "kwargs"):  # Where LangChain puts a message that it serialises.
        if key in fields and "content" not in fields:
            return _updated(item, {key: _message(fields[key], length)})
    if parts.first(fields, ("role", "type")) in _RESULT_ROLES or "tool_call_id" in fields:
        return _updated(item, {"content": _output(fields.get("content"), length)})
    if isinstance(fields.get("content"), list):
        return _updated(item, {"content": [_result(block, length) for block in fields["content"]]})
    return _result(item, length)


def _result(block: Any, length: int) -> Any:
    return _output(block, length) if parts.part(block).kind == "result" else block


def _output(value: Any, length: int) -> Any:
    """Only the texts of a result change, and never its ids, types or media."""
    if isinstance(value, str):
        return _text(value, length)
    if isinstance(value, list):
        return [_output(item, length) for item in value]
    fields = parts.fields_of(value)
    if not fields or parts.part(value).kind == "media":
        return value
    keys = fields.keys() & {"content", "output", "text", "value", "stdout", "stderr", "toolResult"}
    return _updated(value, {key: _output(fields[key], length) for key in keys})


def _text(text: str, length: int) -> str:
    tail = length // 3
    cut = f"{text[: length - tail]}\n[... {len(text) - length:,} characters cut ...]\n{text[-tail:]}"
    return cut if len(cut) < len(text) else text


def _updated(value: Any, changes: dict[str, Any]) -> Any:
    """What does not change stays the very same object."""
    fields = parts.fields_of(value) or {}
    is_same = all(fields.get(key) == changed for key, changed in changes.items())
    return value if is_same else parts.updated(value, changes)
