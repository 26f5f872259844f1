"""What a router answers in Python, live or exported."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

from kdc.answers import Route, Scored
from kdc.errors import KdcError
from kdc.parallel import batches, side_by_side
from kdc.records import Utterance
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
        function, top = self.runtime["answer"], min(top, len(self._known))

        def ask(batch: list[Utterance]) -> tuple[list[Utterance], dict[str, Any]]:
            features = features_of(batch, ("enabled", "history"), self._turns)
            return batch, function(*features.values(), top, only_enabled)

        for batch, outputs in side_by_side(ask, batches(rows, _BATCH, lambda row: 1 + len(row.text) // _ROW)):
            columns = (outputs[name].tolist() for name in _OUTPUTS if name in outputs)
            yield from map(self._route_of, batch, *columns)

    @cached_property
    def _known(self) -> frozenset[str]:
        return frozenset(self.metadata["domains"])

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
        if not self._known.issuperset(weights):
            unknown = tuple(name for name in weights if name not in self._known)
            weights = {name: weight for name, weight in weights.items() if name in self._known}
        read = tuple(latest_first[: len(row.history)][::-1])
        turns = (0.0,) * (len(row.history) - len(read)) + read if read else ()
        used = turns.index(max(turns)) if turns and max(turns) > 1 - sum(turns) else None
        return Route(domain.decode() or None, score, in_scope, ranked, weights, unknown, used, turns)
