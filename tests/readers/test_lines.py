"""Input that comes a line at a time, from a file or stdin."""

import pytest

from kdc.errors import DataError
from kdc.readers import iter_chats, iter_messages, iter_utterances, read_conversations, read_utterances
from kdc.records import Utterance


@pytest.mark.parametrize("lines", [["", "rain", "  ", "cab", ""], ["", ""], ["10:00 alarm: on", ""]])
def test_each_line_of_plain_text_is_a_row_before_the_next_one_comes(pipe, write, lines):
    waiting, expected = pipe(*lines), list(map(Utterance, lines))
    arrivals = [(row, len(lines) - len(waiting)) for row in iter_utterances("-")]
    assert arrivals == [(row, number) for number, row in enumerate(expected, 1)]
    assert read_utterances(write("a.txt", "\n".join(lines) + "\n")) == expected


@pytest.mark.parametrize("labelled", [False, True])
def test_blank_lines_among_labelled_ones_are_skipped(write, caplog, labelled):
    assert read_utterances(write("a.txt", "\n__label__a b\n\n"), labelled=labelled) == [Utterance("b", "a")]
    assert "blank lines, skipped: 2" in caplog.text


@pytest.mark.parametrize(
    "lines",
    [
        ["text,time", "new,2026-03-02", "old,2026-03-01"],
        ['[{"text": "new", "time": "2026-03-02"},', '{"text": "old", "time": "2026-03-01"}]'],
    ],
)
def test_a_table_listed_newest_first_is_turned_round_on_stdin_too(pipe, write, lines):
    pipe(*lines)
    [(_, piped)] = iter_chats("-")
    assert [message.text for message in piped] == ["old", "new"]
    assert list(iter_messages(write("a.txt", "\n".join(lines)))) == list(piped)


def test_the_messages_of_two_conversations_are_not_run_together():
    with pytest.raises(DataError, match="several conversations"):
        list(iter_messages([{"messages": ["a"]}, {"messages": ["b"]}]))


def test_a_chat_without_speakers_gets_one_note(pipe, write, caplog):
    table = write("a.csv", "chat,name,text\n1,ann,hi\n2,bo,ho")
    read_conversations(table, columns={"speaker": "name"})
    assert not caplog.text
    read_conversations(table)
    waiting = pipe("ann: hi", "bo: ho")
    assert [len(waiting) for _ in iter_messages("-")] == [1, 0]
    assert ["<nick>" in note and "--column speaker=NAME" in note for note in caplog.messages] == [True, True]
