"""A page that shows what a router gets right and wrong."""

from collections.abc import Sequence

import numpy as np

from kdc.answers import Route
from kdc.evaluation.breakdown import confusions, figures_by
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
    """The figures, charts and mistakes as HTML. The arguments are those of `routing_figures`."""
    outcomes = Outcomes.of(rows, routes, ranks)
    domains = figures_by([row.label for row in rows], outcomes)
    enablement = figures_by([enablement_of(row) for row in rows], outcomes)
    wrong = np.flatnonzero(~outcomes.right)
    surest = wrong[np.argsort(-outcomes.score[wrong], kind="stable")][:MAX_MISTAKES]

    drawn = {}
    if rows:
        drawn["rejection"] = charts.svg(charts.rejection, outcomes, threshold)
    if domains:
        drawn["reliability"] = charts.svg(charts.reliability, outcomes.where(outcomes.in_scope))
        drawn["spread"] = charts.svg(charts.spread, [figures["top1"] for figures in domains.values()])
    return render(
        "routing.html",
        routing_figures(rows, routes, ranks),
        threshold=threshold,
        charts=drawn,
        domains=sorted(domains.items(), key=lambda item: (item[1]["top1"], item[0])),
        enablement=sorted(enablement.items()) if any(row.enabled for row in rows) else [],
        pairs=confusions(rows, routes, outcomes).most_common(MAX_PAIRS),
        mistake_count=wrong.size,
        mistakes=[(rows[i], routes[i], ranks[i], outcomes.in_scope[i]) for i in surest],
        max_pairs=MAX_PAIRS,
        max_attended=MAX_ATTENDED,
    )


def enablement_of(row: Utterance) -> str:
    if not row.enabled:
        return "Nothing enabled"
    return "Label enabled" if row.label in row.enabled else "Label not enabled"
