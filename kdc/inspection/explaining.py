"""Why a request went where it did: its nearest examples, and what changes when a part of it is left out."""

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np

from kdc.answers import Route
from kdc.inspection.vectors import encode, encode_examples, require_vectors
from kdc.parallel import batches
from kdc.readers import Source
from kdc.readers.rows import Place
from kdc.records import Utterance

NEIGHBOURS = 5
MAX_SPANS = 32  # A longer text is left out in runs of words, so that the time grows only with its length.
_RANKED = 64  # A domain that falls below these is taken to score as the last of them.
_BATCH = 256
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff"  # Thai to Burmese, Khmer, kana and Han.
_WORD = re.compile(rf"[{_UNSPACED}]|[^\s{_UNSPACED}]+")


@dataclass(frozen=True, slots=True)
class Neighbour:
    """A training example that is near a request.

    Attributes:
        labels: None of them if it is out of scope.
        similarity: The cosine of the two vectors.
        place: A line number, or words such as `intent 'greet', example 3` where lines would not help.
    """

    text: str
    labels: tuple[str, ...]
    similarity: float
    file: str | None
    place: Place


@dataclass(frozen=True, slots=True)
class Effect:
    """What a part of a request adds to its answer, as found by routing the request without it.

    Two words that say the same thing each weigh little, as the other one remains.

    Attributes:
        weight: What it adds to the log odds of the best domain over the next best.
        in_scope: What it adds to `in_scope`.
        without: Where the request goes without it, or None if it is then rejected.
    """

    part: str
    weight: float
    in_scope: float
    without: str | None


@dataclass(frozen=True, slots=True)
class Explanation:
    """A route, and the reasons for it. `kdc route --explain` prints the reasons under `explanation`.

    Attributes:
        shortfall: How far `in_scope` is below the threshold, or None unless the request is rejected.
        examples: The five nearest, and the nearest of the best domain if that is not among them.
        words: The heaviest first. A text of over 32 words is taken in at most 32 runs of words.
        enabled: The effect of the enabled set, or None where the request has none.
        history: The same for its earlier turns.
    """

    route: Route
    threshold: float
    shortfall: float | None
    examples: tuple[Neighbour, ...]
    words: tuple[Effect, ...]
    enabled: Effect | None
    history: Effect | None


class Explainer:
    """Explains any number of a router's answers, and reads its training data only once.

    Args:
        router: A `DomainClassifier`.
        examples: Its training data or tools: a file, rows, or what `kdc.read_examples` gives.
    """

    def __init__(self, router: Any, examples: Source) -> None:
        require_vectors(router)
        self.router = router
        self._examples, self._vectors = encode_examples(router, examples)
        self._members: dict[str, list[int]] = {}
        for index, example in enumerate(self._examples):
            for domain in example.row.domains:
                self._members.setdefault(domain, []).append(index)

    def explain(
        self, text: str, enabled: Iterable[str] = (), history: Iterable[str] = (), **options: Any
    ) -> Explanation:
        """Explain one request. The arguments are those of `route`."""
        return next(self.explain_all([Utterance(text, None, enabled, history)], **options))

    def explain_all(
        self, rows: Iterable[Utterance], *, top: int = 5, only_enabled: bool = False
    ) -> Iterator[Explanation]:
        """Explain each request, lazily and in order."""
        router, threshold = self.router, self.router.threshold
        for batch in batches(rows, _BATCH):
            routes = list(router.route_all(batch, top=top, only_enabled=only_enabled))
            vectors = encode(router, batch, "Reading the requests", split=True).vectors
            for row, route, vector in zip(batch, routes, vectors, strict=True):
                shortfall = max(threshold - route.in_scope, 0.0) if route.domain is None else None
                examples = self._neighbours(vector, route)
                yield Explanation(route, threshold, shortfall, examples, *self._effects(row, only_enabled))

    def _neighbours(self, vector: np.ndarray, route: Route) -> tuple[Neighbour, ...]:
        if not vector.any():
            return ()
        similarities = self._vectors @ vector
        nearest = np.argsort(-similarities, kind="stable")[:NEIGHBOURS].tolist()
        if route.ranked and (own := self._members.get(route.ranked[0].domain)):
            nearest.append(own[similarities[own].argmax()])
        found = ((self._examples[index], float(similarities[index])) for index in dict.fromkeys(nearest))
        return tuple(
            Neighbour(each.row.text, each.row.domains, similarity, each.file, each.place)
            for each, similarity in found
        )

    def _effects(
        self, row: Utterance, only_enabled: bool
    ) -> tuple[tuple[Effect, ...], Effect | None, Effect | None]:
        """Those of the words, of the enabled set and of the history."""
        spans, text = _spans(row.text), row.text
        shortened = (replace(row, text=text[:start] + text[end:]) for start, end in spans)
        variants = chain([row], shortened, [replace(row, history=())] if row.history else [])
        routes = self.router.route_all(variants, top=_RANKED, only_enabled=only_enabled)
        whole = next(routes)
        words = [
            _effect(text[slice(*span)], whole, route) for span, route in zip(spans, routes, strict=False)
        ]
        history = _effect("history", whole, next(routes)) if row.history else None
        enabled = None
        if row.enabled:
            enabled = _effect("enabled", whole, self.router.route(text, (), row.history, top=_RANKED))
        return tuple(sorted(words, key=lambda word: (-word.weight, -word.in_scope))), enabled, history


def _spans(text: str) -> list[tuple[int, int]]:
    """Where each word, or each run of words, starts and ends."""
    words = [found.span() for found in _WORD.finditer(text)]
    return [(run[0][0], run[-1][1]) for run in batches(words, math.ceil(len(words) / MAX_SPANS))]


def _effect(part: str, whole: Route, without: Route) -> Effect:
    best = whole.ranked[0].domain if whole.ranked else None
    weight = _log_odds(whole, best) - _log_odds(without, best)
    return Effect(part, weight, whole.in_scope - without.in_scope, without.domain)


def _log_odds(route: Route, domain: str | None) -> float:
    """Of a domain over the best of the others. Unlike a score, it does not level off near 1."""
    logs = {each.domain: math.log(max(each.score, 1e-37)) for each in route.ranked}
    own = logs.pop(str(domain), min(logs.values(), default=0.0))
    return own - max(logs.values(), default=own)
