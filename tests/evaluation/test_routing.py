import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kdc.answers import Route, Scored
from kdc.errors import KdcError
from kdc.evaluation.routing import auroc, routing_figures
from kdc.records import Utterance


def figures(*cases):
    """Each case is (label, domain, score, rank). The score also decides the scope."""
    rows = [Utterance("text", label) for label, *_ in cases]
    routes = [Route(domain, score, score, (), {}) for _, domain, score, _ in cases]
    return routing_figures(rows, routes, [rank for *_, rank in cases])


def test_figures_match_values_worked_out_by_hand():
    result = figures(
        ("a", "a", 0.9, 1),
        ("a", None, 0.3, 1),
        ("b", "a", 0.9, 2),
        ("c", "a", 0.5, 4),
        ("new", "a", 0.5, 0),
        ("oos", None, 0.3, 0),
        ("out_of_scope", "a", 0.6, 0),
    )
    assert result == pytest.approx(
        {
            "top1": 40,
            "top3": 60,
            "mrr": 100 * (1 + 1 + 1 / 2 + 1 / 4) / 5,
            "accuracy": 20,
            "ece": (2 * 0.4 + 0.7 + 2 * 0.5) / 5,
            "oos_auroc": (4.5 + 2) / 10,
            "oos_recall": 50,
            "overall": 100 * 2 / 7,
            "rows": 7,
            "unknown_labels": 1,
        }
    )


def test_a_score_of_one_shares_the_last_bin():
    assert figures(("a", "b", 1.0, 2), ("a", "a", 0.94, 1))["ece"] == pytest.approx(0.47)


def test_figures_with_no_rows_behind_them_are_left_out():
    assert not {"oos_auroc", "oos_recall"} & figures(("a", "a", 1.0, 1)).keys()
    assert figures(("oos", None, 0.1, 0)) == {
        "oos_recall": 100,
        "overall": 100,
        "rows": 1,
        "unknown_labels": 0,
    }
    assert figures() == {"rows": 0, "unknown_labels": 0}


def test_a_row_without_a_label_is_refused():
    with pytest.raises(KdcError, match="1 of 2 rows have no label"):
        figures((None, "a", 0.5, 0), ("a", "a", 0.5, 1))


CASE = st.tuples(
    st.sampled_from(["a", "b", "oos"]),
    st.sampled_from(["a", "b", None]),
    st.floats(0, 1) | st.just(math.nan),
    st.integers(0, 5),
)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(CASE, max_size=12))
def test_figures_are_finite_and_ignore_the_order_of_rows(cases):
    result = figures(*cases)
    assert all(math.isfinite(value) for value in result.values())
    assert result == pytest.approx(figures(*reversed(cases)))


@settings(derandomize=True, deadline=None, max_examples=50)
@given(*[st.lists(st.integers(0, 4), min_size=1, max_size=8)] * 2)
def test_auroc_is_the_share_of_pairs_in_the_right_order(positive, negative):
    pairs = [(p > n) + (p == n) / 2 for p in positive for n in negative]
    assert auroc(np.array(positive), np.array(negative)) == pytest.approx(np.mean(pairs))


def test_rows_with_several_labels_get_recall_and_ndcg():
    rows = [Utterance("x", labels=labels) for labels in (["a", "c"], ["f", "b"], [])]
    ranked = tuple(Scored(name, 0.1) for name in "abcdef")
    metrics = routing_figures(
        rows, [Route(name, 0.1, 1.0, ranked, {}) for name in ("a", "b", None)], [1, 2, 0]
    )
    ideal = 1 + 0.63093  # The gains of places 1 and 2. That of place 3 is a half.
    assert (metrics["recall5"], metrics["overall"]) == (75, 100)
    assert metrics["ndcg5"] == pytest.approx(50 * (1.5 + 0.63093) / ideal, abs=1e-3)
