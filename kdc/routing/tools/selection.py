"""Choosing the tools that an LLM is given for its next call."""

import reprlib
from collections.abc import Iterable, Mapping, Sequence
from threading import Lock
from typing import Any, NamedTuple

import numpy as np

from kdc.errors import KdcError
from kdc.limits import MAX_TOOLS, too_large
from kdc.prompts import Prompt
from kdc.readers.tool_definitions import fields_of, parse_tool
from kdc.records import Tool, Utterance
from kdc.routing.tools.descriptions import TERMS, Descriptions, checksum, describe
from kdc.routing.tools.names import ToolNames, prefixes

_MARKERS = ("cachePoint",)  # Items of Bedrock's list that are no tools.
_MOST_CACHED = 20_000
_READ = 1_000  # Characters, at each end of a long message.
_QUESTION = 200  # Characters that are read of the end of an assistant's question.


class Turn(NamedTuple):
    """Where a conversation stands."""

    requests: list[Utterance]  # The user's latest, in each history that it may continue.
    needed: set[str]  # The tools that have been called since, or that the request demands.

    @classmethod
    def of(cls, prompt: Prompt, turns: int) -> "Turn":
        entries = prompt.entries
        users = [n for n, entry in enumerate(entries) if entry.role == "user" and entry.text.strip()]
        # What a user says beside a tool's results does not end the calls.
        start = next((n for n in reversed(users) if not entries[n].result_ids), 0)
        if not users:
            raise KdcError("The messages have no text from a user, so there is nothing to choose tools by.")
        *history, text = (_ends(entries[n].text) for n in users[-1 - turns :])
        requests = [Utterance(text, history=history)]
        before = entries[users[-1] - 1] if users[-1] else None
        if before and before.role == "assistant" and before.text.rstrip().endswith(("?", "？")):
            requests.append(Utterance(text, history=[before.text[-_QUESTION:]]))  # As in "Shall I book it?"
        called = {name for entry in entries[start:] for name in entry.calls}
        options = {**prompt.request, **(prompt.request.get("toolConfig") or {})}
        demands = [options.get(key) for key in ("tool_choice", "function_call", "toolChoice")]
        return cls(requests, called | _names_in(demands))


def _ends(text: str) -> str:
    """A request mostly stands before or after a pasted document."""
    return text if len(text) <= 2 * _READ else f"{text[:_READ]} … {text[-_READ:]}"


def _names_in(value: Any) -> set[str]:
    """The tools that a `tool_choice` names, at whatever depth its API has them."""
    if isinstance(value, Mapping):
        is_built_in = value.keys() == {"type"}
        own = value["type"] if is_built_in else value.get("name") or value.get("server_label")
        return _names_in(list(value.values())) | ({own} if isinstance(own, str) else set())
    return set().union(*map(_names_in, value)) if isinstance(value, list | tuple) else set()


def offered_list(prompt: Prompt, tools: Any) -> list[Any]:
    """From a list, MCP's answer to `tools/list`, or else the request."""
    if tools is None and not prompt.tools:
        raise KdcError("Give `tools`, or a whole request that has them.")
    tools = prompt.tools if tools is None else fields_of(tools).get("tools", tools)
    if isinstance(tools, str | Mapping) or not isinstance(tools, Iterable):
        raise KdcError(f"`tools` must be a list of tools, not {reprlib.repr(tools)}")
    if len(tools := list(tools)) > MAX_TOOLS:
        raise too_large("`tools`", len(tools), MAX_TOOLS, "tools")
    return tools


def needed(tools: Sequence[Tool], turn: Turn, pinned: Iterable[Any] | str, names: ToolNames) -> np.ndarray:
    """Whether each tool has to stay."""
    listed = (
        [pinned] if isinstance(pinned, str) or fields_of(pinned) or isinstance(pinned, Tool) else pinned or ()
    )
    given = {each if isinstance(each, str) else parse_tool(each).domain for each in listed}
    servers = (names.servers.get(name, ()) for name in given)
    wanted = given.union(turn.needed, map(names.resolve, given | turn.needed), _MARKERS, *servers)
    beginnings = tuple(prefix for name in given for prefix in prefixes(name))
    members = turn.needed.difference(tool.name for tool in tools)  # A namespace has them as its parameters.

    def stays(tool: Tool) -> bool:
        named = (
            tool.name in wanted or names.resolve(tool.domain) in wanted or tool.domain.startswith(beginnings)
        )
        return named or bool(members and members & dict(tool.parameters).keys())

    return np.array(list(map(stays, tools)), bool)


class ToolScorer:
    """Matches requests with any tools. One that is new, or whose text has changed, is described once."""

    def __init__(self, runtime: Any, metadata: dict[str, Any], names: ToolNames) -> None:
        self._runtime, self._names, self._checksums = runtime, names, metadata["tools"]
        self._numbers = {name: number for number, name in enumerate(metadata["domains"])}
        self._none = Descriptions(np.zeros((0, metadata["width"])), *np.zeros((2, 0, TERMS), int))
        self._described: dict[Tool, tuple[np.ndarray, ...]] = {}
        self._used, self._lock = frozenset(metadata["used"]), Lock()

    def __call__(self, features: dict[str, list[str]], tools: Sequence[Tool]) -> np.ndarray:
        """Each tool's best match with any of the requests. A changed one keeps what its use has taught."""
        names = [self._names.resolve(tool.domain) for tool in tools]
        new = [n for n, tool in enumerate(tools) if self._checksums.get(names[n]) != checksum(tool)]
        found = self._runtime["match"](*features.values(), *self._describe([tools[n] for n in new]))
        scores = np.append(found["domains"].max(0), -np.inf)[[self._numbers.get(name, -1) for name in names]]
        learnt = np.where([names[n] in self._used for n in new], scores[new], -np.inf)
        scores[new] = np.maximum(learnt, found["given"].max(0))
        return scores

    def _describe(self, tools: Sequence[Tool]) -> Descriptions:
        if not tools:
            return self._none
        with self._lock:
            if len(self._described) > _MOST_CACHED + len(tools):
                self._described.clear()
            if new := [tool for tool in dict.fromkeys(tools) if tool not in self._described]:
                rows = zip(*describe(new, self._runtime)[0], strict=True)
                self._described.update(zip(new, rows, strict=True))
            return Descriptions(*map(np.array, zip(*map(self._described.__getitem__, tools), strict=True)))
