from datetime import datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kdc.errors import DataError
from kdc.readers import irc, iter_chats, iter_messages, read_conversations, text
from kdc.records import Message

LOG = "=== ann has joined\n[12:59] <ann> disk\x0cfull\n\n[01:00]  * bo shrugs\nnoise\n[01:02] <bo>\n"


def test_every_line_keeps_its_number(write, tmp_path):
    write("2020-05-06_a.ascii.txt", LOG)
    write("2020-05-06_a.annotation.txt", "1 1 -\n3 5 -\n1 5 -\n")
    write("other.ascii.txt", LOG)
    annotated, bare = read_conversations(tmp_path)
    noon = datetime(2020, 5, 6, 12)
    assert annotated.id == "2020-05-06_a"
    assert annotated.messages == (
        Message("ann has joined", role="system"),
        Message("disk full", "ann", noon + timedelta(minutes=59), parents=(1,)),
        Message("", time=noon + timedelta(minutes=59), role="system"),
        Message("shrugs", "bo", noon + timedelta(minutes=60)),
        Message("noise", time=noon + timedelta(minutes=60), role="system"),
        Message("", "bo", noon + timedelta(minutes=62), parents=(1, 3)),
    )
    assert [message.parents for message in bare.messages] == [None] * 6
    assert read_conversations(tmp_path / "2020-05-06_a.ascii.txt") == [annotated]


@pytest.mark.parametrize(
    ("line", "time"),
    [
        ("[14:05:09] <ann> hi there", "2000-01-01 14:05:09"),
        ("[2026-03-01 14:05] <@ann> hi there", "2026-03-01 14:05"),
        ("2026-03-01T14:05:09Z <ann> hi \x02\x034there", "2026-03-01 14:05:09"),
        ("2026-03-01 14:05:09\t+ann\thi there", "2026-03-01 14:05:09"),
        ("\x1b[1;32m[14:05] <ann> hi there\x1b[0m", "2000-01-01 14:05"),
        ("14:05 < ann> hi there", "2000-01-01 14:05"),
        ("[2:05 PM] <ann> hi there", "2000-01-01 14:05"),
        ("Mar 01 14:05:09 <ann>\thi there", "2000-03-01 14:05:09"),
        ("[14:05] -ann:#help- hi there", "2000-01-01 14:05"),
        ("[14:05] -ann(a@b-c)- hi there", "2000-01-01 14:05"),
        ("[14:05] (ann/#help) hi there", "2000-01-01 14:05"),
        ("[2026-03-01 14:05] ann: hi there", "2026-03-01 14:05"),
        ("2026-03-01 14:05:09 ann: hi there", "2026-03-01 14:05:09"),
        ("[14:05] ann: hi there", "2000-01-01 14:05"),
        ("<ann> hi there", None),
    ],
)
def test_the_usual_forms_of_a_line(write, line, time):
    [log] = read_conversations(write("a.log", line))
    assert log.messages == (Message("hi there", "ann", time and datetime.fromisoformat(time)),)


