"""The code of the released docs, unchanged, on small files with the names that it uses."""

import csv
import os
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import asdict, replace
from pathlib import Path

import openpyxl
import orjson
import pytest
import tensorflow as tf
import typer
import yaml
from training.jobs import slow

import kdc
from kdc.cli import app, main
from kdc.cli.quiet import ENVIRONMENT

ROOT = Path(__file__).parents[2]
PAGES = dict(
    re.findall(r"^## (\S+)\n(.*?)(?=^## |\Z)", (ROOT / "tests/released/docs-0.1.md").read_text(), re.M | re.S)
)


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", PAGES[page], re.S)


def commands(page):
    """Each as its words, without the shell's pipes."""
    lines = (
        line.rpartition("| ")[2].partition(" >")[0]
        for block in blocks(page, "sh")
        for line in block.splitlines()
    )
    return [shlex.split(line, comments=True) for line in lines if line]


@pytest.fixture
def files(tmp_path, monkeypatch, utterances, conversations, chats, tiny_encoder):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(
        "kdc.routing.initialization.pretrained.encoder_file", lambda _, file: Path(tiny_encoder, file)
    )
    rows = [replace(row, group=None) for row in utterances[0][:16]]

    def write(name, records):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_bytes(b"".join(orjson.dumps(record) + b"\n" for record in records))

    for name in ("train.jsonl", "test.jsonl", "shards/0.jsonl"):
        write(name, map(asdict, rows))
    write("new.jsonl", [{"text": f"water the {plant}", "label": "garden"} for plant in ("roses", "lawn")])
    write("talks.jsonl", ({"messages": list(map(asdict, each.messages))} for each in conversations[1][:5]))
    write("prompts.jsonl", [{"messages": [{"role": "user", "content": "hi"}]}])
    asked = [(f"ask Zoo Keeper for fact {n}", ["Zoo Keeper"] * (n % 2)) for n in range(10)]
    write("usage.jsonl", ({"text": text, "enabled": enabled} for text, enabled in asked))
    Path("skills.txt").write_text("Zoo Keeper\n")

    intents = [{"intent": row.label, "examples": f"- {row.text}\n"} for row in rows]
    Path("nlu.yml").write_text(yaml.safe_dump({"nlu": intents}))
    for name in ("utterances", "requests", "train", "dev", "test"):
        with Path(f"{name}.csv").open("w", newline="") as file:
            csv.writer(file).writerows([("text", "label"), *((row.text, row.label) for row in rows)])
    book = openpyxl.Workbook()
    for cells in (("Question", "Team"), ("where is my parcel", "post")):
        book.active.append(cells)
    book.save("tickets.xlsx")

    messages = chats[0][0].messages
    log = "".join(f"[{each.time:%H:%M}] <{each.speaker}> {each.text}\n" for each in messages)
    Path("logs").mkdir()
    for name in ("chat.log", "raw.log", "today.log", "logs/day.ascii.txt"):
        Path(name).write_text(log)
    Path("logs/day.annotation.txt").write_text(
        "".join(f"{each.parents[0]} {n} -\n" for n, each in enumerate(messages))
    )
    shutil.copytree(ROOT / "pipelines", "pipelines")
    return {
        "kdc": kdc,
        "rows": rows,
        "train": rows[:12],
        "dev": rows[12:],
        "strategy": tf.distribute.get_strategy(),
    }


SLOW_PAGES = ("docs/pipeline.md", "docs/links.md", "docs/dialogue.md")  # Other tests make their calls.


@pytest.mark.parametrize(
    "page",
    [pytest.param(page, marks=[slow] * (page in SLOW_PAGES)) for page in PAGES if blocks(page, "python")],
)
def test_the_python_runs(page, files, capsys):
    for block in blocks(page, "python"):
        exec(block, files)
    assert "model" not in files or files["model"].trained


def test_every_command_is_still_understood():
    root = typer.main.get_command(app)
    for _, *words in (words for page in PAGES for words in commands(page)):
        command = root
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        _, left, _ = command.make_parser(typer.Context(command)).parse_args(words)
        assert not left


@slow
@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)])
def test_the_commands_run(page, files, monkeypatch):
    shutil.copy(ROOT / "tests/serving/format-1/best.keras", "router.keras")
    for words in commands(page):
        monkeypatch.setattr(sys, "argv", words)
        with Path("today.log").open() as log, pytest.raises(SystemExit) as stopped:
            monkeypatch.setattr(sys, "stdin", log)
            main()
        assert not stopped.value.code, words


def test_importing_kdc_changes_no_setting_of_the_process():
    plain = {name: value for name, value in os.environ.items() if name not in ENVIRONMENT}
    script = "import os; before = dict(os.environ); import kdc; kdc.split; assert before == dict(os.environ)"
    subprocess.run([sys.executable, "-c", script], env=plain, check=True)
