import hashlib
import io
import re
import shutil
import zipfile
from pathlib import Path

import pytest
from tensorflow_datasets.core import registered
from tensorflow_datasets.core.download.checksums import UrlInfo

from kdc.datasets.tfds import (
    Banking77,
    Clinc150,
    KdConv,
    SchemaGuidedDialogue,
    UbuntuIrc,
    load_conversations,
    load_utterances,
)
from kdc.datasets.tfds.corpus import checksum
from kdc.errors import DataError
from kdc.records import Utterance

CORPORA = [
    (Clinc150, load_utterances, "rain today?"),
    (Banking77, load_utterances, "Where is it, please?"),
    (SchemaGuidedDialogue, load_conversations, "Booked."),
    (KdConv, load_conversations, "看过。"),
    (UbuntuIrc, load_conversations, "disk is full"),
]


def published(builder, originals):
    """What a builder's host serves, by URL."""
    repository = originals / builder.name
    if builder.URL.endswith("/"):
        return {
            builder.URL + file.name: file.read_bytes()
            for file in (repository / builder.DATA_FOLDER).iterdir()
        }
    return {builder.URL: Path(shutil.make_archive(repository, "zip", originals, builder.name)).read_bytes()}


def checksums(files):
    return {url: UrlInfo(len(body), hashlib.sha256(body).hexdigest(), None) for url, body in files.items()}


def expect(builder, originals, monkeypatch):
    """Put the checksums of the small files in place of those that kdc ships."""
    if builder.URL.endswith("/"):
        files = published(builder, originals)
        assert set(files) <= set(builder.url_infos)
        monkeypatch.setattr(builder, "url_infos", checksums(files))
    else:
        data = originals / builder.name / builder.DATA_FOLDER
        small = {pattern: checksum(data, data.glob(pattern)) for pattern in builder.CHECKSUMS}
        monkeypatch.setattr(builder, "CHECKSUMS", small)


def test_every_source_is_a_fixed_commit():
    for builder, *_ in CORPORA:
        assert re.search(r"/[0-9a-f]{40}(/|\.zip$)", builder.URL)


def test_a_checksum_is_that_of_sha256sum(tmp_path):
    (tmp_path / "dev").mkdir()
    (tmp_path / "dev/b.txt").write_bytes(b"two")
    (tmp_path / "a.txt").write_bytes(b"one")
    printed = "c997d5436287ddaf24aaf263e9ced5062c32565ddd3aaa0ed9bfb7c5f5af31ea"
    assert checksum(tmp_path, [tmp_path / "dev/b.txt", tmp_path / "a.txt"]) == printed


@pytest.mark.parametrize(("builder", "load", "text"), CORPORA)
def test_a_download_contacts_only_its_host_and_only_once(
    builder, load, text, originals, network, monkeypatch, capsys
):
    network.files.update(published(builder, originals))
    expect(builder, originals, monkeypatch)

    records = load(f"tfds:{builder.name}")
    assert (records[0] if load is load_utterances else records[0].messages[1]).text == text
    assert load(f"tfds:{builder.name}") == records
    assert sorted(network.urls) == sorted(network.files)
    assert set(network.hosts) == {"127.0.0.1"}
    assert not network.google.mock_calls
    printed = capsys.readouterr()
    assert printed.out == ""
    assert "\r" not in printed.err  # No progress bars, as this is not a terminal.


@pytest.mark.parametrize(("builder", "load"), [corpus[:2] for corpus in CORPORA])
def test_other_bytes_than_the_original_are_refused(builder, load, originals, network):
    network.files.update(published(builder, originals))
    with pytest.raises(DataError, match=rf"(?s)does not match its checksum.*tfds:{builder.name}@FOLDER"):
        load(f"tfds:{builder.name}")
    assert not builder().is_prepared()


def zipped(files):
    with zipfile.ZipFile(body := io.BytesIO(), "w") as archive:  # Not compressed, unlike `published`.
        for name, content in files.items():
            archive.writestr(name, content)
    return body.getvalue()


def test_an_archive_is_checked_by_its_data_files_and_a_bad_one_is_not_kept(originals, network, monkeypatch):
    expect(KdConv, originals, monkeypatch)
    files = {str(path.relative_to(originals)): path.read_bytes() for path in originals.glob("kdconv/*/*/*")}
    film = "kdconv/data/film/train.json"
    edited = files | {film: files[film] + b" "}
    added = files | {film.replace("film", "music"): files[film]}
    missing = {name: content for name, content in files.items() if name != film}
    for other in (edited, added, missing):
        network.files[KdConv.URL] = zipped(other)
        with pytest.raises(DataError, match="does not match its checksum"):
            load_conversations("tfds:kdconv")
    for broken in (zipped({}), zipped(files)[:-40], b"<html>Log in</html>"):
        network.files[KdConv.URL] = broken
        with pytest.raises(DataError, match="tfds:kdconv@FOLDER"):
            load_conversations("tfds:kdconv")

    network.files[KdConv.URL] = zipped(files | {"kdconv/README.md": "Not data."})
    assert len(load_conversations("tfds:kdconv")) == 2


def test_a_failed_download_names_the_remedy():
    with pytest.raises(DataError, match=r"(?s)404.*tfds:kdconv:test@FOLDER"):
        load_conversations("tfds:kdconv:test")


def test_one_of_tfds_own_sets_contacts_only_its_host(network, monkeypatch, caplog):
    trec = registered.imported_builder_cls("trec")
    network.files.update(dict.fromkeys(trec.url_infos, b"LOC:city Where is  Oslo ?\n"))
    monkeypatch.setattr(trec, "url_infos", checksums(network.files))

    assert load_utterances("tfds:trec:test") == [Utterance("Where is Oslo ?", "LOC")]
    assert "Using label-coarse" in caplog.text
    assert sorted(network.urls) == sorted(network.files)
    assert set(network.hosts) == {"127.0.0.1"}
    assert not network.google.mock_calls
