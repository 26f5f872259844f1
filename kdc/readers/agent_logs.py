"""An agent's log as utterances: each user's turn, labelled with the tools that were called for it.

`labels` are the tools that were called before the user's next turn, so an answer without a call is out of
scope. `enabled` is the request's `tools`, `history` the user's 16 turns before, and `group` the
conversation's `id`, or else its file and number.

A turn that has no answer has no label, and is skipped where labels are needed. A file in which no tool is
ever called or offered is then refused. If a log has a line for each request of one conversation, keep only
the last, or the earlier turns are read several times.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path

from kdc.errors import KdcError
from kdc.limits import MAX_TEXT
from kdc.prompts import Prompt, read_prompt
from kdc.prompts.entries import ROLES, message_fields, spelled_role
from kdc.readers.rows import fault, note, reading
from kdc.readers.tool_definitions import parse_tools
from kdc.records import Conversation, Utterance

_HISTORY = 16  # Earlier turns.


def utterances(path: Path, conversations: Iterable[Conversation], labelled: bool) -> Iterator[Utterance]:
    """With `labelled`, none is given until a tool is seen, as without one all would be out of scope."""
    held: list[Utterance] = []
    has_tools, unanswered = False, 0
    for number, conversation in enumerate(conversations, 1):
        if conversation.source is None:
            raise not_utterances(path)
        with reading(path, f"conversation {number}", "an agent's log"):
            prompt = read_prompt(conversation)
            _check_roles(prompt)
            turns = list(_turns(prompt, conversation.id or f"{path}:{number}"))
        has_tools = has_tools or bool(prompt.tools) or any(entry.calls for entry in prompt.entries)
        kept = [turn for turn in turns if turn.label is not None or not labelled]
        unanswered += len(turns) - len(kept)
        held += kept
        if has_tools or not labelled:
            yield from held
            held.clear()
    if labelled and not has_tools:
        raise not_utterances(path)
    note(path, unanswered, "user turns without an answer, skipped")


def not_utterances(path: Path) -> KdcError:
    return fault(path, None, "holds conversations, and a router reads utterances")


def _check_roles(prompt: Prompt) -> None:
    """A message of an unknown role would pass for a user's."""
    for index, item in enumerate(prompt.items):
        if prompt.entries[index].unknown and (role := spelled_role(message_fields(item))) not in (
            None,
            *ROLES,
        ):
            raise KdcError(f"message {index} has the role {role!r:.40}; give system, user, assistant or tool")


def _turns(prompt: Prompt, group: str) -> Iterator[Utterance]:
    entries, tools = prompt.entries, parse_tools(prompt.tools)
    domains = {tool.name: tool.domain for tool in tools}
    starts = [index for index, entry in enumerate(entries) if entry.role == "user"]
    history = deque[str](maxlen=_HISTORY)
    for start, end in zip(starts, [*starts[1:], len(entries)], strict=False):
        text, answers = entries[start].text[:MAX_TEXT], entries[start + 1 : end]
        called = [domains.get(name, name) for entry in answers for name in entry.calls]
        labels = dict.fromkeys(called).keys() if any(entry.role == "assistant" for entry in answers) else None
        yield Utterance(text, None, [tool.domain for tool in tools], history, group, labels)
        history.append(text)
