from uuid import UUID

import pytest

from kdc.datasets.demo import demo_chats, demo_conversations, demo_utterances
from kdc.errors import DataError
from kdc.evaluation.preflight import check_sets
from kdc.records import Conversation, Message, Utterance
from kdc.workflows.train import read_sets


def rows(text, label, count=300, **fields):
    return [Utterance(text.format(n=n, k=n % 6), label.format(n=n, k=n % 6), **fields) for n in range(count)]


GOOD = rows("please do thing {n}", "skill_{k}")


@pytest.mark.parametrize(
    ("train", "dev", "message"),
    [
        (rows("do {n}", "skill_{k}", enabled=["Skill 1"]), None, "No enabled name is a label"),
        (GOOD, rows("so {n}", "skill_{k}", enabled=["skill_1 skill_2"]), "dev data: No enabled name"),
        (rows("skill_{k}", "do {n}"), None, "seem swapped"),
        (rows("skill_{k}", "do {n}", enabled=["skill_1"]), None, "seem swapped"),
        (rows("tool_{n}", "it does thing {n} well", 8), None, "seem swapped"),
        (rows("do {n}", "{n}"), None, "a label of its own"),
        (rows("do {n}", "do {n}"), None, "a label of its own"),
        ([Utterance(f"do {n}", str(UUID(int=n))) for n in range(300)], None, "a label of its own"),
        (rows("{n}", "skill_{k}"), None, "texts are ids"),
        (rows("", "skill_{k}"), None, "Every text is empty"),
        (rows("do {n}", "oos"), None, "Every row is out of scope"),
        (GOOD, rows("so {n}", "{k}"), "it has 'skill_0', and this set has '0'"),
    ],
)
def test_training_stops_on_misread_utterances(train, dev, message):
    with pytest.raises(DataError, match=message):
        read_sets("domains", train, dev)


@pytest.mark.parametrize("kind", ["dialogue", "links"])
@pytest.mark.parametrize(
    ("texts", "message"), [(["", ""], "Every text is empty"), (["hi"], "has one message")]
)
def test_training_stops_on_misread_conversations(kind, texts, message):
    with pytest.raises(DataError, match=message):
        read_sets(kind, [Conversation(list(map(Message, texts)))] * 9)


@pytest.mark.parametrize(
    "train",
    [
        rows("It does thing {n} for the user.", "tool_{n}"),
        rows("request {n}", "{n}", 150),
        rows("今天天气{n}", "ask about the weather {k}"),
        rows("{k}", "menu_{k}"),
        rows("do {n}", "only"),
        [Utterance("rain?", f"sky_{n}", [f"sky_{n}"]) for n in range(20)],
        demo_utterances(),
    ],
    ids=["descriptions", "class numbers", "Chinese", "keypad", "one label", "one text", "demo"],
)
def test_unusual_data_that_is_read_rightly_is_trained_on(train):
    assert len(read_sets("domains", train)[0]) == len(train)


def test_each_sort_of_finding_is_told_once(caplog):
    caplog.set_level("INFO", "kdc")
    read_sets("domains", [*GOOD, Utterance("hm", "rare")], GOOD[:6])
    assert [line.split(":")[1].split(".")[0] for line in caplog.messages] == [
        " Labels with under 5 rows",
        " No row is labelled oos",
        " Rows that are also in 'train'",
    ]


def test_advice_on_linkers_is_given_only_where_it_helps():
    talks = {"train": demo_conversations()}
    assert [len(check_sets("links", talks, unlabelled)) for unlabelled in (False, True)] == [2, 1]
    assert check_sets("dialogue", talks) == check_sets("links", {"train": demo_chats()}) == []


def test_of_huge_data_only_a_sample_is_read(monkeypatch):
    class Huge(list):
        def __len__(self):
            return 10**9

        def __getitem__(self, n):
            self.append(n)
            return Utterance(f"do {n}", "oos" if n % 2 else f"skill_{n % 101}")

    monkeypatch.setattr("kdc.evaluation.preflight.MOST_CHECKED", 100)
    [finding] = check_sets("domains", {"train": (huge := Huge())})
    assert finding.startswith("A sample of 100 rows")
    assert len(huge.copy()) == 100
