"""The tutorials' own code and commands, in this process, with a tiny BERT for the default encoder.

That BERT has random weights, so a page's outputs are compared only where they do not rest on meaning.
"""

import functools
import json
import re
import runpy
import shlex
import shutil
import sys
from pathlib import Path

import pytest
import tiny_bert
from fastapi.testclient import TestClient
from training.jobs import slow

import kdc
from kdc.cli import console, main
from kdc.hub import ENGLISH, MULTILINGUAL
from kdc.loading import load
from kdc.trimming.vectors import word_vectors

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", re.M | re.S)


class Reader:
    """Follows pages, and keeps what their blocks `printed` beside what the pages have `shown`."""

    def __init__(self, monkeypatch, capsys):
        self.monkeypatch, self.capsys = monkeypatch, capsys
        self.names, self.printed, self.shown, self.skipped = {}, [], [], []

    def follow(self, page):
        for language, code, shown in BLOCK.findall((ROOT / page).read_text()):
            if language == "python":
                exec(code, self.names)
            else:
                for line in code.replace("\\\n", "").splitlines():
                    self.run(shlex.split(line, comments=True))
            printed = re.sub(r"\x1b\[[\d;]*m", "", self.capsys.readouterr().out)
            if shown:
                self.printed.append(printed.split())
                self.shown.append(shown.split())

    def run(self, words):
        match words:
            case ["kdc", *_]:
                self.monkeypatch.setattr(sys, "argv", words)
                with pytest.raises(SystemExit) as stopped:
                    main()
                assert not stopped.value.code, self.capsys.readouterr().err
            case ["python", script]:
                runpy.run_path(script)
            case [variable, "uvicorn", app]:
                self.monkeypatch.setenv(*variable.split("="))
                module, name = app.split(":")
                self.client = TestClient(runpy.run_path(f"{module.replace('.', '/')}.py")[name])
            case ["curl", url, "--json", body]:
                headers = {"Content-Type": "application/json"}
                self.answer = self.client.post(url, content=body, headers=headers).json()
            case _:
                self.skipped.append(words)


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clone")
    for name in ("examples", "pipelines/data"):
        shutil.copytree(ROOT / name, folder / name)
    return folder


@pytest.fixture
def reader(clone, monkeypatch, capsys, tiny_encoder):
    monkeypatch.chdir(clone)
    vocabulary = {token: row for row, token in enumerate(tiny_bert.TOKENS)}
    Path(tiny_encoder, "tokenizer.json").write_text(json.dumps({"model": {"vocab": vocabulary}}))
    for name in (ENGLISH, MULTILINGUAL):  # It knows so few words that English looks foreign to it.
        shutil.copytree(tiny_encoder, name, dirs_exist_ok=True)  # A folder goes before the hub's model.
    opened = functools.cache(lambda path, _changed: load(path))  # Tracing each anew would take seconds.
    monkeypatch.setattr(kdc, "load", lambda path: opened(path, Path(path).stat().st_mtime_ns))
    monkeypatch.setattr(type(console.stdout), "is_terminal", True)
    monkeypatch.setattr(console.stdout, "width", 120)
    word_vectors.cache_clear()  # It goes by the encoder's name.
    yield Reader(monkeypatch, capsys)
    word_vectors.cache_clear()


def test_an_agent_with_hundreds_of_tools(reader):
    reader.follow("docs/tutorials/agent.md")
    built, chosen, pinned, _, learnt, trimmed = reader.printed
    assert (built[0], len(chosen)) == (reader.shown[0][0], 4)
    assert "helpdesk/create_ticket" in "".join(pinned)
    assert learnt[1] == reader.shown[4][1] != learnt[0]
    assert int(trimmed[1]) < 10 and trimmed[2:] == reader.shown[5][2:]
    assert not reader.skipped


def test_moving_a_support_bot(reader):
    reader.follow("docs/tutorials/support-bot.md")
    before, explained, reviewed, after = reader.printed
    assert before[:5] == after[:5] == reader.shown[0][:5]
    assert (before[-1], after[-1]) == (reader.shown[0][-1], "0")  # The rows whose label the router lacks.
    assert "which cards do you accept return_item" in " ".join(explained)
    assert reviewed[:4] == reader.shown[2][:4]
    assert all("payment_methods" in Path(page).read_text() for page in ("report.html", "review.html"))
    assert not reader.skipped


def without_decimals(outputs):
    return [[word for word in words if not re.search(r"\d\.\d", word)] for words in outputs]


def test_training_in_keras(reader, logged):
    reader.follow("docs/tutorials/keras.md")
    assert without_decimals(reader.printed) == without_decimals(reader.shown)
    assert reader.skipped == [["tensorboard", "--logdir", "logs"]]
    assert {"epoch_top1", "epoch_beta", "attention/enablement"} <= logged(Path("logs"))


def test_deploying(reader):
    if not Path("router.keras").exists():  # As when this test runs alone.
        Reader(reader.monkeypatch, reader.capsys).follow("docs/tutorials/keras.md")
    reader.follow("docs/tutorials/deploying.md")
    assert without_decimals(reader.printed) == without_decimals(reader.shown)
    assert reader.answer["domain"] == "sky_b"
    assert Path("saved_models/router/1/saved_model.pb").is_file()
    assert [words[0] for words in reader.skipped] == ["pip", "pip", "docker", "curl"]
    # tests/serving sends that page's requests to a SavedModel.
    assert reader.skipped[-1][-1] in (ROOT / "docs/serving.md").read_text()


@slow
def test_the_readme(reader):
    reader.follow("README.md")
    assert reader.printed[-1] == reader.shown[-1]
    assert isinstance(reader.names["router"], kdc.DomainClassifier)
