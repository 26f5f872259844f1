"""A model's metrics on some data, overall and by slice. The model may be live or exported.

A dialogue model has these metrics. A live one reports the first four, and an export only `bpc`.

- `ppl` is the perplexity for each word piece, pooled over all turns, end tokens included. It compares only
  models with one vocabulary.
- `wer` is the percent of pieces that the model's first choice gets wrong, given the true earlier ones. It is
  no edit distance.
- `ppl_last` and `wer_last` are the same on each conversation's last turn.
- `bpc` is bits for each character, on each turn's first 128 characters and its end. It takes one call of
  `rank` for each turn.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import count
from typing import Any, ClassVar

import numpy as np

from kdc.answers import Route
from kdc.evaluation import baselines
from kdc.evaluation.breakdown import link_slices, slice_members, turn_slices, utterance_slices
from kdc.evaluation.routing import routing_figures
from kdc.evaluation.threads import link_figures
from kdc.kinds import kind_of
from kdc.records import OUT_OF_SCOPE, Conversation, Utterance
from kdc.reports.dialogue import MAX_CONVERSATIONS, MAX_TURNS, dialogue_page
from kdc.reports.links import links_page
from kdc.reports.routing import routing_page
from kdc.routing.tools.names import ToolNames

Metrics = dict[str, float]

_CHARACTERS = 128  # Of a turn that are scored. A tokenizer reads that many pieces, whatever its vocabulary.
_MOST_RANKED = 2_000_000  # Rows times domains. Beyond it, listing every domain takes longer than routing.
_KEPT = 5  # Of a route's ranked domains.


class Scores:
    """What a model made of each item of some data: a request, a turn or a message."""

    sliced_by: ClassVar[str]  # The metric that a slice is judged on.
    slices_of: list[tuple[str, ...]]  # For each item, the slices that it is in.

    def __init__(self, model: Any, rows: Sequence[Any]) -> None:
        self.model, self.rows = model, rows

    def on(self, items: Sequence[int]) -> Metrics:
        """The metrics of the items with these numbers."""
        raise NotImplementedError

    def sizes(self, items: Sequence[int]) -> dict[str, int]:
        """How many of these items each metric that has a default limit is measured on."""
        return {self.sliced_by: len(items)}

    def baseline(self, train: Sequence[Any]) -> tuple[str, float]:
        """The main metric's name, and what guessing scores on it."""
        raise NotImplementedError

    def page(self) -> str:
        raise NotImplementedError

    @cached_property
    def metrics(self) -> Metrics:
        return self.on(range(len(self.slices_of)))

    def answerable(self) -> set[int]:
        """The items that the model could have got right."""
        return set(range(len(self.slices_of)))

    def slices(self, items: Iterable[int] | None = None) -> dict[str, Metrics]:
        members = slice_members(self.slices_of, range(len(self.slices_of)) if items is None else items)
        return {
            name: {"rows": len(own), self.sliced_by: self.on(own)[self.sliced_by]}
            for name, own in members.items()
        }


