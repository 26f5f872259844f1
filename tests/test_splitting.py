import tracemalloc
from collections import Counter
from dataclasses import replace
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kdc.datasets.demo import demo_chats, demo_utterances
from kdc.errors import KdcError
from kdc.records import Conversation, Message, Utterance
from kdc.splitting import split, split_chats, split_numbers, split_test
from kdc.spool import Spool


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
    chats = [Conversation([Message(f"hi {n}", parents=(0,) if n < 20 else None)], str(n)) for n in range(99)]
    train, dev = split_chats(chats)
    assert len(train) == 97 and [int(chat.id) < 20 for chat in dev] == [True, True]
    assert [len(part) for part in split_chats(chats[20:])] == [79, 0]


def test_the_number_of_links_held_out_is_told(caplog):
    caplog.set_level("INFO", "kdc")
    split_chats([Conversation([Message("hi", parents=(0,) if n < 30 else None) for n in range(99)])])
    assert "Held out 3 of 30 links" in caplog.text


def in_a_spool(splitter):
    return lambda rows: tuple(map(list, splitter(Spool(rows))))


each_splitter = pytest.mark.parametrize("splitter", [split, in_a_spool(split_test)], ids=["dev", "test"])
ROWS = demo_utterances()
# How the copy numbered `copy` of row `n` differs from the others, in ways that tell a model nothing.
COPIES = {
    "exact": lambda n, copy: {},
    "spelling": lambda n, copy: {"text": [f"café {n}!", f"CAFE\u0301 {n} !", f"ｃafé\u200b {n}！"][copy]},
    "row ids": lambda n, copy: {"group": f"{n}-{copy}"},
    "some row ids": lambda n, copy: {"group": f"{n}" if copy else None},
    "copied groups": lambda n, copy: {"group": f"{n // 4}-{copy}"},
    "one enabled set": lambda n, copy: {"enabled": ["a", "b"][:: (-1) ** copy], "label": "abb"[copy]},
    "idle enabled sets": lambda n, copy: {"enabled": ["ab"[n % 2], f"other {copy}"]},
    "conflicting labels": lambda n, copy: {"label": "abc"[copy]},
    "one history": lambda n, copy: {"history": [["hello", "Hello", "HELLO"][copy]]},
}


@each_splitter
@pytest.mark.parametrize("change", COPIES)
def test_copies_stay_on_one_side_and_a_tenth_is_still_held_out(splitter, change):
    numbers = {
        replace(Utterance(f"café {n}!", "ab"[n % 2]), **COPIES[change](n, copy)): n
        for copy in range(3)
        for n in range(600)
    }
    train, held = splitter([*numbers] * (3 if change == "exact" else 1))
    assert {numbers[row] for row in train}.isdisjoint(numbers[row] for row in held)
    assert 0.05 < len(held) / len(train + held) < 0.15


@pytest.mark.parametrize(
    "row",
    [
        lambda n: Utterance("yes", "ab"[n % 2], history=[f"question {n}"]),
        lambda n: Utterance("rain?", "ab"[n % 2], enabled=["ab"[n % 2], f"other {n}"]),
        lambda n: Utterance("yes" if n % 2 else f"request {n}", "a", group=n // 2),
    ],
    ids=["history", "enabled", "group"],
)
def test_rows_that_something_tells_apart_are_split_as_any_others(row):
    assert [len(part) for part in split(map(row, range(100)))] == [90, 10]


def test_copies_do_not_change_how_many_texts_a_label_gives():
    _, dev = split(rows_of(**{f"label{i}": 4 for i in range(50)}) * 10)
    assert (len(dev), len(set(dev))) == (200, 20)


@pytest.mark.parametrize("seed", range(10))
def test_a_very_common_text_is_trained_on_and_so_are_its_labels_others(seed):
    _, dev = split([Utterance("hi", "a")] * 1000 + rows_of(a=10), seed=seed)
    assert [row.text[0] for row in dev] == ["a"]


@pytest.mark.parametrize("splitter", [split, in_a_spool(split_chats), in_a_spool(split_test)])
def test_equal_conversations_stay_on_one_side_whatever_their_ids(splitter):
    train, held = splitter([replace(chat, id=f"{chat.id}-{copy}") for copy in "abc" for chat in demo_chats()])
    assert {chat.messages for chat in train}.isdisjoint(chat.messages for chat in held)
    assert 6 <= len(held) <= 21


def test_copies_of_a_log_are_cut_in_one_place():
    def log(linked):
        return Conversation([Message(str(n), parents=(0,) if n < linked else None) for n in range(40)])

    train, _ = split_chats([log(20), log(40)])
    assert [sum(bool(message.parents) for message in chat.messages) for chat in train] == [18, 18]


@settings(max_examples=10)
@given(st.sampled_from(list(COPIES)), st.integers(75, 225), st.integers())
def test_appended_copies_take_no_text_from_training(change, yesterday, seed):
    blocks = Random(seed).sample([(start, copy) for start in range(0, 400, 4) for copy in range(3)], 300)
    pairs = [(n, copy) for start, copy in blocks for n in range(start, start + 4)]
    rows = [replace(Utterance(f"café {n}!", "ab"[n % 2]), **COPIES[change](n, copy)) for n, copy in pairs]
    trained, _ = split_test(Spool(rows[: 4 * yesterday]))
    assert set(trained).isdisjoint(split_test(Spool(rows))[1])


def test_a_label_that_training_needs_keeps_its_whole_group_there():
    group = split_test(Spool(ROWS))[1][0].group
    _, test = split_test(Spool([*ROWS, Utterance("the only one", "rare", group=group)]))
    assert group not in {row.group for row in test}


@settings(max_examples=8)
@given(st.integers(800, 1900), st.integers())
def test_a_row_that_was_trained_on_is_never_tested_on_later(yesterday, seed):
    trained, _ = split_test(Spool(ROWS[:yesterday]))
    train, test = split_test(Spool(Random(seed).sample(ROWS, len(ROWS))))
    assert len(train) + len(test) == 2000
    assert 100 < len(test) < 300
    assert {row.group for row in test}.isdisjoint(row.group for row in [*trained, *train])


def test_no_domain_is_held_out_whole():
    train, test = split_test(Spool(Utterance(f"text {n}", f"skill {n}") for n in range(100)))
    assert (len(train), len(test)) == (100, 0)


def test_a_domain_stays_in_training_while_most_of_its_rows_are_chosen():
    train, test = split_test(Spool(Utterance(f"text {n}", "a") for n in range(100)))
    assert [len(split_test(Spool([*test[:3], *train[:n]]))[1]) for n in range(5)] == [0, 0, 0, 3, 3]


def test_the_test_set_is_capped_and_takes_no_row_from_training(monkeypatch):
    monkeypatch.setattr("kdc.splitting.MOST_HELD_OUT", 50)
    rows = Spool(Utterance(f"text {n}", "a") for n in range(4000))
    (trained, _), (_, test) = split_test(rows[:1000]), split_test(rows)
    assert 30 < len(test) < 70
    assert set(test).isdisjoint(trained)


def test_a_conversation_keeps_its_side_as_it_grows_unless_it_is_much_of_the_data():
    def held(length):
        talks = (Conversation([Message(str(n))] * length(str(n))) for n in range(100))
        return [talk.messages[0].text for talk in split_test(Spool(talks))[1]]

    first, *others = held(lambda _: 3)
    assert held(lambda _: 4) == [first, *others]
    assert held(lambda text: 3000 if text == first else 3) == others != []
