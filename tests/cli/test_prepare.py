import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from kdc.cli.prepare import app
from kdc.errors import KdcError
from kdc.readers import read_utterances
from kdc.records import Utterance


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("skills.txt").write_text("Zoo Keeper\r\n\r\nCafé\r\n", encoding="utf-8-sig")


def run(command, stdin=None):
    result = CliRunner().invoke(app, command, input=stdin, catch_exceptions=False)
    assert result.exit_code == 0
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_pairs_from_a_plain_log():
    Path("usage.log").write_text("Alexa, ask zoo keeper to roar\r\nhello\r\ntea from café", encoding="utf-16")
    assert run("pairs usage.log --skills skills.txt") == [
        {"text": "roar", "label": "Zoo Keeper"},
        {"text": "tea", "label": "Café"},
    ]


def test_the_encoding_is_that_of_the_log_and_the_skills():
    Path("skills.txt").write_text("Café", encoding="cp1252")
    Path("usage.log").write_text("ask Café for thé", encoding="cp1252")
    assert run("pairs usage.log --skills skills.txt --encoding cp1252") == [{"text": "thé", "label": "Café"}]


@pytest.mark.parametrize("name", ["usage.jsonl", "usage.log", "-"])
@pytest.mark.parametrize("output", ["out.jsonl", "out.jsonl.gz"])
def test_pairs_from_records_keep_their_fields(name, output):
    line = json.dumps({"text": "ask Café for tea", "enabled": ["Café"], "group": "u1"})
    for file in ("usage.jsonl", "usage.log"):
        Path(file).write_text(line)
    assert run(f"pairs {name} --skills skills.txt -o {output}", stdin=line) == []
    assert read_utterances(output) == [Utterance("tea", "Café", ("Café",), group="u1")]


@pytest.mark.parametrize(
    ("skills", "problem"), [("skills.txt", "no line makes a request"), ("skills.csv", "not a plain list")]
)
def test_a_failure_leaves_the_earlier_output(skills, problem):
    Path("usage.txt").write_text("hello")
    Path("skills.csv").write_text("name,id\nZoo Keeper,1")
    Path("out.jsonl").write_text("earlier")
    with pytest.raises(KdcError, match=problem):
        run(f"pairs usage.txt --skills {skills} -o out.jsonl")
    assert Path("out.jsonl").read_text() == "earlier"


def test_resample_reaches_the_share():
    rows = [{"text": str(i), "label": "a", "enabled": ["b" if i < 3 else "a"]} for i in range(30)]
    Path("data.jsonl").write_text("\n".join(map(json.dumps, rows)))
    kept = run("resample data.jsonl --inclusion 0.7")
    assert len(kept) == 10 and kept[:3] == rows[:3]
    assert kept != run("resample data.jsonl --inclusion 0.7 --seed 1")
