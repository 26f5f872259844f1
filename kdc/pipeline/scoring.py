"""A model's figures on some data, overall and by slice. The model may be live or exported."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import count
from typing import Any, ClassVar

import numpy as np

from kdc.answers import Route
from kdc.evaluation.routing import routing_figures
from kdc.evaluation.threads import link_figures
from kdc.records import OUT_OF_SCOPE, Conversation, Utterance
from kdc.reports.dialogue import MAX_CONVERSATIONS, MAX_TURNS, dialogue_page
from kdc.reports.links import links_page
from kdc.reports.routing import enablement_of, routing_page

Figures = dict[str, float]

_CHARACTERS = 128  # Of a turn that are scored. A tokenizer reads that many pieces, whatever its vocabulary.


class Scores:
    """What a model made of each item of some data: a request, a turn or a message."""

    sliced_by: ClassVar[str]  # The figure that a slice is judged on.
    slices_of: list[tuple[str, ...]]  # For each item, the slices that it is in.

    def __init__(self, model: Any, rows: Sequence[Any]) -> None:
        self.model, self.rows = model, rows

    def on(self, items: Sequence[int]) -> Figures:
        """The figures of the items with these numbers."""
        raise NotImplementedError

    def sizes(self, items: Sequence[int]) -> dict[str, int]:
        """How many of these items each figure that has a default limit is measured on."""
        return {self.sliced_by: len(items)}

    def page(self) -> str:
        raise NotImplementedError

    @cached_property
    def figures(self) -> Figures:
        return self.on(range(len(self.slices_of)))

    def answerable(self) -> set[int]:
        """The items that the model could have got right."""
        return set(range(len(self.slices_of)))

    def slices(self, items: Iterable[int] | None = None) -> dict[str, Figures]:
        members = defaultdict(list)
        for item in range(len(self.slices_of)) if items is None else items:
            for name in self.slices_of[item]:
                members[name].append(item)
        return {
            name: {"rows": len(own), self.sliced_by: self.on(own)[self.sliced_by]}
            for name, own in sorted(members.items())
        }


class RoutingScores(Scores):
    sliced_by = "accuracy"

    def __init__(self, model: Any, rows: Sequence[Utterance]) -> None:
        super().__init__(model, rows := list(rows))
        self.domains = set(model.facts["domains"])
        self.routes = list(model.route_all(rows))
        self.ranks = list(map(_rank, rows, self.routes))
        self.slices_of = [self._slices(row) for row in rows]
        for top in (50, len(self.domains)):  # Only a label below the best few needs a longer answer.
            left = [i for i, row in enumerate(rows) if not self.ranks[i] and row.label in self.domains]
            for item, route in zip(left, model.route_all((rows[i] for i in left), top=top), strict=True):
                self.ranks[item] = _rank(rows[item], route)

    @staticmethod
    def _slices(row: Utterance) -> tuple[str, ...]:
        if row.label in OUT_OF_SCOPE:
            return ()
        return f"label: {row.label}", enablement_of(row).lower(), *["with history"] * bool(row.history)

    def on(self, items: Sequence[int]) -> Figures:
        columns: Any = ([column[item] for item in items] for column in (self.rows, self.routes, self.ranks))
        return routing_figures(*columns)

    def sizes(self, items: Sequence[int]) -> dict[str, int]:
        inside = sum(self.rows[item].label not in OUT_OF_SCOPE for item in items)
        return {"top1": inside, "accuracy": inside, "oos_recall": len(items) - inside}

    def answerable(self) -> set[int]:
        known = self.domains | OUT_OF_SCOPE
        return {item for item, row in enumerate(self.rows) if row.label in known}

    def page(self) -> str:
        return routing_page(self.rows, self.routes, self.ranks, self.model.facts.get("threshold", math.nan))


def _rank(row: Utterance, route: Route) -> int:
    return next((rank for rank, scored in enumerate(route.ranked, 1) if scored.domain == row.label), 0)


class DialogueScores(Scores):
    """Bits per character, which unlike perplexity compares models with different vocabularies."""

    sliced_by = "bpc"

    def __init__(self, model: Any, rows: Sequence[Conversation]) -> None:
        super().__init__(model, rows)
        self.slices_of, costs, window = [], [], model.facts["window"]
        for conversation in rows:
            texts = [message.text for message in conversation.messages]
            for turn, text in enumerate(texts):
                [scored] = model.rank(texts[max(turn - window, 0) : turn], [text[:_CHARACTERS]])
                costs.append((-scored.log_probability / math.log(2), len(scored.text) + 1))
                place = "first turn" if not turn else "last turn" if turn == len(texts) - 1 else "middle turn"
                self.slices_of.append((place,))
        self.costs = np.array(costs).reshape(-1, 2)

    def on(self, items: Sequence[int]) -> Figures:
        bits, characters = self.costs[items].sum(0)
        return {"bpc": float(bits / characters)}

    def page(self) -> str:
        shown = self.rows[:MAX_CONVERSATIONS] if hasattr(self.model.graph, "attention") else []
        found = [self.model.attention(each.messages[:MAX_TURNS]) for each in shown]
        return dialogue_page(self.rows, found, self.figures)


class PerplexityScores(DialogueScores):
    """The figures of Keras's `evaluate`, which only a live model has. They come without slices."""

    def __init__(self, model: Any, rows: Sequence[Conversation]) -> None:
        Scores.__init__(self, model, rows)
        self.slices_of = []
        self.figures = model.evaluate(model.dataset(rows), return_dict=True, verbose=0)
        del self.figures["loss"]


class LinkScores(Scores):
    sliced_by = "link_f1"

    def __init__(self, model: Any, rows: Sequence[Conversation]) -> None:
        super().__init__(model, rows := list(rows))
        self.links = [model.link(conversation) for conversation in rows]
        self.slices_of = [
            (self._reach(index - max(message.parents)),) if message.parents else ()
            for conversation in rows
            for index, message in enumerate(conversation.messages)
        ]

    @staticmethod
    def _reach(back: int) -> str:
        return "starts a thread" if not back else "parent just before" if back == 1 else "parent further back"

    def on(self, items: Sequence[int]) -> Figures:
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

    def page(self) -> str:
        return links_page(self.rows, self.links, self.figures)


def kind_of(model: Any) -> str:
    return "domains" if hasattr(model, "route") else "links" if hasattr(model, "link") else "dialogue"


def score(model: Any, rows: Sequence[Any]) -> Scores:
    """Run a model, from `kdc.load` or training, over labelled rows."""
    dialogue = PerplexityScores if hasattr(model, "evaluate") else DialogueScores
    return {"domains": RoutingScores, "dialogue": dialogue, "links": LinkScores}[kind_of(model)](model, rows)
