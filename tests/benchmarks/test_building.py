"""The command: downloads, bad input, and the benchmarks' hook."""

import shutil
import subprocess
from pathlib import Path

import pytest

from benchmarks import common
from benchmarks.corpora import catalogue, dialogues
from benchmarks.corpora.__main__ import main
from benchmarks.corpora.sources import SOURCES
from kdc.datasets.tfds import KdConv
from kdc.datasets.tfds.corpus import checksum

MOLWENI = {"DP/dev.json": [{"id": "7", "edus": [{"text": "hello", "speaker": "ann"}], "relations": []}]}


def served(host, name):
    return host / SOURCES[name].repository / SOURCES[name].commit


def test_a_file_is_downloaded_from_its_commit(build, host, write):
    write(served(host, "molweni"), MOLWENI)
    assert build("molweni")["dev"][0]["id"] == "7"


def test_a_builders_archive_is_downloaded_and_checked(build, host, write, tmp_path, monkeypatch, capsys):
    chats = [{"messages": [{"message": "去哪？"}]}] * 8
    folder = write(tmp_path / "top/data", dict.fromkeys(["film/train.json", *dialogues.KDCONV_FILES], chats))
    shutil.make_archive(host / "thu-coai/KdConv/archive" / SOURCES["kdconv"].commit, "zip", tmp_path, "top")
    with pytest.raises(SystemExit):
        build("kdconv")
    assert "differs from the original" in capsys.readouterr().err

    monkeypatch.setattr(KdConv, "CHECKSUMS", {"*/*": checksum(folder, folder.glob("*/*"))})
    assert sum(map(len, build("kdconv").values())) == 48


def test_a_failed_download_names_the_remedy_and_the_other_corpora_are_built(data, host, write, capsys):
    write(served(host, "molweni"), MOLWENI)
    with pytest.raises(SystemExit, match=r"Not built: hint3/sofmattress, hint3/curekart, clinc150$"):
        main([str(data), "hint3", "clinc150", "molweni"])
    printed = capsys.readouterr().err
    assert all(words in printed for words in ("404", "--source hint3=FOLDER", "--source clinc150=FOLDER"))
    assert "Li et al. 2020, HIT-SCIR/Molweni, Apache-2.0" in printed
    assert [path.name for path in data.iterdir()] == ["molweni"]


@pytest.mark.parametrize(
    ("files", "problem"),
    [
        ({"README.md": ""}, "could not get DP/dev.json"),
        ({"DP/dev.json": "<html>"}, "not in the format of HIT-SCIR/Molweni"),
        ({"DP/dev.json": [{"id": "7"}]}, "KeyError('edus')"),
        ({"DP/dev.json": []}, "no rows for dev"),
    ],
)
def test_bad_files_are_named_and_leave_nothing(build, data, capsys, files, problem):
    with pytest.raises(SystemExit, match="Not built: molweni"):
        build("molweni", {"molweni": files})
    assert problem in capsys.readouterr().err
    assert not data.exists()


def test_an_interrupted_write_leaves_nothing(build, data, monkeypatch):
    def interrupt(draft):
        raise KeyboardInterrupt

    monkeypatch.setattr(catalogue, "flush", interrupt)
    with pytest.raises(KeyboardInterrupt):
        build("molweni", {"molweni": MOLWENI})
    assert not data.exists()


@pytest.mark.parametrize(
    ("word", "problem"),
    [
        ("molwenny", "molwenny is none of skills-small"),
        ("--source=molweni", "expected SOURCE=FOLDER"),
        ("--source=sgd-chat=.", "with one of clinc150, banking77, sgd"),
        ("--source=molweni=absent", "there is no folder absent"),
    ],
)
def test_bad_arguments_are_refused(data, capsys, word, problem):
    with pytest.raises(SystemExit):
        main([str(data), word])
    assert problem in capsys.readouterr().err


def test_a_corpus_that_is_there_is_left_alone(build):
    assert build("molweni", {"molweni": MOLWENI}) == build("molweni", {"molweni": {"DP/dev.json": "Broken."}})


def test_a_benchmark_builds_a_corpus_only_if_it_is_missing(host, write, tmp_path, monkeypatch):
    def run(words, cwd):  # In this process, whose downloads go to the test's server.
        assert words[1:3] == ["-m", "benchmarks.corpora"]
        with monkeypatch.context() as patch:
            patch.chdir(cwd)
            assert Path("benchmarks/corpora").is_dir()
            main(list(map(str, words[3:])))
        return subprocess.CompletedProcess(words, 0)

    write(served(host, "molweni"), MOLWENI)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(subprocess, "run", run)
    assert common.splits(Path("data/molweni"), Path.exists) == [False, True, False]

    monkeypatch.setattr(subprocess, "run", lambda words, cwd: subprocess.CompletedProcess(words, 1))
    assert common.built(Path("data"), "molweni") == Path("data/molweni")
    with pytest.raises(SystemExit):
        common.built(Path("data"), "locomo")
