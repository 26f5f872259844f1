import io
import os
import stat
import sys
from pathlib import Path

import pytest

from kdc.errors import KdcError
from kdc.files import check_output, draft_folder, local_path, model_path, replacing, write_text

pytestmark = pytest.mark.skipif(os.name != "posix", reason="It needs links, pipes and modes")


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    Path("data/deep").mkdir(parents=True)
    for name in ("rows.csv", "data/deep/part-1.csv", "data/chat.ascii.txt", "data/chat.annotation.txt"):
        Path(name).write_text("precious")
    Path("soft").symlink_to("rows.csv")
    Path("hard").hardlink_to("rows.csv")
    Path("shard").hardlink_to("data/deep/part-1.csv")
    Path("alias").symlink_to("data")
    Path("loop").symlink_to("loop")
    os.mkfifo("pipe")


def tree():
    return sorted(Path().rglob("*"))


def mode(path):
    return stat.S_IMODE(Path(path).stat().st_mode)


SPELLINGS = ["rows.csv", "data/../rows.csv", "~/rows.csv", "soft", "hard"]


@pytest.mark.parametrize(
    ("output", "source"),
    [
        *((name, "rows.csv") for name in SPELLINGS),
        *(("rows.csv", name) for name in SPELLINGS[1:]),
        ("alias/deep/part-1.csv", "data"),
        ("shard", "alias"),
        ("data/chat.annotation.txt", "data/chat.ascii.txt"),
        ("data/chat.ascii.txt", "tfds:ubuntu_irc:train@data"),
    ],
)
def test_an_input_is_no_output(output, source):
    with pytest.raises(KdcError, match="would overwrite the input"):
        check_output(output, [None, "absent.csv", source])


@pytest.mark.parametrize(
    ("stream", "problem"), [("stdin", "input on stdin"), ("stdout", "where stdout goes")]
)
def test_a_redirected_stream_is_no_output(monkeypatch, stream, problem):
    with monkeypatch.context() as patch, Path("rows.csv").open() as file:
        patch.setattr(sys, stream, file)
        with pytest.raises(KdcError, match=problem):
            check_output("hard", ["-"])


@pytest.mark.parametrize("output", ["rows.csv", "data/m.keras", "data/page.html", "new/er/x", "~draft"])
def test_other_outputs_are_allowed_and_nothing_is_left(monkeypatch, output):
    monkeypatch.setattr(sys, "stdin", io.StringIO())
    Path("data/m.keras").touch()
    Path("data/page.html").touch()
    before = tree()
    assert check_output(output, ["data", "-", "tfds:clinc150"]) == Path(output)
    assert tree() == before


@pytest.mark.parametrize(
    ("output", "folder", "problem"),
    [
        ("data", False, "is a folder"),
        ("soft", True, "is a file"),
        ("pipe", False, "pipe, socket or device"),
        ("pipe", True, "pipe, socket or device"),
        ("-", False, "stdout"),
        ("absent/../rows.csv", False, "no folder absent"),
        ("rows.csv/x", False, "Not a directory"),
        ("rows.csv/x/y", True, "Not a directory"),
        ("new/" + "x" * 300, False, "too long"),
        ("loop", False, "symbolic links"),
        ("loop", True, "symbolic links"),
    ],
)
def test_what_cannot_be_written_is_refused(output, folder, problem):
    before = tree()
    with pytest.raises(KdcError, match=problem):
        check_output(output, folder=folder)
    assert tree() == before


def test_a_read_only_file_is_refused(monkeypatch):
    monkeypatch.setattr(os, "access", lambda path, wanted: False)  # No mode stops root.
    with pytest.raises(KdcError, match="read-only"):
        check_output("rows.csv")


@pytest.mark.parametrize(
    "url", ["gs://b/m.keras", "S3://b/m.keras", "file:///m.keras", "git+ssh://b/m.keras"]
)
@pytest.mark.parametrize("spell", [str, Path, lambda url: Path.cwd() / url])
@pytest.mark.parametrize(
    "use",
    [model_path, check_output, lambda url: write_text(url, ""), lambda url: draft_folder(url).__enter__()],
)
def test_a_url_never_becomes_a_folder(url, spell, use):
    before = tree()
    with pytest.raises(KdcError, match=r"cannot write to .+:// addresses; write to a local path"):
        use(spell(url))
    assert tree() == before


def test_other_colons_are_parts_of_names():
    Path("notes:").mkdir()
    for name in ("run 10:30/m.keras", "C:/m.keras", Path.cwd() / "notes:/m.keras"):
        assert local_path(name) == Path(name)


@pytest.mark.parametrize("wanted", [0o600, 0o640, 0o666, 0o444])
def test_a_replaced_file_keeps_its_mode_and_its_links_and_the_draft_is_private(wanted):
    Path("rows.csv").chmod(wanted)
    os.utime("rows.csv", (0, 0))
    with replacing("soft") as draft:
        draft.write_text("new")
        assert mode(draft.parent) == 0o700
    assert (mode("rows.csv"), Path("rows.csv").read_text(), Path("soft").is_symlink()) == (
        wanted,
        "new",
        True,
    )
    assert Path("rows.csv").stat().st_mtime > 0


@pytest.mark.skipif(os.name != "posix" or os.geteuid() != 0, reason="Only root can give a file away")
def test_the_owner_and_group_are_kept_or_else_the_new_group_gets_nothing(monkeypatch):
    def refuse(*_):
        raise PermissionError

    os.chown(path := Path("rows.csv"), 1234, 5678)
    path.chmod(0o640)
    write_text(path, "new")
    assert (path.stat().st_uid, path.stat().st_gid, mode(path)) == (1234, 5678, 0o640)
    monkeypatch.setattr(os, "chown", refuse)
    write_text(path, "newer")
    assert mode(path) == 0o600


def test_a_pipe_is_never_replaced():
    with pytest.raises(KdcError, match="pipe"):
        write_text("pipe", "text")
    assert Path("pipe").is_fifo()


def test_a_failed_write_leaves_no_folders():
    before = tree()
    with pytest.raises(ZeroDivisionError), replacing("data/new/er/x") as draft:
        draft.write_text(str(1 / 0))
    assert tree() == before
