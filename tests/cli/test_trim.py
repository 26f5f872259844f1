import json
from pathlib import Path

import pytest

CASES = Path(__file__).parents[1] / "trimming" / "cases"


@pytest.mark.parametrize("name", ["responses.jsonl", "bare_extra.json", "anthropic.jsonl", "tool_log.jsonl"])
def test_what_fits_comes_back_as_it_was(run, name):
    assert json.loads(run("trim", CASES / name, "--max-tokens", 999).out) == json.loads(
        (CASES / name).read_text()
    )


def test_options_reach_the_choice(run):
    [row] = run("trim", CASES / "turn_order.jsonl", "--max-tokens", 999).lines
    options = ("--max-tokens", 110, "--pin", 5, "--recent", 1, "--pretrained", "none")
    [kept] = run("trim", CASES / "turn_order.jsonl", *options).lines
    assert kept["messages"] == row["messages"][:1] + row["messages"][5:]


def test_a_long_integer_is_unchanged(run):
    line = '{"n":-9223372036854775809,"messages":[{"role":"user","content":"a","id":18446744073709551617}]}\n'
    Path("a.jsonl").write_text(line)
    assert run("trim", "a.jsonl", "--max-tokens", 99).out == line


def test_an_error_names_its_conversation_and_the_remedy(run):
    ran = run("trim", CASES / "needed.jsonl", "--max-tokens", 200)
    assert (ran.status, len(ran.lines)) == (1, 4)
    assert "conversation 5" in ran.err and "--cut-results" in ran.err
    assert "characters cut" in run("trim", CASES / "needed.jsonl", "--max-tokens", 200, "--cut-results").out
