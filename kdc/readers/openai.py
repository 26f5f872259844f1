"""The messages of an LLM's API, OpenAI's or another that `kdc.prompts` reads, as a conversation.

They are a list, bare or under `messages` or `input`. A tool's result has its call as its parent. It may be
any JSON value, and one without an id answers the latest call. A user's message that holds only results has
the role `tool`.

A file of such messages is one conversation. If they also have a column for a time, a speaker, a reply or a
conversation, they are read as a table, which cannot be written back. Put them under `messages` to avoid that.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from kdc.limits import MAX_TEXT
from kdc.prompts import Entry, parts, read_prompt
from kdc.prompts.entries import entry, message_fields, spelled_role
from kdc.prompts.pairing import pair
from kdc.readers.rows import note
from kdc.records import Conversation, Message

_OWN_KEYS = {"role", "content", "name", "tool_calls", "tool_call_id", "function_call", "refusal", "weight"}
_OWN_KEYS |= {"annotations", "audio", "reasoning_content"}  # On a response that was appended as it came.


def is_message(row: Any) -> bool:
    """Whether a row is a message of one of these APIs, or an item of the Responses API."""
    fields = parts.fields_of(row) and message_fields(row)
    if not fields or "text" in fields:
        return False
    if "role" in fields or spelled_role(fields):
        return "content" in fields or "tool_calls" in fields or is_bare_message(fields)
    return "type" in fields and parts.part(fields).kind in ("call", "result", "reasoning", "state")


def is_bare_message(row: Any) -> bool:
    """Whether a row is one of Chat Completions' messages, and not a table's row with further columns."""
    return isinstance(row, Mapping) and "role" in row and row.keys() <= _OWN_KEYS


def conversation(path: Path, source: Any, name: Any = None) -> Conversation:
    """Read a list of messages, or a request that has one. A tool's result has its call as its parent."""
    prompt = read_prompt(source)
    calls = {result: call for call, result in pair(prompt.entries).answered if call < result}
    messages = map(_message, prompt.items, prompt.entries, map(calls.get, range(len(prompt.items))))
    cut = sum(len(found.text) > MAX_TEXT for found in prompt.entries)
    note(path, cut, f"messages read only to character {MAX_TEXT:,}")
    return Conversation(tuple(messages), name, source)


def message(row: Any) -> Message:
    return _message(row, entry(row))


def _message(row: Any, found: Entry, call: int | None = None) -> Message:
    """A long document or tool result is cut, not refused: trimming still reads and writes all of it."""
    role = (parts.fields_of(row) or {}).get("role")
    if role is None or (role, found.role) == ("user", "tool"):
        role = found.role
    parents = None if call is None else (call,)
    return Message(found.text[:MAX_TEXT], found.speaker or role, parents=parents, role=role)
