import random

import pytest

from kdc.errors import KdcError
from kdc.records import Utterance
from kdc.routing import census
from kdc.routing.census import take_census


def test_one_pass_finds_the_domains_labels_and_texts():
    rows = [Utterance("x", "b"), Utterance("y", "oos", history=["x", "z"]), Utterance("x", "a", ["b"])]
    found = take_census(rows)
    assert (found.domains, found.labels.tolist()) == (["a", "b"], [1, -1, 0])
    assert (found.texts, found.turns, found.has_enabled) == ({"x", "y"}, {"x", "z"}, True)
    assert not take_census(rows[:2]).has_enabled
    with pytest.raises(KdcError, match="needs a `label`"):
        take_census([*rows, Utterance("x")])


def test_many_texts_are_sampled_whatever_their_order_and_frequency(monkeypatch):
    monkeypatch.setattr(census, "MOST_TEXTS", 50)
    rows = [Utterance(f"text {number}", "a", history=[f"turn {number}"]) for number in range(1010)]
    found = take_census(rows)
    assert (len(found.texts), len(found.turns), len(found.labels)) == (50, 50, 1010)
    rows += rows[:10] * 100
    random.Random(0).shuffle(rows)
    assert take_census(rows).texts == found.texts
