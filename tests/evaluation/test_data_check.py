from kdc.evaluation.data_check import Lengths, check_conversations, check_utterances
from kdc.records import Conversation, Message, Utterance

TRAIN = [
    Utterance("Rain?", "sky_a", ["sky_a"], group="g"),
    Utterance("rain?", "sky_b", ["sky_b"]),
    Utterance("cab", "cabs", ["cbas"]),
    Utterance("CAB", "Cabs", ["cbas"]),
    Utterance("", "oos"),
    Utterance("hm"),
]


def test_the_statistics_of_utterances():
    test = [Utterance("RAIN?", "new", group="g"), Utterance("cab", "cabs", history=["hi"])]
    first, second = check_utterances({"train": TRAIN, "test": test}).values()
    assert (first.rows, first.labels, first.unlabelled, first.out_of_scope, first.empty) == (6, 4, 1, 1, 1)
    assert first.label_enabled == 50
    assert first.conflicts == {"cab": ["Cabs", "cabs"]}  # Not sky_a and sky_b, which `enabled` tells apart.
    assert first.similar_labels == [["Cabs", "cabs"]]
    assert first.unknown_enabled == ["cbas"]
    assert (first.leaks, second.leaks, second.shared_groups) == ({}, {"train": 1}, {"train": 1})
    assert (second.unseen_labels, second.label_enabled, second.with_history) == (["new"], None, 1)
    assert "enabled in 50.0% of in-scope rows" in " ".join(first.findings())


def test_clean_data_has_no_findings_and_four_rows_are_rare():
    rows = [Utterance(f"{label} {i}", label) for label in ("a", "b", "oos") for i in range(5)]
    assert list(check_utterances({"a": rows})["a"].findings()) == []
    assert check_utterances({"a": rows[1:]})["a"].rare_labels == {"a": 4}


def test_findings_carry_no_control_characters():
    findings = check_utterances({"a": [Utterance("x", "\x1b[2J")]})["a"].findings()
    assert r"'\x1b[2J': 1" in " ".join(findings)


def test_lengths():
    assert Lengths.of(range(1, 101)) == Lengths(50, 95, 100)
    assert Lengths.of([]) == Lengths(0, 0, 0)


def test_the_statistics_of_conversations():
    chat = Conversation(
        [Message("joined", role="system"), Message("a", "ann", parents=[1]), Message("", "ann")]
    )
    found = check_conversations({"train": [chat], "dev": [chat, Conversation([Message("b")])]})["dev"]
    assert (found.conversations, found.messages, found.speakers) == (2, 4, 1)
    assert (found.system, found.empty, found.with_parents, found.leaks) == (1, 1, 1, {"train": 1})
    assert len(list(found.findings())) == 2


def test_a_developers_instruction_counts_as_a_system_message():
    assert (
        check_conversations({"a": [Conversation([Message("Be brief.", role="developer")])]})["a"].system == 1
    )