def minutes(stamps):
    times = [message.time for message in irc.messages(text.STDIN, [f"[{s}] <a> b" for s in stamps])]
    return [(time - times[0]) // timedelta(minutes=1) for time in times]


def test_a_twelve_hour_clock_may_start_again_at_zero():
    assert minutes(["11:59", "00:00", "01:00"]) == [0, 1, 61]


def test_a_late_line_is_not_a_new_day():
    assert minutes(["10:05", "10:04", "10:06"]) == [0, 0, 1]


@settings(derandomize=True, deadline=None)
@given(st.integers(0, 1439), st.lists(st.integers(0, 300), max_size=30), st.sampled_from(["%H:%M", "%I:%M"]))
def test_gaps_survive_either_clock(start, gaps, dial):
    elapsed = [sum(gaps[:i]) for i in range(len(gaps) + 1)]
    assert (
        minutes([f"{datetime(2020, 1, 1) + timedelta(minutes=start + m):{dial}}" for m in elapsed]) == elapsed
    )


@pytest.mark.parametrize(
    ("links", "message"), [("0 1 -\n1 x", "line 2: is not a link"), ("1 6", "ends at 5")]
)
def test_a_fault_in_annotations_is_placed(write, links, message):
    write("a.annotation.txt", links)
    with pytest.raises(DataError, match=f"a.annotation.txt.*{message}"):
        read_conversations(write("a.ascii.txt", LOG))


@pytest.mark.parametrize("line", ["<ann> hi", '{"speaker": "ann", "text": "hi"}'])
@pytest.mark.parametrize("stream", [lambda: iter_messages("-"), lambda: next(iter_chats("-"))[1]])
def test_live_messages_come_before_the_next_line_does(pipe, line, stream):
    waiting = pipe(line, line, line)
    messages = stream()
    assert (next(messages), len(waiting)) == (Message("hi", "ann"), 2)
    assert len(list(messages)) == 2


def test_chats_also_come_from_whole_conversations_and_files(pipe, write):
    pipe('{"id": "a", "messages": [{"text": "x"}]}', '{"messages": [{"text": "y"}]}')
    assert list(iter_chats("-")) == [("a", (Message("x"),)), (None, (Message("y"),))]
    assert [(name, len(list(messages))) for name, messages in iter_chats(write("b.log", LOG))] == [("b", 6)]


def said(log):
    return [
        (message.speaker, message.text, f"{message.time}") for message in log.messages if not message.role
    ]


def test_irssi_takes_its_days_from_the_lines_that_announce_them(write, caplog):
    lines = [
        "--- Log opened Sun Mar 01 09:00:00 2026",
        "09:00 -!- bo [b@host] has joined #help",
        "09:01 < ann> hi",
        "--- Day changed Wed Mar 04 2026",
        "09:02 <@bo:#help> late",
        "09:03  * ann waves",
        "--- Log closed Wed Mar 04 09:04:00 2026",
    ]
    assert said(*read_conversations(write("#help.log", "\n".join(lines)))) == [
        ("ann", "hi", "2026-03-01 09:01:00"),
        ("bo", "late", "2026-03-04 09:02:00"),
        ("ann", "waves", "2026-03-04 09:03:00"),
    ]
    assert not caplog.text


def test_hexchat_events_are_no_actions_and_its_stamps_cross_the_year(write, caplog):
    events = [
        "Now talking on #help",
        "Topic for #help is: disks",
        "bo (b@host) has joined",
        "bo (b@host) has left (bye)",
        "bo has quit (Ping timeout)",
        "bo is now known as cy",
        "ann gives channel operator status to bo",
        "ann sets mode +n on #help",
        "ann has kicked bo from #help (bye)",
    ]
    lines = [
        "**** BEGIN LOGGING AT Tue Dec 30 09:00:00 2025",
        "",
        *(f"Dec 30 09:00:00 *\t{event}" for event in events),
        "Dec 30 09:01:00 *\tann has quit smoking",
        "jan 02 08:00:00 <ann>\thi",
        "Jan 02 08:00:01 -bo/#help-\tnotice",
    ]
    assert said(*read_conversations(write("#help.log", "\n".join(lines)))) == [
        ("ann", "has quit smoking", "2025-12-30 09:01:00"),
        ("ann", "hi", "2026-01-02 08:00:00"),
        ("bo", "notice", "2026-01-02 08:00:01"),
    ]
    assert not caplog.text


def test_a_month_in_another_language_leaves_the_clock_to_come_round():
    first, second = irc.messages(text.STDIN, ["okt 01 11:00:00 <ann>\ta", "okt 02 09:00:00 <ann>\tb"])
    assert (second.speaker, second.time - first.time) == ("ann", timedelta(hours=22))


def test_weechat_prefixes(write, caplog):
    columns = ["****  Beginning of log  ****", "-->\tbo (b@host) has joined #help", "--\tMode #help [+n]"]
    columns += ["@ann\t<b> is bold", " *\tbo has quit (smoking)", "<--\tbo has quit", "=!=\tlag"]
    log = "\n".join(f"2026-03-01 09:00:00\t{rest}" for rest in columns)
    assert said(*read_conversations(write("irc.net.#help.weechatlog", log))) == [
        ("ann", "<b> is bold", "2026-03-01 09:00:00"),
        ("bo", "has quit (smoking)", "2026-03-01 09:00:00"),
    ]
    assert not caplog.text


def test_only_files_that_are_not_read_are_counted(write, tmp_path, caplog):
    write("a.log", "<ann> hi")
    write("b.txt", "<bo> ho")
    write("b.annotation.txt", "0 0 -")
    assert len(read_conversations(tmp_path)) == 2
    assert not caplog.text
    write("notes.txt", "to do")
    read_conversations(tmp_path)
    assert "other .log and .txt files, not read: 1" in caplog.text


def test_no_break_spaces_and_either_spelling_of_an_accent_read_like_a_clean_log(write):
    log = write(
        "chat.log", "[2026-03-01 10:00] Zoë: hi\n[2026-03-01\xa010:02]\xa0Zoe\u0308:\xa0me\xa0again\n"
    )
    assert read_conversations(log)[0].messages[1] == Message("me again", "Zoë", datetime(2026, 3, 1, 10, 2))


@pytest.mark.parametrize(
    "form",
    [
        "[%d.%m.%Y %H:%M:%S] <a> b",
        "[%d.%m.%y %H:%M] <a> b",
        "[%d/%m/%Y, %H:%M:%S] a: b",
        "%m/%d/%y, %I:%M\u202f%p - a: b",
        "[%d-%m-%Y %H:%M] <a> b",
        "[%y-%m-%d %H:%M] <a> b",
        "[%y/%m/%d %H:%M] <a> b",
        "[%d-%m-%y %H:%M] <a> b",
        "[%Y/%m/%d %H:%M] <a> b",
        "[%Y%m%d %H:%M] <a> b",
        "[%Y-%b-%d %H:%M] <a> b",
        "[%d-%b-%y %H:%M] <a> b",
        "[%d/%b/%Y:%H:%M:%S +0000] <a> b",
        "%d %B %Y %H:%M <a> b",
        "[%b %d, %Y %I:%M %p] <a> b",
        "[%a, %d %b %Y %H:%M:%S GMT] <a> b",
        "[%a %b %d %H:%M:%S %Y] <a> b",
        "[%a %b %d %H:%M:%S UTC %Y] <a> b",
        "[%H:%M %d.%m.%Y] <a> b",
        "[%Y-%m-%d] [%H:%M] <a> b",
        "[%d/%m %H:%M] <a> b",
        "[%d.%m. %H:%M] <a> b",
        "%d %b %H:%M <a> b",
    ],
)
def test_dates_in_every_usual_order(write, form):
    times = [datetime(2026, 3, day, hour, 5) for day, hour in ((1, 10), (9, 10), (9, 14), (13, 9))]
    name = "a.log" if "%y" in form.lower() else "2026-02-28.log"
    [log] = read_conversations(write(name, "\n".join(f"{time:{form}}" for time in times)))
    assert log.messages == tuple(Message("b", "a", time) for time in times)


@pytest.mark.parametrize(
    ("dates", "message"),
    [
        (["01/03/2026", "09/03/2026"], "line 1: .*day or the month first"),
        (["26-03-01"], "line 1: .*the year, the day or the month first"),
        (["13/03/2026", "03/14/2026"], "line 2: .*unlike the other dates"),
        (["2026-02-30"], "line 1: cannot read the time '2026-02-30'"),
    ],
)
def test_a_date_in_doubt_is_refused(write, dates, message):
    with pytest.raises(DataError, match=message):
        read_conversations(write("a.log", "\n".join(f"[{date} 10:00] <a> b" for date in dates)))


def test_a_live_log_does_not_wait_for_a_later_date(pipe):
    waiting = pipe("[01.03.2026 10:00] <a> b", "[13.03.2026 10:00] <a> b")
    assert (next(iter_messages("-")).time, len(waiting)) == (datetime(2026, 3, 1, 10), 1)


def test_zones_count_so_a_change_to_summer_time_is_no_gap():
    assert minutes(["2026-03-29T01:59+01:00", "2026-03-29 03:00 CEST", "2026-03-29 01:01 UTC"]) == [0, 1, 2]
    assert minutes(["00:30 +0100", "23:59 +0100", "00:01 +0100"]) == [0, 1409, 1411]


@pytest.mark.parametrize("month", ["okt", "paź"])
def test_days_count_whatever_the_language_of_the_month(month):
    assert minutes([f"{month} 01 10:00", f"{month} 09 10:00"]) == [0, 8 * 24 * 60]
