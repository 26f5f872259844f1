"""The parts of a tool's score and name that need no model."""

from collections import Counter

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

import kdc
from kdc.routing.tools.descriptions import TERMS, importance, strongest
from kdc.routing.tools.matching import _with_history
from kdc.routing.tools.names import ToolNames


@given(st.lists(st.tuples(st.integers(1, 400), st.integers(1, 10**6)), min_size=1, max_size=600))
def test_a_sparse_vector_has_the_heaviest_pieces_once(entries):
    best = dict(sorted(entries))
    terms, weights = strongest(*np.array(entries).T)
    assert weights[terms > 0].tolist() == sorted(best.values(), reverse=True)[:TERMS]
    assert weights[terms > 0].tolist() == [best[term] for term in terms[terms > 0]]


def test_a_piece_matters_more_the_rarer_it_is_in_its_own_script_and_among_the_tools():
    common, second, in_every_tool, sign, chinese = importance(
        [" the", " of", " get", " ?", "的"], Counter({2: 50}), 50
    )
    assert sign == 0 < in_every_tool < common == chinese < second < 1


def test_a_turn_that_says_little_lets_an_earlier_one_count():
    match, sizes = tf.constant([[0.0, 0.0], [4.0, -1.0], [-1.0, 4.0]]), tf.constant([0.0, 3.0, 1e3])
    text, history = tf.constant([0, 0, 2, 0]), tf.constant([[1, 2], [2, 1], [1, 0], [-1, -1]])
    found, _ = _with_history(tf.gather(match, text), match, sizes, text, history)
    carried = 0.9 * 6 * np.tanh(4 / 6)
    wanted = [[carried, 0.45 * carried], [0, carried], [-1, 4], [0, 0]]
    assert found.numpy() == pytest.approx(np.array(wanted), abs=1e-5)


def test_only_a_name_with_one_meaning_is_an_alias():
    tools = ["git/search", "web/search", "web/fetch", "git/log"]
    names = ToolNames([*tools, "log", "faq/hours"], tools)
    given = ["search", "fetch", "mcp__git__search", "web_search", "log", "hours"]
    assert list(map(names.resolve, given)) == [
        "search",
        "web/fetch",
        "git/search",
        "web/search",
        "log",
        "hours",
    ]
    assert names.servers == {"git": ["git/search", "git/log"], "web": ["web/search", "web/fetch"]}
    assert names.resolved(kdc.Utterance("hi", labels=["fetch", "log"])).labels == ("web/fetch", "log")
