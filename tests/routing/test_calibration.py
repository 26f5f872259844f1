from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax

from kdc.errors import KdcError
from kdc.routing.calibration import (
    CalibrationData,
    best_threshold,
    carry_threshold,
    fit_temperature,
    fit_threshold,
)
from kdc.routing.finalizing import default_threshold
from kdc.routing.settings import RECIPES


def data(inside, outside=(), wrong=()):
    counts = [len(inside), len(outside), len(wrong)]
    return CalibrationData(
        np.repeat([False, True, False], counts),
        np.repeat([1, np.inf, 2], counts),
        None,
        np.r_[inside, outside, wrong],
    )


def test_the_temperature_undoes_a_known_overconfidence():
    random = np.random.default_rng(0)
    logits = -np.sort(-random.normal(0, 2, (20_000, 5)))
    ranks = 1 + (random.random((20_000, 1)) > softmax(logits, 1).cumsum(1)).sum(1)
    assert fit_temperature(CalibrationData(None, ranks, 2.5 * logits, None)) == pytest.approx(2.5, rel=0.05)


def test_the_threshold_gives_up_about_a_point_and_mistakes_cost_nothing():
    found = data(np.linspace(0.5, 1, 900), wrong=[0.1] * 100)
    assert (found.in_scope[:900] <= fit_threshold(found, 0.01, None)).sum() == 9


def test_a_small_dev_set_loses_nothing():
    assert fit_threshold(data([0.99, 0.98]), 0.01, None) == 0.5
    assert 0.4 < fit_threshold(data([0.99, 0.47]), 0.01, None) < 0.47


def test_blank_or_lucky_rows_cannot_switch_rejection_off():
    assert fit_threshold(data([0.0, 0.0, *[0.7] * 150]), 0.01, None) == pytest.approx(0.7, abs=1e-3)
    assert fit_threshold(data([0.99, 0.01]), 0.01, None) == 0.4


def test_out_of_scope_rows_that_are_easy_to_reject_ease_the_threshold():
    assert fit_threshold(data([0.9] * 200, outside=[0.6, 0.2]), 0.01, None) == pytest.approx(0.7, abs=1e-3)


def test_a_false_acceptance_rate_needs_out_of_scope_rows():
    outside = np.arange(100) / 100
    assert (outside > fit_threshold(data([0.9], outside), 0.01, 0.05)).sum() == 5
    with pytest.raises(KdcError, match="labelled `oos`"):
        fit_threshold(data([0.9]), 0.01, 0.05)


def test_a_carried_threshold_rejects_as_many_rows_as_before():
    before, after = data([0.2, 0.6, 0.8]), data([0.4, 0.7, 0.9])
    assert [carry_threshold(old, before, after) for old in (0.1, 0.7)] == pytest.approx([0.2, 0.8])
    assert carry_threshold(0.65, before, before) == pytest.approx(0.65)


def test_the_best_threshold_lies_in_the_gap_and_follows_the_traffic():
    assert 0.65 < best_threshold(data([0.8] * 50, outside=[0.6] * 50), 0.5) < 0.75
    mixed = data([0.9] * 196 + [0.6] * 4, outside=[0.62] * 2)
    assert best_threshold(mixed, 0.5) < 0.6
    assert 0.62 < best_threshold(mixed, 0.5, least_outside=0.15) < 0.9


@given(*[st.lists(st.floats(0, 1), min_size=1)] * 2, st.floats(0, 1))
def test_the_best_threshold_never_handles_fewer_rows(inside, outside, current):
    def handled(threshold):
        return sum(each > threshold for each in inside) + sum(each <= threshold for each in outside)

    assert handled(best_threshold(data(inside, outside), current)) >= handled(current)


@pytest.mark.parametrize(("usual", "expected"), [(0.25, 0.55), (0.55, 0.65), (0.8, 0.85)])
def test_the_default_threshold_lies_above_random_words(usual, expected):
    asked = []
    model = SimpleNamespace(
        settings=RECIPES["best"],
        backbone=SimpleNamespace(prototypes=True),
        tokenizer=SimpleNamespace(pieces=[" " + "".join(each) for each in product("abcdefghijk", repeat=3)]),
        preprocessor=SimpleNamespace(corrector=SimpleNamespace(words=[" aaa"])),
        infer=lambda rows, split: asked.extend(rows) or SimpleNamespace(data=data([0.0, usual, 1.0])),
    )
    assert default_threshold(model) == pytest.approx(expected)
    assert not any("aaa" in row.text for row in asked)
