import shutil
from datetime import datetime

import pytest

from kdc.errors import DataError
from kdc.readers import read_conversations, read_records
from kdc.readers.openai import trim
from kdc.records import Conversation, Message, Utterance


def column(chat, field):
    return [getattr(message, field) for message in chat.messages]


@pytest.fixture
def slack(write, tmp_path):
    def post(ts, text, **more):
        return {"type": "message", "ts": f"{ts}.000100", "text": text, **more}

    write("export/users.json", [{"id": "U1", "name": "ann"}])
    first = [
        post(60, "<@U1> has joined", user="U1", subtype="channel_join"),
        post(120, "a &lt; b &amp;lt; <https://example.org|this>", user="U1", thread_ts="120.000100"),
        post(180, "root is gone", user="U2", thread_ts="5.000100"),
    ]
    second = [
        post(86500, "", bot_id="B1", attachments=[{"fallback": "done"}], thread_ts="5.000100"),
        post(86450, "<@U1> see <#C1|ops>", user="U2", thread_ts="120.000100"),
        post(86600, "", subtype="message_changed"),
    ]
    write("export/général/1970-01-01.json", first)
    write("export/général/1970-01-02.json", second)
    return tmp_path / "export"


def test_slack_threads_hold_across_days_and_without_their_root(slack, caplog):
    [chat] = read_conversations(slack)
    assert chat.id == "général"
    assert column(chat, "text") == [
        "@ann has joined",
        "a < b &lt; this",
        "root is gone",
        "@ann see #ops",
        "done",
    ]
    assert column(chat, "thread") == [None, "120.000100", "5.000100", "120.000100", "5.000100"]
    assert column(chat, "speaker") == [None, "ann", "U2", "U2", "B1"]
    assert column(chat, "parents") == [None] * 5
    assert (chat.messages[0].role, chat.messages[0].time) == ("system", datetime(1970, 1, 1, 0, 1, 0, 100))
    assert "edits and repeats, skipped: 1" in caplog.text


def test_slack_as_a_zip_one_channel_or_one_day(slack, monkeypatch):
    archive = shutil.make_archive(slack, "zip", slack.parent, "export")
    assert read_conversations(archive) == read_conversations(slack / "général") == read_conversations(slack)
    assert column(read_conversations(slack / "général/1970-01-02.json")[0], "speaker") == ["U2", "B1"]
    monkeypatch.setattr("kdc.readers.text.MAX_UNPACKED", 100)
    monkeypatch.setattr("kdc.readers.text.MAX_PACKING", 0)
    with pytest.raises(DataError, match="unpacks to more than"):
        read_conversations(archive)


@pytest.mark.parametrize(
    ("post", "expected"),
    [
        ({"text": "<#C1> <#C1|> <#C2|old> <@U9|cy> <@U8>"}, ("ann", "#ops #ops #old @cy @U8")),
        (
            {"text": "<!here|here> <!channel> <!subteam^S1|@ops> <!subteam^S1>"},
            ("ann", "@here @channel @ops @S1"),
        ),
        (
            {"text": "<!date^60^{date}|today> <mailto:a@b.c|a@b.c> <https://b.c>"},
            ("ann", "today a@b.c https://b.c"),
        ),
        ({"text": "a", "subtype": "thread_broadcast"}, ("ann", "a")),
        ({"text": "a", "subtype": "me_message"}, ("ann", "a")),
        ({"text": "a", "subtype": "reminder_add"}, (None, "a")),
        ({"text": "", "subtype": "huddle_thread"}, (None, "")),
        ({"user": None, "subtype": "file_comment", "comment": {"user": "U1", "comment": "a"}}, ("ann", "a")),
        ({"text": "", "blocks": [{"type": "divider"}, {"text": {"text": "a"}}]}, ("ann", "a")),
    ],
)
def test_slack_markup_and_subtypes(write, tmp_path, post, expected):
    write("users.json", [{"id": "U1", "name": "ann"}])
    write("channels.json", [{"id": "C1", "name": "ops"}])
    write("ops/1970-01-01.json", [{"type": "message", "ts": "60.0", "user": "U1", **post}])
    [message] = read_conversations(tmp_path)[0].messages
    assert (message.speaker, message.text, message.role) == (*expected, None if expected[0] else "system")


