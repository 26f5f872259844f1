from pathlib import Path
from threading import Event
from types import SimpleNamespace

import pytest

import kdc
from kdc.cli import models
from kdc.cli.reading import as_they_arrive


def test_rows_are_passed_on_before_the_next_one_comes_and_before_a_bad_one():
    answered, rows = Event(), [kdc.Utterance(text) for text in "abc"]

    def typed():
        yield rows[0]
        answered.wait(10)
        yield from rows[1:]
        raise kdc.KdcError("line 4")

    batches, rest = as_they_arrive(typed()), []
    assert next(batches) == rows[:1]
    answered.set()
    with pytest.raises(kdc.KdcError, match="line 4"):
        for batch in batches:
            rest += batch
    assert rest == rows[1:]


@pytest.mark.parametrize(
    "command",
    [
        "train domains {} -o m.keras",
        "train dialogue {} -o m.keras",
        "train links {} -o m.keras",
        "add m.keras {} -o m.keras",
        "route m.keras {}",
        "reply m.keras {}",
        "link m.keras {}",
        "select m.keras {} --keep 1",
        "prepare resample {} --inclusion 1",
    ],
)
def test_every_command_decodes_as_it_is_told(run, monkeypatch, command):
    stub = SimpleNamespace(route_all=lambda rows, **options: list(rows))
    monkeypatch.setattr(models, "open_model", lambda *_: stub)
    Path("rows.csv").write_text("text,label\ncafé,a\n", encoding="utf-8")
    assert "is not ascii text" in run(*command.format("rows.csv").split(), "--encoding", "ascii").err
