"""What a router answers in Python, live or exported."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import Any

from kdc.answers import Route, Scored
from kdc.errors import KdcError
from kdc.records import Utterance
from kdc.routing.feeding import features_of
from kdc.routing.graph import SERVED_TOP

_BATCH = 256


class Router:
    graph: Any
    facts: dict[str, Any]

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
            enabled: The domains that they have enabled. Unknown names are ignored, and reported.
            history: The earlier turns, oldest first.
            top: How many domains to rank.
            only_enabled: Whether the enabled set is a limit, and not a hint.
        """
        row = Utterance(text, None, enabled, history)  # type: ignore[arg-type]
        return next(self.route_all([row], top=top, only_enabled=only_enabled))

    def route_all(
        self, rows: Iterable[Utterance], *, top: int = SERVED_TOP, only_enabled: bool = False
    ) -> Iterator[Route]:
        """Route any number of requests, lazily and in order."""
        if top < 1:
            raise KdcError(f"`top` must be at least 1, not {top!r}")
        stream = iter(rows)
        while batch := list(islice(stream, _BATCH)):
            features = features_of(batch, ("enabled", "history"), self.facts["history_turns"])
            outputs = self.graph.answer(*features.values(), min(top, len(self._known)), only_enabled)
            columns = {name: values.numpy().tolist() for name, values in outputs.items()}
            for row, *values in zip(batch, *columns.values(), strict=True):
                yield self._route_of(row, dict(zip(columns, values, strict=True)))

    @cached_property
    def _known(self) -> frozenset[str]:
        return frozenset(self.facts["domains"])

    def _route_of(self, row: Utterance, output: dict[str, Any]) -> Route:
        ranked = zip(output["domains"], output["scores"], strict=True)
        attention = zip(row.enabled, output.get("attention", ()), strict=False)
        weights = output.get("history_attention", [])[: len(row.history)][::-1]
        turns = (0.0,) * (len(row.history) - len(weights)) + tuple(weights) if weights else ()
        used = bool(turns) and max(turns) > 1 - sum(turns)
        return Route(
            domain=output["domain"].decode() or None,
            score=output["score"],
            in_scope=output["in_scope"],
            ranked=tuple(Scored(name.decode(), score) for name, score in ranked if name),
            attention={name: weight for name, weight in attention if name in self._known},
            unknown_enabled=tuple(name for name in dict.fromkeys(row.enabled) if name not in self._known),
            history_turn=turns.index(max(turns)) if used else None,
            history_attention=turns,
        )
