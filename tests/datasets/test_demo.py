from collections import Counter

from kdc.datasets.demo import demo_conversations, demo_utterances


def test_the_corpora_are_the_same_every_time():
    assert demo_utterances() == demo_utterances()
    assert demo_conversations() == demo_conversations()


def test_most_requests_go_to_an_enabled_skill():
    rows = demo_utterances()
    counts = Counter(row.label for row in rows)
    assert (len(rows), len(counts)) == (2000, 12)
    assert min(counts.values()) > 100
    assert 0.82 < sum(row.label in row.enabled for row in rows) / len(rows) < 0.88


def test_only_the_enabled_set_tells_rivals_apart():
    rows = demo_utterances()
    assert {row.label for row in rows if row.text == "will it rain today"} == {"sky_a", "sky_b"}
    assert not any("sky_b" in row.enabled for row in rows if row.label == "sky_a")


def test_the_last_turn_repeats_a_detail_of_one_earlier_turn():
    conversations = demo_conversations()
    assert len(conversations) == 300
    for conversation in conversations:
        *earlier, last = conversation.messages
        detail = last.text.split()[-1]
        assert [message.speaker for message in earlier if detail in message.text.split()] == ["user"]
        assert last.speaker == "assistant"
