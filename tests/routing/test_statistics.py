import random

import pytest

from kdc.errors import KdcError
from kdc.records import Utterance
from kdc.routing.initialization import statistics
from kdc.routing.initialization.statistics import collect_statistics


def test_one_pass_finds_the_domains_labels_and_texts():
    rows = [Utterance("x", "b"), Utterance("y", "oos", history=["x", "z"]), Utterance("x", "a", ["b"])]
    found = collect_statistics(rows)
    assert (found.domains, found.labels.tolist()) == (["a", "b"], [1, -1, 0])
    assert (list(found.texts), list(found.turns), found.has_enabled) == (["x", "y"], ["z"], True)
    assert not collect_statistics(rows[:2]).has_enabled
    with pytest.raises(KdcError, match="needs a `label`"):
        collect_statistics([*rows, Utterance("x")])


def test_many_texts_are_sampled_whatever_their_order_and_frequency(monkeypatch):
    monkeypatch.setattr(statistics, "MOST_TEXTS", 50)
    rows = [Utterance(f"text {number}", "a", history=[f"turn {number}"]) for number in range(1010)]
    found = collect_statistics(rows)
    assert (len(found.texts), len(found.turns), len(found.labels)) == (50, 50, 1010)
    rows += rows[:10] * 100
    random.Random(0).shuffle(rows)
    assert collect_statistics(rows).texts.keys() == found.texts.keys()
