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


def test_a_file_in_another_encoding_and_its_errors(tmp_path, capsys):
    (tmp_path / "rows.csv").write_text("text,label,enabled\nun café,café,Café", encoding="cp1252")
    check([str(tmp_path / "rows.csv")], encoding="cp1252")
    found = json.loads(capsys.readouterr().out)
    assert found["rare_labels"] == {"café": 1}
    assert found["errors"] == found["findings"][:1]
    assert "No enabled name is a label: one is 'Café'" in found["errors"][0]


def test_mistakes(splits):
    (splits / "a.log").write_text("<ann> hi")
    (splits / "b.csv").write_text("text\nhi")
    with pytest.raises(KdcError, match="FIELD=NAME"):
        check([str(splits)], ["Question"])
    with pytest.raises(KdcError, match="one at a time"):
        check([str(splits / "a.log"), str(splits / "b.csv")])


POST = '[{"type": "message", "ts": "1.0", "user": "U1", "text": "hi"}]'
LOG = {"train.ascii.txt": "<ann> hi", "train.annotation.txt": "0 0 -", "train.raw.txt": "<ann> hi"}


@pytest.mark.parametrize(
    ("files", "sets"),
    [
        ({f"{name}/2026-03-01.json": POST for name in ("dev", "general", "test")}, {".": 3}),
        ({f"{name}/general/2026-03-01.json": POST for name in ("dev", "test")}, {"dev": 1, "test": 1}),
        (LOG, {".": 1}),
        (LOG | {"dev.ascii.txt": "<bo> ho"}, {"train.ascii.txt": 1, "dev.ascii.txt": 1}),
    ],
)
def test_channels_and_annotations_are_no_splits(tmp_path, capsys, files, sets):
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)
    check([str(tmp_path)], as_json=True)
    found = {
        line["data"]: line["conversations"] for line in map(json.loads, capsys.readouterr().out.splitlines())
    }
    assert found == {str(tmp_path / name): count for name, count in sets.items()}