class RoutingScores(Scores):
    sliced_by = "accuracy"

    def __init__(self, model: Any, rows: Sequence[Utterance]) -> None:
        super().__init__(model, rows := list(map(ToolNames.of(model.metadata).resolved, rows)))
        self.domains = set(model.metadata["domains"])
        self.slices_of = list(map(utterance_slices, rows))
        self.routes, self.ranks = self._route(rows, max(_MOST_RANKED // max(len(rows), 1), _KEPT))
        # Only where the ranking was cut can a known label be missing from it.
        below = [i for i, row in enumerate(rows) if not self.ranks[i] and self.domains & {*row.domains}]
        for item, rank in zip(
            below, self._route([rows[i] for i in below], len(self.domains))[1], strict=True
        ):
            self.ranks[item] = rank

    def _route(self, rows: Sequence[Utterance], top: int) -> tuple[list[Route], list[int]]:
        """Each row's route, and its best label's rank if that is among the `top`."""
        routes, ranks = [], []
        for row, route in zip(rows, self.model.route_all(rows, top=top) if rows else (), strict=True):
            right = row.domains
            ranks.append(next((n for n, each in enumerate(route.ranked, 1) if each.domain in right), 0))
            routes.append(replace(route, ranked=route.ranked[:_KEPT]))
        return routes, ranks

    def on(self, items: Sequence[int]) -> Metrics:
        columns: Any = ([column[item] for item in items] for column in (self.rows, self.routes, self.ranks))
        return routing_figures(*columns)

    def sizes(self, items: Sequence[int]) -> dict[str, int]:
        inside = sum(self.rows[item].label not in OUT_OF_SCOPE for item in items)
        return {"top1": inside, "accuracy": inside, "oos_recall": len(items) - inside}

    def answerable(self) -> set[int]:
        known = self.domains | OUT_OF_SCOPE
        return {item for item, row in enumerate(self.rows) if known & {row.label, *row.domains}}

    def baseline(self, train: Sequence[Utterance]) -> tuple[str, float]:
        return "top1", baselines.majority_top1(self.rows)

    def page(self) -> str:
        return routing_page(
            self.rows, self.routes, self.ranks, self.model.metadata.get("threshold", math.nan)
        )


class DialogueScores(Scores):
    """Bits per character, which unlike perplexity compares models with different vocabularies."""

    sliced_by = "bpc"

    def __init__(self, model: Any, rows: Sequence[Conversation]) -> None:
        super().__init__(model, rows)
        self.slices_of, costs, window = [], [], model.metadata["window"]
        for conversation in rows:
            texts = [message.text for message in conversation.messages]
            for turn, text in enumerate(texts):
                [scored] = model.rank(texts[max(turn - window, 0) : turn], [text[:_CHARACTERS]])
                costs.append((-scored.log_probability / math.log(2), len(scored.text) + 1))
                self.slices_of.append(turn_slices(conversation, turn))
        self.costs = np.array(costs).reshape(-1, 2)

    def on(self, items: Sequence[int]) -> Metrics:
        bits, characters = self.costs[items].sum(0)
        return {"bpc": float(bits / characters)}

    def baseline(self, train: Sequence[Conversation]) -> tuple[str, float]:
        turns = (message.text[:_CHARACTERS] for each in self.rows for message in each.messages)
        return "bpc", baselines.unigram_bpc(train, turns)

    def page(self) -> str:
        shown = self.rows[:MAX_CONVERSATIONS] if "attention" in self.model.runtime else []
        found = [self.model.attention(each.messages[:MAX_TURNS]) for each in shown]
        return dialogue_page(self.rows, found, self.metrics)


class PerplexityScores(DialogueScores):
    """The metrics of Keras's `evaluate`, which only a live model has. They come without slices."""

    def __init__(self, model: Any, rows: Sequence[Conversation]) -> None:
        Scores.__init__(self, model, rows)
        self.slices_of = []
        self.metrics = model.evaluate(model.dataset(rows), return_dict=True, verbose=0)
        del self.metrics["loss"]


class LinkScores(Scores):
    sliced_by = "link_f1"

    def __init__(self, model: Any, rows: Sequence[Conversation]) -> None:
        super().__init__(model, rows := list(rows))
        self.links = [model.link(conversation) for conversation in rows]
        self.slices_of = [link_slices(each, index) for each in rows for index in range(len(each.messages))]

    def on(self, items: Sequence[int]) -> Metrics:
        chosen, numbers = set(items), count()

        def labelled_only_there(conversation: Conversation) -> Conversation:
            messages = (
                message if next(numbers) in chosen else replace(message, parents=None, thread=None)
                for message in conversation.messages
            )
            return Conversation(tuple(messages))

        return link_figures([labelled_only_there(each) for each in self.rows], self.links)

    def sizes(self, items: Sequence[int]) -> dict[str, int]:
        messages = [message for conversation in self.rows for message in conversation.messages]
        return {
            "link_f1": sum(bool(messages[item].parents) for item in items),
            "one_to_one": sum(bool(messages[item].parents or messages[item].thread) for item in items),
        }

    def baseline(self, train: Sequence[Conversation]) -> tuple[str, float]:
        name = "link_f1" if "link_f1" in self.metrics else "one_to_one"
        return name, max(link_figures(self.rows, links)[name] for links in baselines.fixed_links(self.rows))

    def page(self) -> str:
        return links_page(self.rows, self.links, self.metrics)


def score(model: Any, rows: Sequence[Any]) -> Scores:
    """Run a model, from `kdc.load` or training, over labelled rows."""
    match kind_of(model):
        case "domains":
            return RoutingScores(model, rows)
        case "links":
            return LinkScores(model, rows)
        case _:
            return (PerplexityScores if hasattr(model, "evaluate") else DialogueScores)(model, rows)
