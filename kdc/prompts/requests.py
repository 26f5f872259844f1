"""A whole request or a bare list of messages: reading it, and writing it back in the same shape."""

import reprlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from kdc.errors import KdcError
from kdc.limits import TOO_DEEP
from kdc.prompts.entries import Entry, entry
from kdc.prompts.parts import fields_of, updated
from kdc.records import Conversation


@dataclass(frozen=True, slots=True)
class Prompt:
    """An entry for each message or item, in order."""

    entries: Sequence[Entry]
    items: Sequence[Any]  # The messages as they were given.
    request: Mapping[str, Any]  # Empty for a bare list.
    source: Any

    @property
    def tools(self) -> Sequence[Any]:
        """The request's definitions, as they were given."""
        holder = self.request.get("toolConfig") or self.request  # Bedrock's are a level down.
        return holder.get("tools") or holder.get("functions") or ()

    def holding(self, items: list[Any]) -> Any:
        """The prompt in the shape in which it came, with these messages."""
        if not self.request:
            return self.source if isinstance(self.source, str) else items
        key = messages_key(self.request)
        return updated(self.source, {} if isinstance(self.request[key], str) else {key: items})


def read_prompt(source: Any) -> Prompt:
    """Read a list of messages or a whole request, as dicts or as an SDK's objects.

    It may be written for OpenAI's Chat Completions or Responses, Anthropic's Messages, LangChain, Bedrock's
    Converse or the Vercel AI SDK. A text, a list of texts or of `kdc.Message` and a `kdc.Conversation` are
    read too. A message without a role is a user's.
    """
    if isinstance(source, Conversation):
        source = source.messages if source.source is None else source.source
    request = fields_of(source)
    messages = source if request is None else request.get(messages_key(request))
    if isinstance(messages, str):
        messages = [messages]
    if not isinstance(messages, Iterable) or isinstance(messages, Mapping | bytes):
        raise KdcError(
            "Give a list of messages, or a request that has one under `messages` or `input`, "
            f"not {reprlib.repr(source)}"
        )
    items = list(messages)
    return Prompt(_entries(items), items, request or {}, source)


def messages_key(request: Mapping[Any, Any]) -> Any:
    """The request's own spelling of `messages`, or else the Responses API's `input`."""
    return next((key for key in request if str(key).strip().lower() == "messages"), "input")


def _entries(items: list[Any]) -> list[Entry]:
    entries = []
    try:
        for item in items:
            entries.append(entry(item))
    except KdcError as error:
        raise KdcError(f"message {len(entries)} {error}") from None
    except RecursionError:
        raise KdcError(f"message {len(entries)} {TOO_DEEP}") from None
    except (TypeError, AttributeError, KeyError, ValueError) as error:
        raise KdcError(
            f"message {len(entries)} is not laid out as its API has it ({error!r}); mend or remove it"
        ) from error
    return entries
