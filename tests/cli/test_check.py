import io
import json
import subprocess
import sys

import pytest
from rich.console import Console

from kdc.cli.check import check
from kdc.errors import KdcError


@pytest.fixture
def splits(tmp_path):
    (tmp_path / "train.csv").write_text("Question,label\nrain,[red]sky\ncab,cabs\n")
    (tmp_path / "dev.csv").write_text("Question,label\nrain,[red]sky\n")
    return tmp_path


def test_piped_it_prints_a_line_a_set_and_never_imports_tensorflow(splits):
    program = (
        "import sys; sys.modules['tensorflow'] = None; import typer, kdc.cli.check as c; typer.run(c.check)"
    )
    command = [sys.executable, "-c", program, str(splits), "--column", "text=Question"]
    train, dev = map(json.loads, subprocess.run(command, capture_output=True, check=True).stdout.splitlines())
    assert (train["rows"], dev["rows"], dev["leaks"]) == (2, 1, {str(splits / "train.csv"): 1})


def test_at_a_terminal_it_prints_a_table_and_each_finding_once(splits, monkeypatch):
    screen = Console(file=io.StringIO(), force_terminal=True, markup=False, highlight=False, width=300)
    monkeypatch.setattr("kdc.cli.console.stdout", screen)
    check([str(splits)], ["text=Question"])
    shown = screen.file.getvalue()
    assert "3 / 4 / 4" in shown
    assert "'[red]sky': 1" in shown
    assert shown.count("No row is labelled oos") == 1


def test_mistakes(splits):
    (splits / "a.log").write_text("<ann> hi")
    (splits / "b.csv").write_text("text\nhi")
    with pytest.raises(KdcError, match="FIELD=NAME"):
        check([str(splits)], ["Question"])
    with pytest.raises(KdcError, match="one at a time"):
        check([str(splits / "a.log"), str(splits / "b.csv")])
