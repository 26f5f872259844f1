"""Which prompts can be written back with fewer messages, and writing them."""

import logging
from collections.abc import Sequence
from functools import cache
from typing import Any

from kdc.errors import KdcError
from kdc.prompts import Prompt, read_prompt
from kdc.prompts.entries import message_fields
from kdc.prompts.pairing import pair
from kdc.prompts.parts import as_text, first
from kdc.records import Conversation

_log = logging.getLogger(__name__)


def read_writable(source: Any) -> Prompt:
    """Refuse what might be written back as a request that its API does not accept."""
    if isinstance(source, Conversation) and source.source is None:
        raise KdcError(
            "only OpenAI-style messages and the like are written back; give each as "
            '{"role": "user", "content": "hi"}'
        )
    prompt = read_prompt(source)
    for index, entry in enumerate(prompt.entries):
        if entry.unknown:
            raise KdcError(
                f"cannot trim: message {index} has {entry.unknown}, so a tool call might lose its result. "
                "Give the messages as OpenAI, Anthropic or LangChain has them"
            )
    pairs = pair(prompt.entries)
    if pairs.without_call and not first(prompt.request, ("previous_response_id", "conversation")):
        raise KdcError(
            f"cannot trim: message {pairs.without_call[0]} has a result that matches no earlier call; "
            "add the call, remove the result, or give the whole request with its `previous_response_id`"
        )
    for index in pairs.without_result:
        if not first(message_fields(prompt.items[index]), ("async", "async_")):
            if any(entry.role == "user" and not entry.result_ids for entry in prompt.entries[index:]):
                raise KdcError(
                    f"cannot trim: message {index} has a tool call without a result, which its API refuses; "
                    "add the result, or remove the call"
                )
            break
    return prompt


def written(prompt: Prompt, indices: Sequence[int]) -> Any:
    """The prompt in the shape in which it came, with the messages at these indices, which are in order."""
    moved = (prompt.entries[index] for place, index in enumerate(indices) if place != index)
    is_signed = any(
        part.type in ("thinking", "redacted_thinking") for entry in moved for part in entry.attached
    )
    if is_signed and "drop_block" not in as_text(prompt.request.get("thinking")):
        _warn_of_thinking()
    return prompt.holding([prompt.items[index] for index in indices])


@cache
def _warn_of_thinking() -> None:
    _log.warning(
        "Messages before a thinking block were removed. Claude models that bind thinking to earlier messages "
        'refuse that, unless `thinking.block_binding.prefix_mismatch_behavior` is "drop_block".'
    )
