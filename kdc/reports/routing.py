"""A page that shows what a router gets right and wrong."""

from collections.abc import Sequence

import numpy as np

from kdc.answers import Route
from kdc.evaluation.breakdown import LABEL, confusions, metrics_by_slice
from kdc.evaluation.routing import Outcomes, routing_figures
from kdc.records import Utterance
from kdc.reports import charts
from kdc.reports.page import render

MAX_MISTAKES = 10_000
MAX_PAIRS = 100
MAX_ATTENDED = 5


def routing_page(
    rows: Sequence[Utterance], routes: Sequence[Route], ranks: Sequence[int], threshold: float
) -> str:
    """The metrics, charts and mistakes as HTML. The arguments are those of `routing_figures`."""
    outcomes = Outcomes.of(rows, routes, ranks)
    slices = metrics_by_slice(rows, outcomes)
    domains = {name.removeprefix(LABEL): own for name, own in slices.items() if name.startswith(LABEL)}
    others = [(name.capitalize(), own) for name, own in slices.items() if not name.startswith(LABEL)]
    wrong = np.flatnonzero(~outcomes.right)
    surest = wrong[np.argsort(-outcomes.score[wrong], kind="stable")][:MAX_MISTAKES]

    drawn = {}
    if rows:
        drawn["rejection"] = charts.svg(charts.rejection, outcomes, threshold)
    if domains:
        drawn["reliability"] = charts.svg(charts.reliability, outcomes.where(outcomes.in_scope))
        drawn["spread"] = charts.svg(charts.spread, [own["top1"] for own in domains.values()])
    return render(
        "routing.html",
        routing_figures(rows, routes, ranks),
        threshold=threshold,
        charts=drawn,
        domains=sorted(domains.items(), key=lambda item: (item[1]["top1"], item[0])),
        slices=others if any(row.enabled or row.history for row in rows) else [],
        pairs=confusions(rows, routes, outcomes).most_common(MAX_PAIRS),
        mistake_count=wrong.size,
        mistakes=[(rows[i], routes[i], ranks[i], outcomes.in_scope[i]) for i in surest],
        max_pairs=MAX_PAIRS,
        max_attended=MAX_ATTENDED,
    )
