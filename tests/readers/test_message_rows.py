"""Messages as rows of a table or as records: their order, times, ids and faults."""

from datetime import datetime

import pytest

from kdc.errors import DataError
from kdc.readers import read_conversations, read_records
from kdc.records import Conversation, Message, Utterance
from kdc.trimming import with_only


def column(chat, field):
    return [getattr(message, field) for message in chat.messages]


def test_a_table_with_a_message_a_row(write):
    rows = ["Chat,ID,Author,Message,Reply to", "x,10,ann,a,", "y,10,bo,b,", "x,12,bo,c,10.0"]
    assert read_conversations(write("a.csv", "\n".join(rows))) == [
        Conversation([Message("a", "ann"), Message("c", "bo", parents=[0])], "x"),
        Conversation([Message("b", "bo")], "y"),
    ]


def test_a_table_with_the_newest_first_is_turned_round():
    rows = [{"text": "b", "time": 9, "id": 2, "parent": 1}, {"text": "a", "time": 5, "id": 1}]
    [chat] = read_conversations(rows)
    assert (column(chat, "text"), column(chat, "parents")) == (["a", "b"], [None, (0,)])


@pytest.mark.parametrize(
    "time",
    ["2026-03-04T10:00+01:00", "2026/03/04 9:00", "04.03.2026 09:00", "March 4, 2026 9am", 1772614800000],
)
def test_spellings_of_a_time(time):
    assert read_conversations([{"text": "", "time": time}])[0].messages[0].time == datetime(2026, 3, 4, 9)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"text": "", "time": "04/03/2026"}, "day or the month first"),
        ({"text": "", "time": "12"}, "cannot read the time '12'"),
        ({"text": "", "reply_to": 3}, "no ids"),
        ({"messages": []}, "at least one message"),
        ({"messages": "hi"}, "must be a list"),
        ({"messages": [{"text": "a"}, {"words": "b"}]}, "row 1: message 1: has no text"),
        ({"messages": [{"text": "a", "parents": [1]}]}, "later message"),
    ],
)
def test_a_fault_in_a_conversation_is_named(row, message):
    with pytest.raises(DataError, match=message):
        read_conversations([row])


def test_the_kind_of_records_is_told_from_the_first_row(write):
    assert read_records(write("a.csv", "user,text,label\nann,a,x")) == [Utterance("a", "x")]
    assert read_records(write("b.csv", "user,message\nann,a")) == [Conversation([Message("a", "ann")])]


@pytest.mark.parametrize("kind", [str, int, float])
@pytest.mark.parametrize(("stamp", "hour"), [(20260301100000, 10), (202603011000, 10), (20260301, 0)])
def test_a_compact_stamp_is_a_date(kind, stamp, hour):
    [chat] = read_conversations([{"text": "hi", "time": kind(stamp)}])
    assert column(chat, "time") == [datetime(2026, 3, 1, hour)]


def test_a_conversations_keys_match_in_any_case():
    assert read_records([{"ID": "a", "Messages": [{"Text": "hi"}]}]) == [Conversation([Message("hi")], "a")]
    [chat] = read_conversations([{"Messages": [{"role": "user", "content": word} for word in "ab"]}])
    assert with_only(chat, []) == {"Messages": [{"role": "user", "content": "b"}]}
    assert read_records([{"text": "hi", "Messages": 3}]) == [Utterance("hi")]


def test_a_table_keeps_namesakes_apart_by_their_ids(write):
    [chat] = read_conversations(write("a.csv", "AuthorID,Author,Content\n1,Al,a\n2,Al,b\n1,Al,c"))
    assert column(chat, "speaker") == ["Al", "Al (2)", "Al"]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("id,text,reply_to\n1.21235E+18,a,\n1.21235E+18,b,1.21235E+18", "ids repeat.*rounded"),
        ("id,text,reply_to\n1212345678901230000,a,\n1212345678901230000,b,5", "ids repeat.*rounded"),
        ("id,text,reply_to\n1,a,\n1,b,\n2,c,1", "ids repeat.*conversation=NAME"),
        ("id;text;reply_to\n1,21235E+18;a;\n1,21236E+18;b;1,21235E+18", "id 1,21235E.18 .* rounded"),
        ("id,text,reply_to\n1212345678901234567,a,\n7,b,1.2123456789012346e+18", "reply_to .* rounded"),
        ("chat,text\n1.21235E+18,a", "line 2: the conversation .* rounded"),
        ("thread,text\n1.21235E+18,a", "thread .* rounded"),
        ("user,text\n1.21235E+18,a", "speaker .* rounded"),
    ],
)
def test_ids_that_repeat_or_were_rounded_are_refused(write, rows, message):
    with pytest.raises(DataError, match=message):
        read_conversations(write("a.csv", rows))


def test_a_long_id_that_a_data_frame_made_a_float_is_refused():
    key = 1212345678901234567
    with pytest.raises(DataError, match="rounded"):
        read_conversations([{"id": key, "text": "a"}, {"id": 2, "text": "b", "reply_to": float(key)}])


def test_ids_may_repeat_where_no_reply_is_in_doubt(write):
    assert len(read_conversations(write("a.csv", "id,text\n1E+18,a\n1E+18,b"))[0].messages) == 2
    [chat] = read_conversations(write("b.csv", "id,text,reply_to\n1,a,\n1,a,\n2,b,1"))
    assert column(chat, "parents") == [None, None, (1,)]


@pytest.mark.parametrize(
    "row",
    [
        *(f'{{"text": "a", "{key}": DEEP}}' for key in ("id", "reply_to", "chat", "parents", "time", "date")),
        '{"id": DEEP, "messages": [{"text": "a"}]}',
        '{"role": "assistant", "function_call": {"name": "f", "arguments": DEEP}}',
        '{"type": "message", "ts": "1.0", "blocks": DEEP}',
        '{"messages": [{"id": 1, "type": "message", "date": "2026-03-01", "text": DEEP}]}',
    ],
)
def test_deeply_nested_json_is_refused(write, row):
    with pytest.raises(DataError):
        read_conversations(write("a.json", row.replace("DEEP", "[" * 1000 + "]" * 1000)))


@pytest.mark.parametrize(
    "rows",
    ["user,text,likes\nann,a,2\nTotal,,2", "text,user\na,ann\nTotal,", "time,user,text\n,ann,a\nTOTAL:,,"],
)
def test_a_row_of_totals_is_no_message(write, rows):
    assert read_conversations(write("a.csv", rows)) == [Conversation([Message("a", "ann")])]


def test_total_may_be_said_or_be_a_name(write):
    for rows in ("text,user\ntotal,7", "user,text\nTotal,5", "text\ntotal"):
        assert len(read_conversations(write("a.csv", rows))[0].messages) == 1


@pytest.mark.parametrize("key", ["12.0", "1.2E+01", "１２"])
def test_spellings_of_a_short_id(write, key):
    [chat] = read_conversations(write("a.csv", f"id,text,reply_to\n12,a,\n13,b,{key}"))
    assert column(chat, "parents") == [None, (0,)]
