import itertools
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kdc.answers import Link
from kdc.errors import KdcError
from kdc.evaluation.threads import link_figures, selection_recall
from kdc.records import Conversation, Message


def chat(*parents):
    return Conversation(tuple(Message("text", parents=(p,) if isinstance(p, int) else p) for p in parents))


def roots(parents):
    return [i if parent == i else roots(parents[:i])[parent] for i, parent in enumerate(parents)]


def links(*parents):
    return [Link(i, parents[i], thread, 1.0) for i, thread in enumerate(roots(parents))]


def test_figures_match_values_worked_out_by_hand():
    # True threads: 012, 34, 5. Found: 01, 25, 34.
    result = link_figures([chat(0, 0, (0, 1), 3, 3, 5)], [links(0, 0, 2, 3, 3, 2)])
    variation = (2 * math.log(3 / 2) + math.log(3) + 2 * math.log(2)) / 6
    assert result == pytest.approx(
        {
            "link_precision": 100 * 4 / 6,
            "link_recall": 100 * 4 / 7,
            "link_f1": 100 * 8 / 13,
            "vi": 100 * (1 - variation / math.log(6)),
            "one_to_one": 100 * 5 / 6,
            "exact_f1": 40,
        }
    )


def test_context_lines_join_threads_and_are_not_scored():
    conversation = chat(None, None, 0, 0, 1)
    assert set(link_figures([conversation], [links(0, 0, 0, 0, 1)]).values()) == {100}
    assert link_figures([conversation], [links(0, 1, 0, 2, 4)])["exact_f1"] == 100


def test_conversations_are_pooled_and_share_no_thread():
    result = link_figures([chat(0, 0), chat(), chat(0, 0, 1)], [links(0, 1), [], links(0, 0, 1)])
    assert result["link_f1"] == result["one_to_one"] == 80
    assert result["vi"] == pytest.approx(100 * (1 - 2 / 5 * math.log(2) / math.log(5)))


def test_thread_labels_alone_give_the_thread_figures():
    conversation = Conversation(tuple(Message("text", thread=t) for t in ["a", None, "b", "a", "b"]))
    assert link_figures([conversation], [links(0, 0, 2, 1, 2)]) == dict.fromkeys(
        ["vi", "one_to_one", "exact_f1"], 100
    )
    assert link_figures([conversation], [links(0, 0, 1, 2, 3)])["one_to_one"] == 50


def test_data_that_cannot_be_scored_is_refused():
    with pytest.raises(KdcError, match="nothing to score"):
        link_figures([chat(None)], [links(0)])
    with pytest.raises(KdcError, match="1 links for a conversation of 2"):
        link_figures([chat(0, 0)], [links(0)])
    with pytest.raises(KdcError, match="no reply"):
        selection_recall([chat(0, None)], [[[], [0]]])


def test_selection_recall_counts_only_replies():
    conversation = chat(0, None, (0, 1), (1, 3), 2)
    assert selection_recall([conversation], [[[], [0], [1], [2, 3], [2, 3]]]) == pytest.approx(200 / 3)


def forest(size):
    return st.tuples(*(st.integers(0, i) for i in range(size)))


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.integers(1, 6).flatmap(lambda size: st.tuples(forest(size), forest(size))))
def test_figures_are_symmetric_and_the_matching_is_the_best_of_all(pair):
    true, found = pair
    result = link_figures([chat(*true)], [links(*found)])
    assert result == pytest.approx(link_figures([chat(*found)], [links(*true)]))
    assert all(0 <= value <= 100 for value in result.values())
    best = max(
        sum(renamed[a] == b for a, b in zip(roots(true), roots(found), strict=True))
        for renamed in itertools.permutations(range(len(true)))
    )
    assert result["one_to_one"] == pytest.approx(100 * best / len(true))
