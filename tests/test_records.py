from datetime import datetime, timedelta, timezone

import numpy as np
import pytest

from kdc import limits
from kdc.errors import KdcError
from kdc.records import OUT_OF_SCOPE, Conversation, Message, Utterance


def test_an_utterance_built_in_python_is_tidied():
    row = Utterance(" rain\r\n today\u00a0? ", " sky ", ["a\nb", "", 7], np.array(["x\ty", ""]), 3)
    assert (row.text, row.label, row.group) == ("rain today ?", "sky", "3")
    assert (row.enabled, row.history) == (("a b", "7"), ("x y", ""))
    assert Utterance("  ", " ") == Utterance("", None)


def test_a_time_with_a_zone_is_held_in_utc():
    time = datetime(2026, 3, 1, 10, tzinfo=timezone(timedelta(hours=2)))
    assert Message("", time=time).time == datetime(2026, 3, 1, 8)


def test_parents_are_distinct_and_none_means_unknown():
    assert Message("", parents=[np.int64(2), 0, 2]).parents == (2, 0)
    assert Message("", parents=[]).parents is None


def test_the_source_takes_no_part_in_equality():
    assert Conversation([Message("a")], source=[1]) == Conversation((Message("a"),))


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Utterance("a", enabled="sky"), "`enabled` must be a list, not 'sky'"),
        (lambda: Utterance("a", history="hi"), "`history` must be a list"),
        (lambda: Utterance("a", enabled=[["x"]]), "list of names"),
        (lambda: Utterance(None), "`text` must be text"),
        (lambda: Utterance("caf\udce9"), "valid Unicode"),
        (lambda: Utterance("a", ["x"]), "`label` must be a name"),
        (lambda: Utterance("a" * (limits.MAX_TEXT + 1)), "100,001 characters, and the limit is 100,000"),
        (lambda: Utterance("a", "b" * (limits.MAX_NAME + 1)), "the limit is 1,000"),
        (lambda: Utterance("a", enabled=["b"] * (limits.MAX_ENABLED + 1)), "10,001 items"),
        (lambda: Utterance("a", history=["b"] * (limits.MAX_HISTORY + 1)), "1,001 items"),
        (lambda: Message("a", time="10:00"), "a datetime"),
        (lambda: Message("a", parents=[-1]), "counting from 0"),
        (lambda: Conversation(["a"]), "kdc.Message"),
        (lambda: Conversation([Message("a", parents=[1]), Message("b")]), "later message 1"),
    ],
)
def test_a_wrong_field_is_named(build, message):
    with pytest.raises(KdcError, match=message):
        build()


def test_the_limits_themselves_are_allowed():
    row = Utterance("a" * limits.MAX_TEXT, None, ["b"] * limits.MAX_ENABLED, ["c"] * limits.MAX_HISTORY)
    assert (len(row.text), len(row.enabled), len(row.history)) == (100_000, 10_000, 1_000)


@pytest.mark.parametrize(
    "label", ["OOS", " Oos ", "Out of scope", "OUT-OF-SCOPE", "outOfScope", "out_of_scope/other"]
)
def test_any_spelling_of_out_of_scope_is_out_of_scope(label):
    assert Utterance("a", label).label in OUT_OF_SCOPE


@pytest.mark.parametrize("label", ["oos_items", "zoos", "out_of_scope_billing", "faq/oos"])
def test_a_label_that_only_resembles_out_of_scope_stays(label):
    assert Utterance("a", label).label == label
