import gzip
import os
import shlex
from pathlib import Path

import pytest

from kdc.cli.quiet import start_tensorflow

ROWS = "text,label,enabled\nhello,a,a\n"


@pytest.fixture(autouse=True)
def files(run):
    Path("ex/1/assets.extra").mkdir(parents=True)
    Path("ex/1/assets.extra/kdc.json").write_text('{"model": "ReplyLinker"}')
    for name in ("m.keras", "r.csv", "r.jsonl", "chat.log", "skills.txt", "ex/1/saved_model.pb"):
        Path(name).write_text(ROWS)
    for link, name in {"rows.keras": "r.csv", "rows.html": "r.csv", "kept/router": "../ex"}.items():
        Path(link).parent.mkdir(exist_ok=True)
        Path(link).symlink_to(name)
    os.mkfifo("pipe.html")


def state():
    """Every name and content, and the number of calls that start TensorFlow."""
    held = {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}
    return held, start_tensorflow.cache_info()


@pytest.mark.parametrize(
    ("command", "problem"),
    [
        ("link m.keras chat.log --html chat.log", "overwrite the input chat.log"),
        ("link m.keras chat.log --html r.csv", "ends in .html"),
        ("link m.keras chat.log --html rows.html", "r.csv: a page"),
        ("link m.keras chat.log --html pipe.html", "pipe"),
        ("evaluate m.keras r.csv --html m.keras", "overwrite the input m.keras"),
        ("evaluate ex r.csv --html ex/1/saved_model.pb", "overwrite the input ex"),
        ("evaluate m.keras tfds:clinc150 --html r.csv/page.html", "cannot be written"),
        ("prepare resample r.csv --inclusion 1 -o r.csv", "overwrite the input r.csv"),
        ("prepare resample r.jsonl --inclusion 1 -o ./r.jsonl", "overwrite the input r.jsonl"),
        ("prepare resample r.csv --inclusion 1 -o new/out.csv.gz", "writes JSON Lines"),
        ("prepare pairs chat.log --skills skills.txt -o skills.txt", "overwrite the input skills.txt"),
        ("train domains r.csv -o rows.keras", "overwrite the input r.csv"),
        ("train dialogue r.jsonl --dev r.csv -o rows.keras", "overwrite the input r.csv"),
        ("train domains r.jsonl --vectors r.csv -o rows.keras", "overwrite the input r.csv"),
        ("train links tfds:ubuntu_irc -o gs://b/m.keras", "gs://"),
        ("train domains r.csv -o new/m.keras --logdir chat.log", "is a file"),
        ("train domains r.csv -o new/m.keras --logdir s3://b/logs", "s3://"),
        ("train domains r.csv -o new.keras --logdir new.keras/logs", "another --logdir"),
        ("train domains absent.csv -o new/m.keras --logdir logs", "no such file"),
        ("add m.keras r.csv -o rows.keras", "overwrite the input r.csv"),
        ("add m.keras r.csv -o new/m.h5", "ends in .keras"),
        ("export m.keras ex/1", "is a version or inside one"),
        ("export m.keras m.keras", "is a file"),
        ("export m.keras gs://b/ex", "gs://"),
        ("demo -o r.csv", "is a file"),
        ("demo -o kept", "versions of a ReplyLinker"),
    ],
)
def test_a_refusal_comes_before_tensorflow_and_changes_nothing(run, command, problem):
    before = state()
    refused = run(*shlex.split(command))
    assert (refused.status, refused.out) == (1, "")
    assert problem in refused.err
    assert state() == before


def test_prepare_packs_by_the_name_in_any_case(run):
    assert run("prepare", "resample", "r.csv", "--inclusion", 1, "-o", "new/OUT.JSONL.GZ").status == 0
    written = gzip.decompress(Path("new/OUT.JSONL.GZ").read_bytes())
    assert written == b'{"text":"hello","label":"a","enabled":["a"]}\n'
