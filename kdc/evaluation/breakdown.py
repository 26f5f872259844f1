"""Where a model goes wrong: by slice, and for a router by pair and by threshold."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from kdc.answers import Route
from kdc.evaluation.routing import Outcomes, percent, ranking_metrics
from kdc.records import OUT_OF_SCOPE, Conversation, Utterance

LABEL = "label: "  # What the name of a label's slice starts with.


def utterance_slices(row: Utterance) -> tuple[str, ...]:
    if row.label in OUT_OF_SCOPE:
        return ()
    enabled = "label enabled" if row.label in row.enabled else "label not enabled"
    history = ["with history"] if row.history else []
    return f"{LABEL}{row.label}", enabled if row.enabled else "nothing enabled", *history


def turn_slices(conversation: Conversation, turn: int) -> tuple[str, ...]:
    last = len(conversation.messages) - 1
    return ("first turn" if not turn else "last turn" if turn == last else "middle turn",)


def link_slices(conversation: Conversation, index: int) -> tuple[str, ...]:
    if not (parents := conversation.messages[index].parents):
        return ()
    return (("starts a thread", "parent just before", "parent further back")[min(index - max(parents), 2)],)


def slice_members(slices: Sequence[tuple[str, ...]], items: Iterable[int]) -> dict[str, list[int]]:
    """Those of the items that are in each slice, by name. `slices[item]` names an item's slices."""
    members = defaultdict(list)
    for item in items:
        for name in slices[item]:
            members[name].append(item)
    return dict(sorted(members.items()))


def metrics_by_slice(rows: Sequence[Utterance], outcomes: Outcomes) -> dict[str, dict[str, float]]:
    """A router's ranking metrics on each slice."""
    return {
        name: {"rows": len(own), **ranking_metrics(outcomes.where(np.array(own)))}
        for name, own in slice_members(list(map(utterance_slices, rows)), range(len(rows))).items()
    }


def metrics_by_domain(
    rows: Sequence[Utterance], routes: Sequence[Route], outcomes: Outcomes
) -> dict[str, dict[str, float]]:
    """For each label and each domain that was sent a row: its own rows' metrics, and those of what it got.

    `precision` is the percent of the rows `sent` to it that were its own. `oos` counts those out of scope.
    """
    slices = metrics_by_slice(rows, outcomes)
    found = {name.removeprefix(LABEL): own for name, own in slices.items() if name.startswith(LABEL)}
    destinations = [() if route.domain is None else (route.domain,) for route in routes]
    for domain, members in slice_members(destinations, range(len(rows))).items():
        sent = outcomes.where(np.array(members))
        found.setdefault(domain, {"rows": 0}).update(
            sent=len(members), precision=percent(sent.right), oos=int((~sent.in_scope).sum())
        )
    return found


def confusions(
    rows: Sequence[Utterance], routes: Sequence[Route], outcomes: Outcomes
) -> Counter[tuple[str | None, str]]:
    """How often each (label, best-ranked domain) pair occurs among the in-scope misses."""
    misses = np.flatnonzero(outcomes.in_scope & (outcomes.rank != 1)).tolist()
    return Counter((rows[i].label, best.domain) for i in misses for best in routes[i].ranked[:1])


def threshold_curves(outcomes: Outcomes, thresholds: np.ndarray) -> dict[str, np.ndarray]:
    """What each threshold would give, in percent. A curve with no rows behind it is left out."""

    def passing(chosen: np.ndarray) -> np.ndarray:
        return chosen.sum() - np.searchsorted(np.sort(outcomes.scope_score[chosen]), thresholds)

    inside, curves = outcomes.in_scope, {}
    if inside.any():
        curves["answered"] = 100 * passing(inside) / inside.sum()
        curves["accuracy"] = 100 * passing(inside & (outcomes.rank == 1)) / inside.sum()
    if not inside.all():
        curves["oos_recall"] = 100 - 100 * passing(~inside) / (~inside).sum()
    return curves
