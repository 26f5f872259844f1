import pytest
from hypothesis import given
from hypothesis import strategies as st

from kdc.duplicates import find_units, text_key
from kdc.records import Utterance


def key(text):
    return text_key(Utterance(text))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Straße", "STRASSE"),
        ("café", "cafe\u0301"),
        ("a\u0323\u0307", "a\u0307\u0323"),
        ("what's up?", "what’s  up ？"),
        ("ﬁle", "fi\u00adle\x7f"),
        ("☀\ufe0f", "☀"),
        ("今天 天气", "今天天气"),
    ],
)
def test_texts_that_a_router_reads_alike_are_equal(one, other):
    assert key(one) == key(other)


@pytest.mark.parametrize(
    ("one", "other"), [("école", "ecole"), ("दिन", "दान"), ("yes?", "yes"), ("🍕", "⏰")]
)
def test_accents_and_signs_count(one, other):
    assert key(one) != key(other)


@given(st.lists(st.tuples(st.sampled_from("xyz"), st.none() | st.sampled_from("ghijk")), max_size=20))
def test_rows_share_a_unit_when_their_groups_hold_the_same_texts(pairs):
    held = [{text for text, other in pairs if other == group} if group else {own} for own, group in pairs]
    units, _, _ = find_units(Utterance(text, group=group) for text, group in pairs)
    assert units.tolist() == [held.index(texts) for texts in held]
