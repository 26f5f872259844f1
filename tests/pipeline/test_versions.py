"""The code that makes a file or version visible, under kills, a full disk and rivals. No TensorFlow."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from kdc.errors import KdcError
from kdc.files import draft_folder, write_text
from kdc.serving.versions import check_directory, draft_version, latest, publish

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="It needs fork and SIGKILL")

FILES = ("saved_model.pb", "variables/variables.data", "assets.extra/kdc.json")

# Each script forks its writers from one process, which has paid for the imports.
WRITERS = f"""
import os, signal, sys
from itertools import count
from pathlib import Path
import filelock
from kdc.files import replacing
from kdc.serving.versions import draft_version, latest, publish

def save(path, text):
    with replacing(path) as draft, draft.open("w") as file:
        for _ in range(2):
            file.write(text)
            file.flush()

def push(directory, text, ready=lambda: None):
    with draft_version(directory) as draft:
        for name in {FILES}:
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            (draft / name).write_text(text)
        served = latest(directory)
        ready()
        while not publish(draft, directory, served):
            served = latest(directory)

def start(work):
    if child := os.fork():
        return child
    try:
        work()
        os._exit(0)
    finally:
        os._exit(1)
"""

KILLED = """
OPERATIONS = "mkdir open write flush fsync close flock rename replace unlink rmdir".split()

def die_at(moment):
    calls = count()
    def watch(frame, event, function):
        if event == "c_return" and function.__name__ in OPERATIONS and next(calls) == moment:
            os.kill(os.getpid(), signal.SIGKILL)
    sys.setprofile(watch)

for moment in count():
    folder = Path(str(moment))
    save(folder / "model.keras", "old")
    push(folder / "served", "old")
    work = lambda: (die_at(moment), save(folder / "model.keras", "new"), push(folder / "served", "new"))
    status = os.waitstatus_to_exitcode(os.waitpid(start(work), 0)[1])
    if status != -signal.SIGKILL:
        sys.exit(status)
"""

RIVALS = """
from multiprocessing import Barrier
together = Barrier(6)  # All have seen the same latest version before any goes on.
def work(name):
    for round in range(5):
        push(Path("served"), f"{name}-{round}", lambda: together.wait(60))
sys.exit(any([os.waitpid(child, 0)[1] for child in [start(lambda: work(name)) for name in range(6)]]))
"""


def run(script, folder):
    subprocess.run([sys.executable, "-c", WRITERS + script], cwd=folder, check=True)


def served(directory):
    """What each visible version holds. It must be whole."""
    found = {}
    for version in directory.glob("[!.]*"):
        [found[int(version.name)]] = {(version / name).read_text() for name in FILES}
    return found


def age(folder):
    for draft in folder.rglob(".kdc-draft-*"):
        os.utime(draft, (0, 0))


def test_sigkill_after_each_file_operation_leaves_old_or_new_and_nothing_for_ever(tmp_path):
    run(KILLED, tmp_path)
    folders = list(tmp_path.iterdir())
    states = {
        ((each / "model.keras").read_text(), *sorted(served(each / "served").items())) for each in folders
    }
    assert len(folders) > 40
    assert states == {("oldold", (1, "old")), ("newnew", (1, "old")), ("newnew", (1, "old"), (2, "new"))}

    assert list(tmp_path.rglob(".kdc-*"))
    age(tmp_path)
    for folder in folders:
        write_text(folder / "model.keras", "again")
        with draft_version(folder / "served"):
            pass
    assert not list(tmp_path.rglob(".kdc-*"))


def test_pushes_at_once_each_get_a_number_of_their_own(tmp_path):
    run(RIVALS, tmp_path)
    found = served(tmp_path / "served")
    assert sorted(found) == list(range(1, 31))
    assert set(found.values()) == {f"{name}-{round}" for name in range(6) for round in range(5)}


def test_a_draft_in_use_is_not_swept_however_old(tmp_path):
    with draft_folder(tmp_path / "a") as slow:
        (slow / "half").write_text("half")
        age(tmp_path)
        write_text(tmp_path / "b", "whole")
        assert (slow / "half").read_text() == "half"


def test_a_version_follows_only_the_one_that_it_was_compared_with(tmp_path):
    for name in ("9", "010", "runs", "11-old"):
        (tmp_path / name).mkdir()
    with draft_version(tmp_path) as draft:
        draft.mkdir()
        assert latest(tmp_path) == tmp_path / "010"
        for stale in (None, tmp_path / "9", tmp_path / "12"):  # The last was rolled back.
            assert publish(draft, tmp_path, stale) is None
        assert publish(draft, tmp_path, tmp_path / "010") == tmp_path / "11"
    assert latest(Path(tmp_path, "absent")) is None


def exported(version, metadata='{"model": "DomainClassifier"}'):
    (version / "assets.extra").mkdir(parents=True)
    (version / "saved_model.pb").touch()
    if metadata is not None:
        (version / "assets.extra/kdc.json").write_text(metadata)


@pytest.mark.parametrize(
    "name", ["ex/1", "ex/1/assets.extra", "ex/1/new/er", "ex/2", "ex/2/new", "link", "copy"]
)
def test_no_version_is_written_inside_another(tmp_path, name):
    exported(tmp_path / "ex/1")
    exported(tmp_path / "copy")
    (tmp_path / "link").symlink_to("ex/1/assets.extra")
    with pytest.raises(KdcError, match="is a version or inside one"):
        check_directory(tmp_path / name)


@pytest.mark.parametrize("name", ["ex", "ex/1/..", "ex/staging", "runs/7", "."])
def test_other_folders_take_a_version(tmp_path, name):
    exported(tmp_path / "ex/1")
    exported(tmp_path / "runs/6/1")
    assert check_directory(tmp_path / name, "DomainClassifier") == tmp_path / name


def test_a_folder_keeps_to_one_kind_of_model(tmp_path):
    exported(tmp_path / "1")
    exported(tmp_path / "2", '{"damag')
    assert check_directory(tmp_path, "DomainClassifier") == tmp_path
    with pytest.raises(KdcError, match="versions of a DomainClassifier, not a ReplyLinker"):
        check_directory(tmp_path, "ReplyLinker")
    exported(tmp_path / "10", None)
    with pytest.raises(KdcError, match="that kdc did not export"):
        check_directory(tmp_path, "DomainClassifier")
