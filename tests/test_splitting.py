import tracemalloc
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kdc.errors import KdcError
from kdc.pipeline.train import read_split
from kdc.records import Conversation, Message, Utterance
from kdc.splitting import split, split_chats, split_numbers


def rows_of(**counts):
    return [Utterance(f"{label} {i}", label) for label, count in counts.items() for i in range(count)]


def test_a_file_sorted_by_label_gives_each_label_its_share():
    train, dev = split(rows_of(a=100, b=30, c=10))
    assert Counter(row.label for row in dev) == {"a": 10, "b": 3, "c": 1}
    assert len(train) == 126


def test_a_label_with_one_example_stays_in_train():
    train, dev = split(rows_of(a=10, lone=1), dev_share=0.9)
    assert Utterance("lone 0", "lone") in train
    assert len(dev) == 9


def test_small_labels_fill_dev_together():
    _, dev = split(rows_of(**{f"label{i}": 4 for i in range(50)}))
    assert len(dev) == 20


def test_dev_is_empty_only_if_it_must_be():
    assert len(split(rows_of(a=2))[1]) == 1
    assert split(rows_of(a=1, b=1))[1] == []
    assert split(rows_of(a=20), dev_share=0)[1] == []


def test_groups_that_span_labels_give_about_the_share():
    rows = [Utterance(f"{user} {i}", "abc"[i % 3], group=user) for user in range(100) for i in range(6)]
    assert len(split(rows)[1]) == 60


def test_conversations_and_seeds():
    chats = [Conversation([Message(str(i))]) for i in range(30)]
    assert [len(part) for part in split(chats)] == [27, 3]
    assert split(chats, seed=1) != split(chats, seed=2)


def test_a_seed_keeps_its_split():
    rows = [Utterance(str(i), "ab"[i % 2], group=f"g{i // 3}" if i < 12 else None) for i in range(40)]
    assert [int(row.text) for row in split(rows, 0.25, seed=5)[1]] == [20, 26, 32, 39, 25, 16, 19, 30, 35, 15]


def test_a_large_dev_set_is_capped_and_still_follows_the_labels():
    rows = rows_of(a=600, b=300, c=100)
    train, dev = split_numbers(rows, most=20)
    assert Counter(rows[number].label for number in dev) == {"a": 12, "b": 6, "c": 2}
    assert sorted([*train, *dev]) == list(range(1000))


def test_numbers_are_found_in_little_memory():
    tracemalloc.start()
    split_numbers(Utterance(f"{number} " * 50, "abc"[number % 3]) for number in range(10_000))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 100 * 10_000


def test_mistakes_are_named():
    with pytest.raises(KdcError, match="below 1, not 10"):
        split([], dev_share=10)
    with pytest.raises(KdcError, match="not dict"):
        split([{"text": "a"}])


utterances = st.builds(
    Utterance, st.text("xy", max_size=3), st.sampled_from("abcd"), group=st.none() | st.sampled_from("ghijk")
)


@settings(derandomize=True, deadline=None)
@given(st.lists(utterances, max_size=40), st.floats(0, 0.99), st.randoms())
def test_a_split_loses_nothing_divides_no_group_and_ignores_order(rows, share, random):
    train, dev = split(rows, share)
    assert Counter(train + dev) == Counter(rows)
    assert {row.label for row in train} == {row.label for row in rows}
    assert {row.group for row in train} & {row.group for row in dev} <= {None}
    random.shuffle(rows)
    assert split(rows, share) == (train, dev)


def test_one_log_gives_the_last_tenth_of_its_links_as_dev():
    log = Conversation([Message(str(n), parents=(0,) if 100 <= n < 120 else None) for n in range(200)])
    [train], [dev] = split_chats([log])
    assert train.messages == (*log.messages[:118], Message("118"), Message("119"), *log.messages[120:])
    assert len(dev.messages) == 120
    assert [n for n, message in enumerate(dev.messages) if message.parents] == [118, 119]


def test_a_thread_that_is_cut_in_two_does_not_start_again_in_dev():
    [train], [dev] = split_chats([Conversation([Message("hi", thread=name) for name in "a" * 19 + "b"])])
    assert [message.thread for message in train.messages] == ["a"] * 18 + [None] * 2
    assert [message.thread for message in dev.messages] == [None] * 19 + ["b"]


def test_many_chats_are_split_whole_and_dev_has_links():
    chats = [Conversation([Message("hi", parents=(0,) if n < 20 else None)], str(n)) for n in range(99)]
    train, dev = split_chats(chats)
    assert len(train) == 97 and [int(chat.id) < 20 for chat in dev] == [True, True]
    assert [len(part) for part in split_chats(chats[20:])] == [79, 0]


def test_the_number_of_links_held_out_is_told(caplog):
    caplog.set_level("INFO", "kdc")
    read_split("links", [Conversation([Message("hi", parents=(0,) if n < 30 else None) for n in range(99)])])
    assert "Held out 3 of 30 links" in caplog.text
