"""Whole runs. One is real from end to end; the others reuse its model, as training and exporting are slow."""

import json
import os
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import tensorflow as tf
import yaml

import kdc
from kdc.cli import main
from kdc.pipeline import run as stages
from kdc.pipeline.smoke import against_answers
from kdc.serving.versions import latest
from kdc.serving.warm_up import write_warm_up

resource = pytest.importorskip("resource")
slow = pytest.mark.skipif(not os.environ.get("KDC_SLOW_TESTS"), reason="Set KDC_SLOW_TESTS=1")

PIPELINES = Path(__file__).parents[2] / "pipelines"
SMALL = {"pretrained": "none", "word_width": 32, "units": 16, "hidden": 32, "epochs": 4}
CONFIG = {
    "kind": "domains",
    "data": str(PIPELINES / "data/requests.csv"),
    "output": "served",
    "settings": SMALL,
}

KILLED_AT_THE_PUSH = """
import os, signal, sys
from kdc.cli import main
def watch(event, arguments):
    if event == "os.rename" and os.path.basename(arguments[1]) == "1":
        os.kill(os.getpid(), signal.SIGKILL)
sys.addaudithook(watch)
main()
"""


def visible(directory):
    return sorted(path.name for path in directory.glob("[0-9]*"))


@pytest.fixture(scope="module")
def killed(tmp_path_factory):
    """What a real run leaves when it has passed every stage, and is killed just before its rename."""
    folder = tmp_path_factory.mktemp("killed")
    (folder / "nightly.yaml").write_text(yaml.dump(CONFIG))
    done = subprocess.run([sys.executable, "-c", KILLED_AT_THE_PUSH, "pipeline", folder / "nightly.yaml"])
    assert done.returncode == -signal.SIGKILL
    [draft] = (folder / "served").glob(".kdc-draft-*/draft")
    model = kdc.load(folder / "runs/nightly/candidate.keras")
    return SimpleNamespace(served=folder / "served", draft=draft, model=model, export=kdc.load(draft))


class Deaf:
    """An export that hears one request, whatever is said."""

    def __init__(self, router):
        self.router, self.facts, self.graph = router, router.facts, router.graph

    def route(self): ...

    def route_all(self, rows, **options):
        return self.router.route_all((kdc.Utterance("order a pizza") for _ in rows), **options)


@pytest.fixture
def night(killed, tmp_path, monkeypatch, capsys):
    """Run the command, with the killed run's model as what training gives."""
    export = killed.export

    def night(bad=False, meanwhile=lambda: None, smoke=(), **keys):
        def write(_, folder):
            shutil.copytree(killed.draft, folder)
            if bad:
                (folder / "bad").touch()

        def publish(*arguments, **options):
            next(rival, lambda: None)()
            return real_publish(*arguments, **options)

        rival, real_publish, trained = iter([meanwhile]), stages.publish, []
        with monkeypatch.context() as patch:
            patch.setattr(stages, "train", lambda *_, **__: trained.append(1) or killed.model)
            patch.setattr(stages, "write_saved_model", write)
            patch.setattr(stages, "against_answers", lambda *_: smoke)
            patch.setattr(stages, "publish", publish)
            patch.setattr("kdc.pipeline.scoring.routing_page", lambda *_: "page")
            patch.setattr(kdc, "load", lambda path: Deaf(export) if (path / "bad").exists() else export)
            patch.setattr(sys, "argv", ["kdc", "pipeline", str(tmp_path / "nightly.yaml")])
            (tmp_path / "nightly.yaml").write_text(yaml.dump(CONFIG | keys))
            with pytest.raises(SystemExit) as stopped:
                main()
        out, err = capsys.readouterr()
        report = json.loads((tmp_path / "runs/nightly/report.json").read_text())
        return SimpleNamespace(exit=stopped.value.code, out=out, err=err, trained=bool(trained), **report)

    return night


@pytest.fixture
def served(tmp_path):
    return tmp_path / "served"


def test_a_killed_run_shows_nothing_and_the_next_one_pushes_and_clears_up(killed, night, served):
    assert visible(killed.served) == []
    assert "sky_a" in (killed.served.parent / "runs/nightly/report.html").read_text()
    shutil.copytree(killed.served, served)
    os.utime(next(served.glob(".kdc-draft-*")), (0, 0))

    result = night()
    assert (result.exit, result.status, result.comparison) == (0, "pushed", None)
    assert json.loads(result.out)["version"] == str(served / "1")
    assert sorted(path.name for path in served.iterdir()) == ["1"]
    record = json.loads((served / "1/assets.extra/pipeline.json").read_text())
    assert (record["settings"]["units"], record["settings"]["head"]) == (16, "matching")
    assert record["data"]["train"]["rows"] + record["data"]["test"]["rows"] == 1200
    assert record["data"] == json.loads((killed.draft / "assets.extra/pipeline.json").read_text())["data"]
    assert record["figures"]["top1"] > 70
    assert "label: pizza" in record["slices"]


