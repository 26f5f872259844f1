import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from kdc import Conversation, Message
from kdc.linking.dataset import choices, stretches
from kdc.linking.settings import LinkerSettings

SETTINGS = LinkerSettings(window=3, shortlist=2)


def test_parents_and_threads_narrow_the_choice_and_an_unknown_link_leaves_it_open():
    messages = [
        Message("a", thread="t"),
        Message("b"),
        Message("c", thread="t"),
        Message("d", parents=(1, 2)),
        Message("e", thread="t"),
        Message("f", parents=(0,)),  # Beyond the window.
        Message("g", parents=(6,)),
    ]
    assert list(choices(messages)) == [[0], [], [2], [2, 1], [4, 2], [5], [0]]
    [stretch] = stretches([Conversation(messages)], SETTINGS)
    rows = ["".join(map(str, row)) for row in stretch.allowed.astype(int)]
    assert rows == ["1000", "1111", "0010", "0110", "0010", "1111", "1000"]


@given(st.integers(1, 400))
def test_each_message_is_scored_once_after_a_window_of_context(length):
    scored = []
    for stretch in stretches([Conversation([Message(str(n)) for n in range(length)])], SETTINGS):
        numbers = np.array(stretch.features["text"].split(), int)
        scored += numbers[stretch.allowed.any(1)].tolist()
        assert numbers[0] == max(numbers[stretch.allowed.any(1)][0] - 3, 0)
    assert scored == list(range(length))


def test_pseudo_labels_give_way_only_to_labels_of_both_kinds():
    assert SETTINGS.for_labels(starts=0, replies=10_000).pseudo_label_weight == 1
    assert SETTINGS.for_labels(starts=100, replies=10_000).pseudo_label_weight == 0.25
    assert SETTINGS.for_labels(starts=500, replies=10_000).pseudo_label_weight == 0
