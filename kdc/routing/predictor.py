"""What a router answers in Python, live or exported."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np

from kdc.answers import Route, Scored
from kdc.errors import KdcError
from kdc.parallel import batches, side_by_side
from kdc.prompts import read_prompt
from kdc.readers.tools import parse_tools
from kdc.records import Tool, Utterance
from kdc.routing.tools.names import ToolNames
from kdc.routing.tools.selection import ToolScorer, Turn, needed, offered_list
from kdc.serving.predictor import Predictor, joined

SERVED_TOP = 5
_BATCH = 256
_ROW = 512  # Characters of a text that count as one more row, as all of it is read.
_OUTPUTS = ("domain", "score", "in_scope", "domains", "scores", "attention", "history_attention")


def features_of(rows: Sequence[Utterance], fields: Sequence[str], turns: int) -> dict[str, list[str]]:
    """One string a row for each input, with the items of a list joined by line breaks."""
    features = {"text": [row.text for row in rows]}
    if "enabled" in fields:
        features["enabled"] = [joined(row.enabled) for row in rows]
    if "history" in fields:
        features["history"] = [joined(row.history[-turns:] if turns else ()) for row in rows]
    return features


class RouterPredictor(Predictor):
    """The methods of a `DomainClassifier` that its exports have too."""

    def route(
        self,
        text: str,
        enabled: Sequence[str] = (),
        history: Sequence[str] = (),
        *,
        top: int = SERVED_TOP,
        only_enabled: bool = False,
    ) -> Route:
        """Route one request.

        Args:
            text: What the user said.
            enabled: The domains that they have enabled. Order and repeats change nothing. Unknown names are
                ignored, and reported.
            history: The earlier turns, oldest first. They are read only if the training data had some, or the
                router is from tools.
            top: How many domains to rank.
            only_enabled: Whether the enabled set is a limit, and not a hint. Scores are not renormalised, and
                `in_scope` rests on the enabled domains alone. Of a request's parts, only those whose best
                domain is enabled count.
        """
        row = Utterance(text, None, enabled, history)  # type: ignore[arg-type]
        return next(self.route_all([row], top=top, only_enabled=only_enabled))

    def route_all(
        self, rows: Iterable[Utterance], *, top: int = SERVED_TOP, only_enabled: bool = False
    ) -> Iterator[Route]:
        """Route any number of requests, lazily and in order."""
        if top < 1:
            raise KdcError(f"`top` must be at least 1, not {top!r}")
        function, top = self.runtime["answer"], min(top, len(self.tool_names.domains))

        def ask(batch: list[Utterance]) -> tuple[list[Utterance], dict[str, Any]]:
            features = features_of(batch, ("enabled", "history"), self._turns)
            return batch, function(*features.values(), top, only_enabled)

        for batch, outputs in side_by_side(ask, batches(rows, _BATCH, lambda row: 1 + len(row.text) // _ROW)):
            columns = (outputs[name].tolist() for name in _OUTPUTS if name in outputs)
            yield from map(self._route_of, batch, *columns)

    def select_tools(
        self, messages: Any, tools: Any = None, top: int = SERVED_TOP, *, pinned: Iterable[Any] | str = ()
    ) -> list[Any]:
        """The tools that the next LLM call needs most, as they were given and in their order.

        It goes by the user's latest message, up to four earlier ones, and a question with which the assistant
        has just ended. Of a long message, the first and last 1,000 characters are read. Nothing is rejected,
        as an LLM can ignore a tool but cannot call one that it was not given.

        A tool that the router lacks, or whose description has changed, is read on the spot and remembered in
        memory. A router that was trained without `tools` takes in new ones through a hidden `add`, which
        takes seconds, and its export refuses them.

        Args:
            messages: The conversation so far, or a whole request, as `kdc.trim` takes them.
            tools: Those on offer, or else the request's.
            top: How many to choose. Those that are pinned, that `tool_choice` names or that have been called
                since the user's latest message stay beside them.
            pinned: Tools, or the names of tools or servers. One that is not on offer is ignored.
        """
        if top < 0:
            raise KdcError(f"`top` must be at least 0, not {top!r}")
        prompt = read_prompt(messages)
        offered = offered_list(prompt, tools)
        parsed, turn = parse_tools(offered), Turn.of(prompt, self._turns)
        kept = needed(parsed, turn, pinned, self.tool_names)
        if top and not kept.all():
            kept[np.argsort(-self._score_tools(turn.requests, parsed), kind="stable")[:top]] = True
        return list(compress(offered, kept))

    def _score_tools(self, requests: list[Utterance], tools: list[Tool]) -> np.ndarray:
        if "match" in self.runtime:
            return self._tool_scorer(features_of(requests, ["history"], self._turns), tools)
        router = self._knowing(tools)
        names = [router.tool_names.resolve(tool.domain) for tool in tools]
        route = router.route(requests[0].text, names, requests[0].history, top=len(names), only_enabled=True)
        ranks = {each.domain: rank for rank, each in enumerate(route.ranked)}
        return -np.array([ranks[name] for name in names])

    def _knowing(self, tools: Sequence[Tool]) -> "RouterPredictor":
        """A router that has each of these tools as a domain."""
        for tool in tools:
            if tool.domain not in self.tool_names:
                raise KdcError(
                    f"This export cannot take in the new tool {tool.domain!r}. Add it to the .keras file, or "
                    "export a router of the `best` or `quick` recipe that was given `tools`."
                )
        return self

    @cached_property
    def tool_names(self) -> ToolNames:
        """The names that the domains go by."""
        return ToolNames.of(self.metadata)

    @cached_property
    def _tool_scorer(self) -> ToolScorer:
        return ToolScorer(self.runtime, self.metadata, self.tool_names)

    @cached_property
    def _turns(self) -> int:
        return self.metadata["history_turns"]

    def _route_of(
        self,
        row: Utterance,
        domain: bytes,
        score: float,
        in_scope: float,
        domains: list[bytes],
        scores: list[float],
        attention: list[float],
        latest_first: Sequence[float] = (),
    ) -> Route:
        ranked = tuple(
            [Scored(name.decode(), each) for name, each in zip(domains, scores, strict=True) if name]
        )
        weights, unknown = dict(zip(row.enabled, attention, strict=False)), tuple[str, ...]()
        if not (names := self.tool_names).domains.issuperset(weights):
            unknown = tuple(name for name in weights if name not in names and name not in names.servers)
            weights = {name: weight for name, weight in weights.items() if name in names}
        read = tuple(latest_first[: len(row.history)][::-1])
        turns = (0.0,) * (len(row.history) - len(read)) + read if read else ()
        used = turns.index(max(turns)) if turns and max(turns) > 1 - sum(turns) else None
        return Route(domain.decode() or None, score, in_scope, ranked, weights, unknown, used, turns)
