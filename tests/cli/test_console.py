import io
import json
import logging
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.table import Table

from kdc.cli import console

HOSTILE = "a\x1b]0;title\x07\x9b2J\r\u202e[red]b"
SHOWN = r"a\x1b]0;title\x07\x9b2J\r\u202e[red]b"


@pytest.fixture
def terminal(monkeypatch):
    monkeypatch.setattr(type(console.stdout), "is_terminal", True)


@given(st.text(st.characters(categories=["Cc", "Cs", "Zl", "Zp", "L"])))
def test_no_control_character_is_left(text):
    assert console.printable(text).isprintable()


def test_ordinary_text_is_unchanged():
    text = "C:\\new café 天气 مرحبا می\u200cخواهم 👩\u200d💻"
    assert console.printable(text) == text


def test_an_error_is_one_line_of_text(run):
    failed = run("prepare", "resample", f"{HOSTILE}\n\udcff.csv", "--inclusion", 1)
    assert failed.err.startswith(rf"error: {SHOWN}\n\udcff.csv: ")


@pytest.mark.parametrize("words", [["{}"], ["demo", "{}"], ["demo", "--{}"], ["route", "m", "--top", "{}"]])
def test_usage_errors_show_arguments_as_text(run, words):
    failed = run(*(word.format(HOSTILE) for word in words))
    assert failed.status == 2
    assert not {"\x07", "\x9b", "\r"} & set(failed.err)


def test_notes_tables_and_paths_show_text(terminal, capsys):
    with console.notes():
        logging.getLogger("kdc.any").info(HOSTILE)
    console.emit([HOSTILE], {"text": str})
    console.stdout.print(Table(HOSTILE))
    console.stdout.print(HOSTILE)
    console.show_path(Path(HOSTILE))
    out, err = capsys.readouterr()
    assert (out.count(SHOWN), err.count(SHOWN)) == (4, 1)


def test_json_at_a_terminal_keeps_its_value(terminal, capsys):
    console.emit([{"text": HOSTILE}], None)
    line = capsys.readouterr().out.removesuffix("\n")
    assert line.isprintable()
    assert json.loads(line) == {"text": HOSTILE}


def test_a_script_gets_a_path_as_it_is(monkeypatch):
    monkeypatch.setattr("sys.stdout", pipe := io.TextIOWrapper(io.BytesIO()))
    console.show_path(Path("a\tb\udcff"))
    assert pipe.buffer.getvalue() == b"a\tb\xff\n"