def test_a_worse_model_is_refused_with_no_limit_named(night, served):
    assert [night().exit, night().exit] == [0, 0]
    result = night(bad=True)
    assert (result.exit, result.status, result.version) == (3, "refused", None)
    assert "Not pushed: top1 is" in result.err
    assert "against version 2's" in result.reasons[0]
    assert sorted(path.name for path in served.iterdir()) == ["1", "2"]


def test_a_first_version_must_meet_its_bounds_and_answer(night, served):
    assert "must be at least 101" in night(limits={"top1": {"at_least": 101}}).reasons[0]
    assert night(smoke=["it is silent"]).reasons == ["it is silent"]
    assert visible(served) == []


@pytest.mark.parametrize(("bad", "versions"), [(True, ["1"]), (False, ["1", "2"])])
def test_a_version_pushed_meanwhile_is_compared_with(killed, night, served, bad, versions):
    result = night(bad, meanwhile=lambda: shutil.copytree(killed.draft, served / "1"))
    assert (visible(served), result.comparison["version"]) == (versions, "1")


@pytest.mark.parametrize(
    ("file", "change", "reason", "allow"),
    [
        ("kdc.json", {"model": "DialogueModel"}, "holds a DialogueModel", None),
        (
            "kdc.json",
            {"domains": ["pizza", "taxes"]},
            "lacks 1 of version 1's domains ('taxes')",
            "fewer_domains",
        ),
        (
            "pipeline.json",
            {"data": {"train": {"rows": 5000}}},
            "under half of version 1's 5,000",
            "less_data",
        ),
    ],
)
def test_what_cannot_succeed_the_served_version_is_not_trained(
    killed, night, served, file, change, reason, allow
):
    path = shutil.copytree(killed.draft, served / "1") / "assets.extra" / file
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    (earlier := served.parent / "runs/nightly/candidate.keras").parent.mkdir(parents=True)
    earlier.touch()
    result = night()
    assert not earlier.exists()
    assert (result.exit, result.trained, visible(served)) == (3, False, ["1"])
    assert reason in result.reasons[0]
    if allow:
        assert night(allow=[allow]).status == "pushed"


def test_data_on_which_the_served_version_has_collapsed_is_refused(killed, night, served):
    (shutil.copytree(killed.draft, served / "1") / "bad").touch()
    assert "version 1's own top1 has gone from" in night(bad=True).reasons[0]


def test_an_error_replaces_the_last_report(night, tmp_path):
    night()
    (tmp_path / "bad.jsonl").write_text('{"text": "hi", "label": "a"}\n{"text": "no label"}\n')
    result = night(data="bad.jsonl")
    assert (result.exit, result.status) == (1, "failed")
    assert "bad.jsonl, line 2" in result.reasons[0]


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
    [found] = against_answers(tmp_path, SimpleNamespace(graph=graph))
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
    reasons = against_answers(tmp_path, SimpleNamespace(graph=SimpleNamespace(served=served)))
    assert [reason.split("'")[2] for reason in reasons] == ["wrong", "nan"]


@contextmanager
def room_for(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_a_full_disk_leaves_what_was_there(killed, tmp_path, served):
    def files():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    shutil.copytree(killed.draft, served / "1")
    (tmp_path / "router.keras").write_text("the old model")
    before = files()
    for write in (
        lambda: killed.model.save(tmp_path / "router.keras"),
        lambda: kdc.export(killed.model, served),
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
    assert [visible(tmp_path / name / "served") for name in ("variables-0", "1-0")] == [[], ["1"]]


@slow
@pytest.mark.parametrize("kind", ["domains", "dialogue", "links"])
def test_an_example_is_pushed_and_an_untrained_model_is_not(tmp_path, kind):
    def run(path):
        done = subprocess.run([sys.executable, "-m", "kdc", "pipeline", path], stdout=subprocess.PIPE)
        return done.returncode, json.loads(done.stdout)

    example = shutil.copytree(PIPELINES, tmp_path / "pipelines") / f"{kind}.yaml"
    status, result = run(example)
    assert (status, Path(result["version"]).name) == (0, "1")
    config = yaml.safe_load(example.read_text()) | {"limits": {}}
    config["settings"] |= {"learning_rate": 1e-9, "epochs": 1}
    example.write_text(yaml.dump(config))
    status, result = run(example)
    assert status == 3
    assert "against version 1's" in result["reasons"][0]


def test_the_checks_that_need_a_record_are_reported_when_there_is_none(night, served):
    finding = "Not checked, as version 1 has no pipeline.json: less_data, other_test_data."
    night()
    (served / "1/assets.extra/pipeline.json").unlink()
    result = night()
    assert (result.status, result.findings[-1]) == ("pushed", finding)
    assert not any("Not checked" in each for each in night().findings)
