"""A page that shows what a router gets right and wrong.

It has the metrics, also by domain, by whether the label was enabled and on rows with history; calibration and
threshold curves; the 100 most confused pairs; and the 10,000 mistakes with the highest scores, each with its
5 heaviest enabled domains. Domains come in the order of their part in the mistakes. A domain's precision is
the share of the rows sent to it that were its own, and "Out of scope" counts those that should have been
rejected.

The search boxes keep the rows that hold every word typed. Besides texts and names, try `rejected`,
`not enabled` and `unknown label`.
"""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from kdc.answers import Route
from kdc.evaluation.breakdown import LABEL, confusions, metrics_by_domain, metrics_by_slice
from kdc.evaluation.routing import Outcomes, routing_figures
from kdc.records import Utterance
from kdc.reports import charts
from kdc.reports.page import render

MAX_MISTAKES = 10_000
MAX_PAIRS = 100
MAX_ATTENDED = 5

_RANKING = {"rows": "Rows", "top1": "Top-1", "top3": "Top-3", "mrr": "MRR"}
_SENT = {"precision": "Precision", "sent": "Sent here"}


def routing_page(
    rows: Sequence[Utterance], routes: Sequence[Route], ranks: Sequence[int], threshold: float
) -> str:
    """The metrics, charts and mistakes as HTML. The arguments are those of `routing_figures`."""
    outcomes = Outcomes.of(rows, routes, ranks)
    slices, domains = metrics_by_slice(rows, outcomes), metrics_by_domain(rows, routes, outcomes)
    others = {name.capitalize(): own for name, own in slices.items() if not name.startswith(LABEL)}
    wrong = np.flatnonzero(~outcomes.right)
    surest = wrong[np.argsort(-outcomes.score[wrong], kind="stable")][:MAX_MISTAKES]
    blame = Counter(name for i in wrong.tolist() for name in (rows[i].label, routes[i].domain))
    domains = {name: domains[name] for name in sorted(domains, key=lambda name: (-blame[name], name))}

    drawn = {}
    if rows:
        drawn["rejection"] = charts.svg(charts.rejection, outcomes, threshold)
    if outcomes.in_scope.any():
        drawn["reliability"] = charts.svg(charts.reliability, outcomes.where(outcomes.in_scope))
        drawn["spread"] = charts.svg(charts.spread, [own["top1"] for own in domains.values() if own["rows"]])
    outside = {} if outcomes.in_scope.all() else {"oos": "Out of scope"}
    return render(
        "routing.html",
        routing_figures(rows, routes, ranks),
        threshold=threshold,
        charts=drawn,
        domains=_table(domains, _SENT | outside | {"accuracy": "Recall"} | _RANKING),
        slices=_table(others if any(row.enabled or row.history for row in rows) else {}, _RANKING),
        pairs=confusions(rows, routes, outcomes).most_common(MAX_PAIRS),
        mistake_count=wrong.size,
        mistakes=[(rows[i], routes[i], ranks[i], outcomes.in_scope[i]) for i in surest],
        has_attention=any(routes[i].attention for i in surest),
        max_pairs=MAX_PAIRS,
        max_attended=MAX_ATTENDED,
    )


def _table(groups: dict[str, dict[str, float]], columns: dict[str, str]) -> dict[str, Any]:
    """Without the columns in which no group has a value."""
    filled = {key for metrics in groups.values() for key in metrics}
    return {"groups": groups, "columns": {key: name for key, name in columns.items() if key in filled}}
