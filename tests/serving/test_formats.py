"""Files of every format so far must keep opening. Never write these again: add new ones beside them."""

import json
import zipfile
from datetime import datetime
from pathlib import Path

import keras
import pytest

import kdc

FOLDER = Path(__file__).parent / "format-1"
ANSWERS = json.loads((FOLDER / "answers.json").read_text())
MESSAGES = [
    kdc.Message("my disk is full, any ideas?", "otter", datetime(2026, 3, 1, 10, 0)),
    kdc.Message("how do I add a printer?", "wren", datetime(2026, 3, 1, 10, 1)),
    kdc.Message("otter: empty the package cache", "vole", datetime(2026, 3, 1, 10, 3)),
    kdc.Message("install its driver first", "yak", datetime(2026, 3, 1, 10, 4)),
]


def answer_of(model):
    if hasattr(model, "route"):
        answer = model.route("will it rain", ["sky_b"], ["call a cab"])
        return [answer.score, answer.in_scope, answer.attention["sky_b"]]
    if hasattr(model, "link"):
        return [link.score for link in model.link(MESSAGES)]
    return model.rank(["I am going to Lima"], ["you go to Lima"])[0].log_probability


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("name", ["best", "paper", "dialogue", "linker"])
def test_a_file_gives_the_answer_that_it_gave_when_it_was_saved(name, tmp_path):
    keras.saving.load_model(FOLDER / f"{name}.keras").save(tmp_path / "again.keras")
    old, again = kdc.load(FOLDER / f"{name}.keras"), kdc.load(tmp_path / "again.keras")
    assert answer_of(old) == pytest.approx(ANSWERS[name], abs=1e-5 if name in ("best", "paper") else 1e-4)
    assert (
        json.loads(zipfile.Path(tmp_path / "again.keras", "config.json").read_text())["config"]["format"] == 3
    )
    assert again.get_config() == old.get_config()
    assert [each.tolist() for each in again.get_weights()] == [each.tolist() for each in old.get_weights()]


@pytest.mark.parametrize("name", ["best", "dialogue", "linker"])
def test_an_export_does(name, tmp_path):
    with zipfile.ZipFile(FOLDER.with_name("format-1-exports.zip")) as archive:
        archive.extractall(tmp_path)
    assert answer_of(kdc.load(tmp_path / name)) == pytest.approx(ANSWERS[name], abs=1e-4)


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize(
    ("version", "name"),
    [*((2, name) for name in ("best", "small", "dialogue", "linker")), (3, "tools"), (3, "linker")],
)
def test_a_file_of_a_later_format_does(version, name):
    folder = FOLDER.with_name(f"format-{version}")
    expected = json.loads((folder / "answers.json").read_text())[name]
    assert answer_of(kdc.load(folder / f"{name}.keras")) == pytest.approx(expected, abs=1e-4)
