import hashlib
import shutil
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


@pytest.mark.parametrize(("builder", "load", "text"), CORPORA)
def test_a_download_contacts_only_its_host_and_only_once(
    builder, load, text, originals, network, monkeypatch, capsys
):
    network.files.update(published(builder, originals))
    assert set(network.files) <= set(builder.url_infos)  # kdc ships a checksum for each.
    monkeypatch.setattr(builder, "url_infos", checksums(network.files))

    records = load(f"tfds:{builder.name}")
    assert (records[0] if load is load_utterances else records[0].messages[1]).text == text
    assert load(f"tfds:{builder.name}") == records
    assert sorted(network.urls) == sorted(network.files)
    assert set(network.hosts) == {"127.0.0.1"}
    assert not network.google.mock_calls
    assert capsys.readouterr().out == ""


def test_other_bytes_than_the_original_are_refused(originals, network):
    network.files.update(published(Clinc150, originals))
    with pytest.raises(DataError, match=r"(?s)does not match its checksum.*tfds:clinc150@FOLDER"):
        load_utterances("tfds:clinc150")
    assert not Clinc150().is_prepared()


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
