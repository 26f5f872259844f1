"""Requests on a real pipe, whose writer waits for each row before it sends the next line."""

import io
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

import kdc
from kdc.errors import DataError
from kdc.records import Utterance


@pytest.fixture
def ask(monkeypatch):
    """Send a line, and return the next row. No row may be left over at the end."""
    read_end, write_end = os.pipe()
    with os.fdopen(read_end, "rb") as stdin, ThreadPoolExecutor(1) as reader:
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(stdin))
        rows = kdc.iter_utterances("-")

        def ask(line):
            os.write(write_end, line + b"\n")
            return reader.submit(next, rows).result(timeout=10)

        yield ask
        os.close(write_end)
        assert reader.submit(list, rows).result(timeout=10) == []


@pytest.mark.parametrize(
    ("line", "text"),
    [
        (b"text", "text"),
        (b"text, please", "text, please"),
        (b"one\rtwo\r", "one two"),
        (b"__label__a __label__b rain", "rain"),
        (b"caf\xe9", "caf\ufffd"),
        (b"\xe9", "\ufffd"),
        (b"\0", "\0"),
        (b"{name} is here", "{name} is here"),
        (b'{"text": "cut', '{"text": "cut'),
        (b'["a"]', '["a"]'),
        (b'"open quote', '"open quote'),
        (b"[10:00] <ann> hi", "[10:00] <ann> hi"),
        (b"2026-03-01T10:00:00Z\ta\tb\thi", "2026-03-01T10:00:00Z a b hi"),
        ("a\u2028b\x85c".encode(), "a b c"),
    ],
)
def test_each_line_gives_one_row_at_once(ask, line, text):
    assert [ask(sent).text for sent in (line, b"", b"text,label", line)] == [text, "", "text,label", text]


def test_json_lines_go_on_after_a_line_that_is_not_json(ask, caplog):
    assert ask(b'{"text": "a", "enabled": ["x"]}') == Utterance("a", enabled=("x",))
    assert ask(b"hello") == Utterance("hello")
    assert "read as plain text. Line: 2" in caplog.text
    assert ask(b'{"text": "b"}') == Utterance("b")


@pytest.mark.parametrize("header", [b"id,text", b"label, text", b"\xef\xbb\xbfid,Text\r"])
def test_the_rows_of_a_table_come_at_once(ask, header):
    assert ask(header + b'\n1,"a, b"').text == "a, b"
    assert ask(b"2,c\r").text == "c"


def test_a_json_document_and_chosen_columns(pipe):
    pipe("[", '{"text": "a"}', "]")
    assert kdc.read_utterances("-") == [Utterance("a")]
    pipe("My export", "Question", "a, b")
    assert kdc.read_utterances("-", columns={"text": "Question"}) == [Utterance("a, b")]


def test_training_data_on_stdin_is_read_as_strictly_as_a_file(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"__label__a caf\xe9\n")))
    with pytest.raises(DataError, match="not UTF-8"):
        kdc.read_utterances("-", labelled=True)
