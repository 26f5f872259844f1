import shutil
from datetime import datetime

import pytest

from kdc.errors import DataError
from kdc.readers import read_conversations
from kdc.records import Conversation, Message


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
    train = f"Ubuntu\nContext,Utterance,Label\n{context},d __eou__,1.0\n{context},x __eou__,0.0\nTotal,,1"
    true, false = read_conversations(write("train.csv", train))
    assert (column(true, "text"), column(true, "speaker")) == (list("abcd"), list("aaba"))
    assert column(false, "text") == list("abc")
    test = f"Context,Ground Truth Utterance,Distractor_0\n{context},d __eou__,x __eou__"
    assert read_conversations(write("test.csv", test)) == [true]


def test_telegram_keeps_namesakes_apart(write):
    people = [("Alex", 1), ("Alex ", 2), ("Alex (2)", 3), ("Alex", 1), ("Alex", 4), ("Alex", 2)]
    messages = [
        {"id": key, "type": "message", "date": "2026-03-01T10:00:00", "from": name, "from_id": f"user{user}"}
        for key, (name, user) in enumerate(people)
    ]
    [chat] = read_conversations(write("result.json", {"messages": messages}))
    assert column(chat, "speaker") == ["Alex", "Alex (2)", "Alex (2) (2)", "Alex", "Alex (3)", "Alex (2)"]


def plain(words):
    return {"type": "plain", "text": words}


RICH = [
    {"type": "heading", "level": 1, "text": plain("Disk")},
    {
        "type": "paragraph",
        "text": {"type": "concat", "text": [plain("d"), {"type": "bold", "text": plain("f")}]},
    },
    {"type": "divider"},
    {"type": "list", "items": [{"content": "text", "text": plain("a")}, {"blocks": [{"formula": "x^2"}]}]},
    {
        "type": "table",
        "title": plain("Sizes"),
        "rows": [{"cells": [{"text": plain("1")}, {"text": plain("2")}]}],
    },
    {"type": "photo", "photo": "a.jpg", "caption": {"text": plain("chart"), "credit": {"type": "empty"}}},
]


@pytest.mark.parametrize(
    ("content", "text"),
    [
        ({"rich_message": {"rtl": False, "blocks": RICH}}, "Disk df a x^2 Sizes 1 2 chart"),
        (
            {"poll": {"question": ["lun", plain("ch?")], "answers": [{"text": "yes"}, {"text": "no"}]}},
            "lunch? yes no",
        ),
        ({"todo_list": {"title": "Trip", "answers": [{"text": "pack", "id": 1}]}}, "Trip pack"),
        ({"place_name": "Cafe", "address": "Main St"}, "Cafe Main St"),
        ({"invoice_information": {"title": "Pro", "description": "a year", "amount": 5}}, "Pro a year"),
        ({"text": "", "sticker_emoji": "👍", "file": "a.webp"}, "👍"),
    ],
)
def test_telegram_messages_without_plain_text(write, content, text):
    entry = {"id": 1, "type": "message", "date": "2026-03-01T10:00:00", **content}
    assert column(read_conversations(write("result.json", {"messages": [entry]}))[0], "text") == [text]


def test_slack_keeps_namesakes_apart_also_in_mentions(write):
    posts = [
        {"user": "U1", "user_profile": {"name": "alex"}, "text": "a"},
        {"user": "U2", "user_profile": {"name": "alex"}, "text": "<@U1>"},
        {"bot_id": "B1", "username": "alex", "subtype": "bot_message", "text": "<@U2>"},
    ]
    day = [{"type": "message", "ts": f"{ts}.0", **post} for ts, post in enumerate(posts, 60)]
    [chat] = read_conversations(write("a.json", day))
    assert column(chat, "speaker") == ["alex", "alex (2)", "alex (3)"]
    assert column(chat, "text") == ["a", "@alex", "@alex (2)"]


def test_slack_history_is_read_oldest_first_without_markup(write):
    posts = [
        {"type": "message", "user": "U2", "text": "<@U1> df &amp; du", "ts": "70.0", "thread_ts": "60.0"},
        {"type": "message", "user": "U1", "text": "full", "ts": "60.0", "subtype": "assistant_app_thread"},
    ]
    [chat] = read_conversations(write("a.json", {"ok": True, "messages": posts, "has_more": False}))
    assert (column(chat, "speaker"), column(chat, "text")) == (["U1", "U2"], ["full", "@U1 df & du"])


def test_slack_blocks_of_every_kind_have_text(write):
    runs = [
        {"type": "user", "user_id": "U1"},
        {"type": "text", "text": " <b> fa"},
        {"type": "text", "text": "iled ", "style": {"bold": True}},
        {"type": "link", "url": "https://a.b"},
        {"type": "emoji", "name": "x"},
    ]
    section = {"type": "rich_text_section", "elements": runs}
    blocks = [
        {"type": "rich_text", "elements": [{"type": "rich_text_list", "elements": [section]}]},
        {"type": "section", "fields": [{"type": "mrkdwn", "text": "<!here>"}]},
        {"type": "markdown", "text": "md"},
        {"type": "context", "elements": [{"type": "plain_text", "text": "note"}]},
        {"type": "table", "rows": [[{"type": "raw_text", "text": "cell"}]]},
        {"type": "actions", "elements": [{"type": "button", "text": {"text": "Retry"}}]},
    ]
    attached = [{"title": "Job", "fields": [{"title": "Took", "value": "5 s"}], "fallback": "again"}]
    post = {"type": "message", "ts": "60.0", "text": "", "blocks": blocks, "attachments": attached}
    [chat] = read_conversations(write("a.json", [post]))
    assert column(chat, "text") == ["@U1 <b> failed https://a.b:x: @here md note cell Job Took 5 s"]


def test_discord_keeps_namesakes_apart_and_reads_all_of_an_embed(write):
    first, second = ({"id": key, "name": "Deleted User"} for key in "12")
    embed = {"title": "", "fields": [{"name": "Disk", "value": "full"}], "footer": {"text": "now"}}
    posts = [
        {"author": first, "content": "", "stickers": [{"name": "Wave"}]},
        {"author": second, "forwardedMessage": {"content": "", "embeds": [embed]}},
        {"author": first, "content": "<@2>hi", "mentions": [second]},
    ]
    usual = {"id": "1", "type": "Default", "timestamp": "2026-03-01T10:00:00+00:00"}
    export = {"guild": {}, "channel": {}, "messages": [usual | post for post in posts]}
    [chat] = read_conversations(write("a.json", export))
    assert column(chat, "speaker") == ["Deleted User", "Deleted User (2)", "Deleted User"]
    assert column(chat, "text") == ["Wave", "Disk full now", "@Deleted User (2)hi"]