@pytest.mark.parametrize(
    ("post", "expected"),
    [
        ({"type": "20", "embeds": [{"title": "Disk", "description": "is full"}]}, ("bo", "Disk is full")),
        ({"type": "23", "content": "done", "embeds": [{"title": "x"}]}, ("bo", "done")),
        ({"type": "21"}, (None, "")),
        ({"type": "Default", "content": "", "forwardedMessage": {"content": "a"}}, ("bo", "a")),
        ({"type": "Default", "content": "<@9> <@!9> @ann"}, ("bo", "@ann_b @ann_b @ann_b")),
    ],
)
def test_discord_types_and_mentions(write, post, expected):
    usual = {"id": "1", "timestamp": "2026-03-01T10:00:00+00:00", "author": {"name": "bo"}}
    entry = usual | post | {"mentions": [{"id": "9", "name": "ann_b", "nickname": "ann"}]}
    [message] = read_conversations(write("a.json", {"guild": {}, "channel": {}, "messages": [entry]}))[
        0
    ].messages
    assert (message.speaker, message.text) == expected


def test_discord_links_only_replies(write, caplog):
    def post(key, kind, to=None, **more):
        time, reference = f"2026-03-01T10:0{key}:00+01:00", to and {"messageId": to}
        return {
            "id": key,
            "type": kind,
            "timestamp": time,
            "author": {"name": "bo"},
            "reference": reference,
            **more,
        }

    mention = {"id": "9", "name": "ann", "nickname": "Ann B"}
    messages = [
        post("1", "Default"),
        post("2", "Reply", "1", content="@Ann B yes", mentions=[mention]),
        post("3", "Default", "1"),
        post("4", "ChannelPinnedMessage", "1"),
        post("5", "Reply", "0"),
    ]
    path = write("a.json", {"guild": {}, "channel": {"name": "help"}, "messages": messages[::-1]})
    [chat] = read_conversations(path)
    assert column(chat, "parents") == [None, (0,), None, None, None]
    assert column(chat, "role") == [None, None, None, "system", None]
    assert chat.messages[1] == Message("@ann yes", "bo", datetime(2026, 3, 1, 9, 2), (0,))
    assert "replies left unlinked" in caplog.text
    assert read_conversations(path.parent) == [chat]


def test_telegram_joins_text_and_names_deleted_accounts(write):
    def post(key, **more):
        return {
            "id": key,
            "type": "message",
            "date": "2026-03-01T10:00:00",
            "from": "ann",
            "text": "",
            **more,
        }

    parts = ["see ", {"type": "bold", "text": "th"}, "is"]
    messages = [
        {"id": 1, "type": "unsupported"},
        post(2, type="service", action="topic_created", actor="ann"),
        post(3, reply_to_message_id=2, date_unixtime="1772355600"),
        post(4, reply_to_message_id=3, text=parts, from_id="user7") | {"from": None},
        post(5, reply_to_message_id=3, reply_to_peer_id="channel1"),
    ]
    export = {"name": "Help", "type": "private_supergroup", "id": 1, "messages": messages}
    [chat] = read_conversations(write("one/result.json", export).parent)
    assert chat.messages[3] == Message("see this", "user7", datetime(2026, 3, 1, 10), (2,))
    assert chat.messages[2].time == datetime(2026, 3, 1, 9)
    assert column(chat, "parents") == [None, None, None, (2,), None]
    assert column(chat, "role") == ["system", "system", None, None, None]
    account = {"chats": {"list": [export, {"id": 2, "messages": []}]}, "left_chats": {"list": [export]}}
    assert read_conversations(write("result.json", account)) == [chat, chat]


def test_ubuntu_dialogues_have_no_quoting(write, tmp_path):
    write("3/1.tsv", '2008-04-23T14:55:00.000Z\tann\t\t"hi\n2008-04-23T14:56:00.000Z\tbo\tann\tho"\n')
    times = datetime(2008, 4, 23, 14, 55), datetime(2008, 4, 23, 14, 56)
    messages = Message('"hi', "ann", times[0]), Message('ho"', "bo", times[1])
    assert read_conversations(tmp_path) == [Conversation(messages, "3/1")]


def test_ubuntu_ranking_rows_keep_only_true_replies(write):
    context = "a __eou__ b __eou__ __eot__ c __eou__ __eot__ "
    train = f"Ubuntu\nContext,Utterance,Label\n{context},d __eou__,1.0\n{context},x __eou__,0.0"
    true, false = read_conversations(write("train.csv", train))
    assert (column(true, "text"), column(true, "speaker")) == (list("abcd"), list("aaba"))
    assert column(false, "text") == list("abc")
    test = f"Context,Ground Truth Utterance,Distractor_0\n{context},d __eou__,x __eou__"
    assert read_conversations(write("test.csv", test)) == [true]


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
    assert trim(chat, []) == {"Messages": [{"role": "user", "content": "b"}]}
    assert read_records([{"text": "hi", "Messages": 3}]) == [Utterance("hi")]
