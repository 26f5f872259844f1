import gzip
import json

import pytest

from kdc.errors import DataError
from kdc.readers import iter_utterances, read_conversations, read_records, read_utterances
from kdc.records import Utterance


def test_json_lines_with_gaps_numbers_and_keys_that_vary(write):
    path = write("a.jsonl", '{"text": ""}\n\n{"Query": "a", "intent": 7}\n\ufeff{"text": null, "group": 1}')
    assert read_utterances(path) == [Utterance(""), Utterance("a", "7"), Utterance("", group="1")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('\n{"text": "a", "label": "x"}\n{"text": "b",}', "line 3: is not valid JSON"),
        ('[\n{"text": "a"}\n{"text": "b"}]', "line 3: is not valid JSON"),
        ('{"text": "a", "label": "x"}\n{"text": "b"}', "line 2: has no label column"),
        ('[{"text": "a", "label": "x"}, {"text": "b", "label": null}]', "row 2: has no label"),
        ('{"text": "a", "label": ["x", "y"]}', "`label` must be a name"),
        ('{"messages": [{"text": "a"}]}', "holds conversations"),
        pytest.param("[" * 100_000 + "]" * 100_000, "nested past the limit of 100", id="deep"),
    ],
)
def test_a_fault_is_placed(write, content, message):
    with pytest.raises(DataError, match=message):
        read_utterances(write("a.json", content), labelled=True)


def test_stdin_is_read_as_it_arrives(pipe):
    waiting = pipe('{"text": "a"}', '{"text": "b"}')
    rows = iter_utterances("-")
    assert (next(rows), len(waiting)) == (Utterance("a"), 1)
    assert list(rows) == [Utterance("b")]


def test_stdin_may_be_bare_lines_a_table_or_nothing(pipe):
    pipe("query", "text me, please")
    assert read_utterances("-") == [Utterance("query"), Utterance("text me, please")]
    pipe("text,label", "a,x")
    assert read_utterances("-") == [Utterance("a", "x")]
    pipe()
    assert read_utterances("-") == []


def test_a_cut_gzip_file_gives_no_rows(write):
    with pytest.raises(DataError, match="not a whole gzip file"):
        next(iter_utterances(write("a.jsonl.gz", gzip.compress(b'{"text": "a"}\n' * 99)[:-9])))


def test_limits_on_size(write, monkeypatch):
    monkeypatch.setattr("kdc.readers.text.MAX_UNPACKED", 2**20)
    monkeypatch.setattr("kdc.readers.text.MAX_LINE", 1000)
    with pytest.raises(DataError, match="unpacks to more than the limit of 1 MiB"):
        read_utterances(write("a.jsonl.gz", gzip.compress(b"\n" * (2**20 + 1))))
    with pytest.raises(DataError, match="line past the limit of 1,000"):
        read_utterances(write("a.jsonl", "a" * 1001))


def test_a_large_file_that_is_packed_as_text_is_has_no_limit(write, monkeypatch):
    monkeypatch.setattr("kdc.readers.text.MAX_UNPACKED", 1000)
    lines = "".join(f'{{"text": "call {number**3}"}}\n' for number in range(500))
    assert len(read_utterances(write("a.jsonl.gz", gzip.compress(lines.encode())))) == 500


def test_a_missing_file_and_a_folder_of_splits(write, tmp_path):
    with pytest.raises(DataError, match="no such file"):
        read_conversations(tmp_path / "absent.jsonl")
    for name in "train.json", "test.json":
        write(name, [{"text": "a"}])
    with pytest.raises(DataError, match=r"name a file .* test\.json, train\.json"):
        read_utterances(tmp_path)


@pytest.mark.parametrize("depth", [101, 1000])
@pytest.mark.parametrize("field", ["id", "text", "speaker", "time", "parents", "reply_to", "other"])
def test_deep_nesting_is_refused_in_any_field(write, field, depth):
    deep = "[" * depth + "]" * depth
    row = json.dumps({"text": "a", "speaker": "b", field: None}).replace("null", deep)
    for name, content in ("a.jsonl", row), ("a.json", f"[\n{row}]"), ("b.json", f"[{row}]"):
        with pytest.raises(DataError, match="nested past the limit of 100"):
            read_records(write(name, content))


def test_deep_nesting_is_refused_in_a_cell_and_wide_lists_are_not(write):
    with pytest.raises(DataError, match="line 2: is nested past"):
        read_conversations(write("a.csv", "text,parents\na," + "[" * 1000 + "]" * 1000))
    assert len(read_utterances(write("a.json", [{"text": "[" * 200}] * 200))) == 200


def test_telegram_s_hex_escapes_are_read(write):
    sent = [{"id": 1, "type": "message", "date": "2026-03-01T10:00:00", "from": "Ann", "text": "a\fb \\x0C"}]
    content = json.dumps({"name": "club", "messages": sent}, indent=1).replace("\\f", "\\x0C")
    [chat] = read_conversations(write("result.json", content))
    assert [message.text for message in chat.messages] == ["a b \\x0C"]


def test_a_response_of_slack_s_api_is_read_as_slack(write):
    sent = [
        {"type": "message", "user": "U1", "text": f"{ts} &amp;", "ts": f"177235920{ts}.0"} for ts in (2, 1)
    ]
    [chat] = read_conversations(write("history.json", {"ok": True, "messages": sent}))
    assert [message.text for message in chat.messages] == ["1 &", "2 &"]


def test_the_gaps_of_a_data_frame_that_python_wrote_are_empty(write):
    row = {"text": 'NaN is "NaN"', "history": float("nan")}
    for content in json.dumps(row), json.dumps([row]), [row]:
        assert read_utterances(write("a.json", content)) == [Utterance('NaN is "NaN"')]
