"""Real runs of the example pipelines, and real writes that go wrong."""

import json
import math
import shutil
import subprocess
import sys
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import keras
import numpy as np
import pytest
import tensorflow as tf
from training.jobs import slow

import kdc
from kdc.pipeline.config import read_config
from kdc.pipeline.data import check_data
from kdc.pipeline.run import run_pipeline
from kdc.pipeline.smoke import against_answers
from kdc.serving.versions import latest
from kdc.serving.warm_up import write_warm_up

resource = pytest.importorskip("resource")

PIPELINES = Path(__file__).parents[2] / "pipelines"


def model_of(graph):
    return SimpleNamespace(runtime=SimpleNamespace(graph=graph))


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    """Run an example, once."""

    @cache
    def example(kind):
        folder = shutil.copytree(PIPELINES, tmp_path_factory.mktemp(kind) / "pipelines")
        config, watcher = read_config(folder / f"{kind}.yaml"), keras.callbacks.Callback()
        return SimpleNamespace(report=run_pipeline(config, [watcher]), config=config, model=watcher.model)

    return example


@pytest.mark.parametrize(
    "kind", ["domains", *(pytest.param(kind, marks=slow) for kind in ("dialogue", "links"))]
)
def test_an_example_beats_guessing_and_is_pushed(example, kind):
    report, config = example(kind).report, example(kind).config
    assert (report.reasons, report.version) == ([], str(config.output / "1"))
    record = json.loads((config.output / "1/assets.extra/pipeline.json").read_text())
    assert record["settings"].items() >= {("epochs", config.settings["epochs"]), ("seed", 0)}
    assert record["baseline"].keys() <= record["figures"].keys()
    assert "<h1>" in (config.work / "report.html").read_text()


@slow
def test_bits_per_character_agree_with_keras(example):
    run = example("dialogue")
    talks = check_data(run.config).sets["test"]
    nats = -np.sum(run.model.predict(run.model.dataset(talks), verbose=0))
    characters = sum(len(message.text) + 1 for talk in talks for message in talk.messages)
    assert run.report.figures == {"bpc": pytest.approx(nats / math.log(2) / characters, rel=1e-3)}
    assert run.report.slices["last turn"]["rows"] == len(talks)


@pytest.mark.parametrize(
    ("client", "reason"),
    [
        ("sys.exit('Op type not registered')", "failed in a clean process, with status 1: Op type not"),
        ("pickle.dump({'only': {'y': np.float32([3])}}, sys.stdout.buffer)", "'only' gives ['y']"),
    ],
)
def test_a_crash_or_another_answer_is_a_reason(tmp_path, monkeypatch, client, reason):
    (tmp_path / "client.py").write_text(f"import pickle, sys, numpy as np\n{client}")
    monkeypatch.setattr("kdc.pipeline.smoke._CLIENT", tmp_path / "client.py")
    write_warm_up(tmp_path, {"only": {"x": tf.constant([2.0])}})
    graph = SimpleNamespace(served={"only": (lambda x: {"y": x}, {})})
    [found] = against_answers(tmp_path, model_of(graph))
    assert reason in found


@slow
def test_the_clean_process_finds_a_wrong_answer(tmp_path):
    module, spec = tf.Module(), tf.TensorSpec([None], name="x")
    module.root = tf.function(lambda x: {"y": tf.sqrt(x)}, input_signature=[spec])
    tf.saved_model.save(module, str(tmp_path), dict.fromkeys(("right", "wrong", "nan"), module.root))
    write_warm_up(
        tmp_path,
        {name: {"x": tf.constant([x])} for name, x in [("right", 4.0), ("wrong", 9.0), ("nan", -1.0)]},
    )
    live = {"right": 2.0, "wrong": 2.0, "nan": np.nan}
    served = {name: (lambda x, y=y: {"y": tf.constant([y])}, {}) for name, y in live.items()}
    reasons = against_answers(tmp_path, model_of(SimpleNamespace(served=served)))
    assert [reason.split("'")[2] for reason in reasons] == ["wrong", "nan"]


@contextmanager
def room_for(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_a_full_disk_leaves_what_was_there(example, tmp_path):
    def files():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    run = example("domains")
    served = shutil.copytree(run.config.output, tmp_path / "served")
    (tmp_path / "router.keras").write_text("the old model")
    before = files()
    for write in (
        lambda: run.model.save(tmp_path / "router.keras"),
        lambda: kdc.export(run.model, served),
    ):
        with pytest.raises(OSError, match="too large"), room_for(30_000):
            write()
    assert files() == before


# TensorFlow cannot be forked once it has run, so each child opens the model for itself.
KILLED_WHILE_WRITING = """
import os, shutil, signal, sys, time
from pathlib import Path
import kdc.loading
for name, size in [(name, size) for name in sys.argv[2:] for size in (0, 1)]:
    os.mkdir(folder := f"{name.replace('*', '')}-{size}")
    shutil.copy(sys.argv[1], f"{folder}/model.keras")
    if not (child := os.fork()):
        model = kdc.load(sys.argv[1])
        model.save(f"{folder}/model.keras")
        kdc.export(model, f"{folder}/served")
        time.sleep(5)
        os._exit(0)
    while not (status := os.waitpid(child, os.WNOHANG))[0]:
        try:
            if any(path.stat().st_size >= size for path in Path(folder).glob(f"*/**/{name}")):
                os.kill(child, signal.SIGKILL)
        except OSError:
            pass
        time.sleep(0.001)
    assert os.waitstatus_to_exitcode(status[1]) == -signal.SIGKILL, name
"""


@slow
def test_sigkill_as_each_file_of_a_real_save_and_export_appears(tmp_path):
    names = ["model.keras", "variables", "variables.index", "saved_model.pb", "*warmup*", "kdc.json", "1"]
    source = Path(__file__).parents[1] / "serving/format-1/paper.keras"
    subprocess.run([sys.executable, "-c", KILLED_WHILE_WRITING, source, *names], cwd=tmp_path, check=True)
    expected = kdc.load(source).route("order a pizza")
    for folder in tmp_path.iterdir():
        for path in filter(None, [folder / "model.keras", latest(folder / "served")]):
            assert kdc.load(path).route("order a pizza") == expected
    assert [bool(latest(tmp_path / name / "served")) for name in ("variables-0", "1-0")] == [False, True]
