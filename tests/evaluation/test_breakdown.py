import numpy as np
import pytest

from kdc.answers import Route, Scored
from kdc.evaluation.breakdown import confusions, metrics_by_slice, threshold_curves
from kdc.evaluation.routing import Outcomes
from kdc.records import Utterance

LABELS = ["a", "a", "b", "b", "oos"]
ROWS = [Utterance("text", label) for label in LABELS]
ROUTES = [
    Route(best if score >= 0.5 else None, score, score, (Scored(best, score),), {})
    for best, score in [("a", 0.9), ("a", 0.25), ("a", 0.5), ("a", 0.1), ("b", 0.25)]
]
OUTCOMES = Outcomes.of(ROWS, ROUTES, [1, 1, 2, 4, 0])


def test_slices_hold_only_in_scope_rows():
    assert metrics_by_slice(ROWS, OUTCOMES) == {
        "label: a": {"rows": 2, "top1": 100, "top3": 100, "mrr": 100, "accuracy": 50},
        "label: b": {"rows": 2, "top1": 0, "top3": 50, "mrr": 37.5, "accuracy": 0},
        "nothing enabled": {"rows": 4, "top1": 50, "top3": 75, "mrr": 68.75, "accuracy": 25},
    }


def test_confusions_go_by_rank_and_not_by_rejection():
    assert confusions(ROWS, ROUTES, OUTCOMES) == {("b", "a"): 2}


def test_a_score_equal_to_the_threshold_passes():
    curves = threshold_curves(OUTCOMES, np.array([0, 0.25, 0.5, 1]))
    assert curves["answered"] == pytest.approx([100, 75, 50, 0])
    assert curves["accuracy"] == pytest.approx([50, 50, 25, 0])
    assert curves["oos_recall"] == pytest.approx([0, 0, 100, 100])
