import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kdc.datasets.resampling import resample_inclusion
from kdc.errors import KdcError
from kdc.records import Utterance


def data(included, excluded):
    return [Utterance(f"{i:03}", "a", ("a",) if i < included else ("b",)) for i in range(included + excluded)]


def sides(rows):
    return sum(row.enabled == ("a",) for row in rows), sum(row.enabled == ("b",) for row in rows)


@pytest.mark.parametrize(
    ("before", "share", "after"),
    [((270, 30), 0.7, (70, 30)), ((90, 90), 0.9, (90, 10)), ((7, 3), 0.7, (7, 3)), ((5, 5), 1, (5, 0))],
)
def test_the_scarcer_side_stays_whole(before, share, after):
    assert sides(resample_inclusion(data(*before), share)) == after


def test_the_seed_decides_which_rows_stay():
    rows = data(90, 10)
    assert resample_inclusion(rows, 0.5) == resample_inclusion(rows, 0.5) != resample_inclusion(rows, 0.5, 1)


def test_out_of_scope_rows_stay_and_lost_labels_are_reported(caplog):
    rows = [*data(2, 0), Utterance("x", "rare"), Utterance("y", "oos")]
    assert [row.label for row in resample_inclusion(rows, 1)] == ["a", "a", "oos"]
    assert "no rows left: 1, such as 'rare'" in caplog.text


@pytest.mark.parametrize(
    ("rows", "share", "problem"),
    [
        (data(5, 5), 70, "from 0 to 1"),
        (data(5, 5), math.nan, "from 0 to 1"),
        (data(0, 5), 0.7, "0 have their label"),
        ([Utterance("x")], 0.7, "no label"),
    ],
)
def test_what_cannot_be_done_is_refused(rows, share, problem):
    with pytest.raises(KdcError, match=problem):
        resample_inclusion(rows, share)


@settings(derandomize=True, deadline=None, max_examples=100)
@given(st.integers(1, 60), st.integers(1, 60), st.floats(0, 1))
def test_the_share_is_met_to_within_half_a_row(included, excluded, share):
    kept = resample_inclusion(data(included, excluded), share)
    assert abs(sides(kept)[0] - share * len(kept)) <= 0.5 + 1e-9
    assert sides(kept)[0] == included or sides(kept)[1] == excluded
    assert [row.text for row in kept] == sorted({row.text for row in kept})
