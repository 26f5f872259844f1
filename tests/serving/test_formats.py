"""Files of every format so far must keep opening. Never write these again: add new ones beside them."""

import json
from datetime import datetime
from pathlib import Path

import pytest

import kdc

FOLDER = Path(__file__).parent / "format-1"
ANSWERS = json.loads((FOLDER / "answers.json").read_text())


@pytest.mark.parametrize("name", ["best", "paper"])
def test_a_router_gives_the_answer_that_it_gave_when_it_was_saved(name):
    answer = kdc.load(FOLDER / f"{name}.keras").route("will it rain", ["sky_b"], ["call a cab"])
    assert [answer.score, answer.in_scope, answer.attention["sky_b"]] == pytest.approx(
        ANSWERS[name], abs=1e-5
    )


def test_a_dialogue_model_does():
    [candidate] = kdc.load(FOLDER / "dialogue.keras").rank(["I am going to Lima"], ["you go to Lima"])
    assert candidate.log_probability == pytest.approx(ANSWERS["dialogue"], abs=1e-4)


def test_a_linker_does():
    messages = [
        kdc.Message("my disk is full, any ideas?", "otter", datetime(2026, 3, 1, 10, 0)),
        kdc.Message("how do I add a printer?", "wren", datetime(2026, 3, 1, 10, 1)),
        kdc.Message("otter: empty the package cache", "vole", datetime(2026, 3, 1, 10, 3)),
        kdc.Message("install its driver first", "yak", datetime(2026, 3, 1, 10, 4)),
    ]
    links = kdc.load(FOLDER / "linker.keras").link(messages)
    assert [link.score for link in links] == pytest.approx(ANSWERS["linker"], abs=1e-4)
