"""Where a router goes wrong: by domain, by enablement, by pair and by threshold."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from kdc.answers import Route
from kdc.evaluation.routing import Outcomes, ranking_figures
from kdc.records import Utterance


def figures_by(groups: Sequence[str | None], outcomes: Outcomes) -> dict[str, dict[str, float]]:
    """The ranking figures of the in-scope rows of each group. `groups` has a name for each row."""
    members = defaultdict(list)
    for index in np.flatnonzero(outcomes.in_scope).tolist():
        members[str(groups[index])].append(index)
    return {
        group: {"rows": len(indices), **ranking_figures(outcomes.where(np.array(indices)))}
        for group, indices in members.items()
    }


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
