import io
import json
import sys
from pathlib import Path

import pytest

import kdc

LOG = """=== vole has joined
[10:00] <otter> my disk is full, any ideas?
[10:00] <wren> how do I add a printer? <script>alert(1)</script>
[10:01] <vole> otter: empty the package cache
"""
CALL = {"id": "c1", "type": "function", "function": {"name": "df", "arguments": "{}"}}
PROMPT = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": "my disk is full, any ideas?"},
    {"role": "assistant", "content": None, "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": "c1", "content": "98% used"},
]


@pytest.fixture(autouse=True)
def model(run, linker, monkeypatch):
    """Any MODEL opens as the shared linker, whose graph is traced already."""
    monkeypatch.setattr(kdc, "load", lambda path: linker, raising=False)
    Path("chat.log").write_text(LOG)


def test_link_gives_a_line_a_message_from_a_file_or_stdin_and_draws_them(run, monkeypatch):
    lines = run("link", "m.keras", "chat.log", "--html", "threads.html").lines
    found = [[line[key] for key in ("conversation", "index", "parent", "thread")] for line in lines]
    assert found == [["chat", 0, 0, 0], ["chat", 1, 1, 1], ["chat", 2, 2, 2], ["chat", 3, 1, 1]]
    assert "&lt;script&gt;alert(1)" in Path("threads.html").read_text()
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(LOG.encode())))
    assert [line["parent"] for line in run("link", "m.keras", "-").lines] == [0, 1, 2, 1]


def test_a_log_under_a_heading_is_never_taken_for_plain_text(run, monkeypatch):
    Path("chat.log").write_text("My log\n" + LOG)
    assert [line["parent"] for line in run("link", "m.keras", "chat.log").lines] == [0, 1, 2, 3, 2]
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(Path("chat.log").read_bytes())))
    assert "line 3: is a line of an IRC log" in run("link", "m.keras", "-").err


def test_select_names_indices_or_writes_the_conversation_back(run):
    Path("prompt.jsonl").write_text(json.dumps({"id": "p", "messages": PROMPT, "model": "any"}))
    assert run("select", "m.keras", "prompt.jsonl", "--keep", 5).lines == [{"id": "p", "keep": [1, 2]}]
    assert run("select", "m.keras", "prompt.jsonl", "--keep", 0, "--trim").lines == [
        {"id": "p", "messages": PROMPT, "model": "any"}
    ]
    assert "only OpenAI-style" in run("select", "m.keras", "chat.log", "--keep", 1, "--trim").err


def test_evaluate_scores_links(run):
    Path("chat.annotation.txt").write_text("1 1 -\n1 2 -\n1 3 -\n")
    [figures] = run("evaluate", "m.keras", "chat.log", "--json", "--html", "page.html").lines
    assert figures["link_f1"] == pytest.approx(200 / 3)
    assert "should reply to 1" in Path("page.html").read_text()
