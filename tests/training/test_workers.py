"""Two processes on 127.0.0.1 against one."""

import json
import os
import subprocess
import sys
from dataclasses import asdict

import numpy as np
import pytest
from training import jobs
from training.jobs import KILLED, Job, needs_fork, slow, tf_configs
from training.toy import TRAIN, Toy

import kdc
from kdc.training.tf_config import count_workers


def together(folder, function, *arguments, kill_at=(None, None)):
    """Run two workers, each with its own arguments."""
    started = [
        Job(folder, function, *own, kill_at=moment, environment=environment)
        for own, moment, environment in zip(arguments, kill_at, tf_configs(), strict=True)
    ]
    return [job.wait() for job in started]


@needs_fork
@slow
@pytest.mark.parametrize("recipe", ["paper", "best"])
def test_two_workers_give_one_workers_router_and_only_the_chief_writes(utterances, tmp_path, recipe):
    # Batches of seven split unevenly, and the last one, of a single row, leaves a worker with none.
    data = utterances[0][:22], utterances[1][:8]
    settings = {"pretrained": None, "encoder": "sum", "word_width": 16, "hidden": 16, "batch_size": 7}
    settings |= {"epochs": 2, "dropout": 0.0, "word_dropout": 0.0, "negative_share": 0.0, "adversarial": 0.0}
    settings |= {"recipe": recipe, "random_enablement": 0.0, "learning_rate": 0.006}
    own = [(data, tmp_path / name / "r.keras", settings, tmp_path / name / "logs") for name in "ab"]
    chief, other = together(tmp_path, jobs.train, *own)
    assert (chief.status, other.status) == (0, 0), chief.err + other.err
    assert sorted(path.name for path in (tmp_path / "a").iterdir()) == ["logs", "r.keras"]
    assert not (tmp_path / "b").exists()

    history, weights = jobs.train(data, tmp_path / "alone.keras", settings)
    assert chief.result[0] == other.result[0]
    assert chief.result[0] == {name: pytest.approx(values, rel=1e-3) for name, values in history.items()}
    saved = kdc.load(tmp_path / "a" / "r.keras").backbone  # Its weights hold the calibration too.
    assert "is still to do" not in chief.err
    for one, two, theirs in zip(weights, saved.get_weights(), other.result[1], strict=True):
        np.testing.assert_allclose(two, one, rtol=1e-3, atol=2e-4)
        np.testing.assert_array_equal(two, theirs)


@needs_fork
def test_a_killed_run_goes_on_from_the_chiefs_disk_and_each_row_is_preprocessed_once(tmp_path):
    still = {"dropout": 0.0, "epochs": 4}
    own = [(tmp_path / name, still) for name in "ab"]
    moment = "kdc.training.snapshot.Snapshot.on_train_batch_end", 12
    chief, other = together(tmp_path, jobs.toy, *own, kill_at=(None, moment))
    assert (chief.status, other.status) == (1, KILLED), chief.err
    assert "Another worker has stopped" in chief.err
    assert not (tmp_path / "b").exists()

    chief, other = together(tmp_path, jobs.toy, *own)
    assert (chief.status, other.status) == (0, 0), chief.err + other.err
    alone, history = Toy(**still).learn()
    assert chief.result[:2] == other.result[:2]
    np.testing.assert_allclose(chief.result[0]["weights"], alone["weights"], atol=1e-5)
    assert chief.result[1]["val_loss"] == pytest.approx(history.history["val_loss"][2:], rel=1e-4)

    ours, theirs = chief.result[2][:10], other.result[2][:10]
    assert [len(rows) for rows in theirs] == [4, 4, 4, 4, 1] * 2
    for start in (0, 5):
        parts = ours[start : start + 5] + theirs[start : start + 5]
        assert sorted(row for rows in parts for row in rows) == list(range(len(TRAIN)))


@needs_fork
def test_workers_with_different_data_refuse_to_train(utterances, tmp_path):
    own = [((utterances[0][:rows], None), tmp_path / "r.keras", {"pretrained": None}) for rows in (20, 21)]
    for job in together(tmp_path, jobs.train, *own):
        assert (job.status, "The workers differ in their data" in job.err) == (1, True), job.err


@slow
def test_the_command_on_two_workers_outlives_its_chief_being_killed(conversations, tmp_path):
    (tmp_path / "talks.jsonl").write_text("".join(json.dumps(asdict(row)) + "\n" for row in conversations[1]))
    words = [sys.executable, "-m", "kdc", "train", "dialogue", "talks.jsonl", "-o", "d.keras"]
    words += ["--variant", "no-context", "--epochs", "4"]

    def start():
        options = {"cwd": tmp_path, "stderr": subprocess.PIPE, "text": True}
        return [subprocess.Popen(words, env=os.environ | own, **options) for own in tf_configs()]

    chief, other = start()
    assert any(line.startswith("Epoch 2/4") for line in chief.stderr)
    chief.kill()
    chief.communicate()
    said = other.communicate(timeout=300)[1]
    assert (other.returncode, "error: Another worker has stopped" in said) == (1, True), said

    chief, other = start()
    ours, theirs = (worker.communicate(timeout=600)[1] for worker in (chief, other))
    assert (chief.returncode, other.returncode) == (0, 0), ours + theirs
    assert "Resuming after epoch" in ours
    assert ours == theirs + "Saved d.keras\n"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["d.keras", "talks.jsonl"]
    assert kdc.load(tmp_path / "d.keras").settings.variant == "no-context"


def config(cluster=None, **task):
    cluster = cluster or {"worker": ["127.0.0.1:2222", "127.0.0.1:2223"]}
    return json.dumps({"cluster": cluster, "task": {"type": "worker", "index": 0} | task})


@pytest.mark.parametrize(
    ("text", "workers"),
    [
        ("", 1),
        ("{}", 1),
        (config({"chief": ["127.0.0.1:1"]}, type="chief"), 1),
        (config(index="1"), 2),
        (config({"chief": ["127.0.0.1:1"], "worker": ["127.0.0.1:2", "127.0.0.1:3"]}), 3),
    ],
)
def test_counting_workers(monkeypatch, text, workers):
    monkeypatch.setenv("TF_CONFIG", text)
    assert count_workers() == workers


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{'cluster': 1}", "not JSON"),
        ("[]", "not a JSON object"),
        ('{"task": {}}', "no `cluster`"),
        ('{"cluster": {"worker": ["127.0.0.1:1"]}}', "needs a `task`"),
        (config(index=2), "no 'worker' with index 2"),
        (config(type="chief"), "no 'chief' with index 0"),
        (config({"worker": "127.0.0.1:1"}), "list of addresses"),
        (config({"worker": ["127.0.0.1"]}), "HOST:PORT"),
        (config({"worker": ["127.0.0.1:70000"]}), "HOST:PORT"),
        (config({"worker": ["127.0.0.1:1"] * 2}), "two tasks have the address"),
        (config({"worker": ["127.0.0.1:1"], "ps": ["127.0.0.1:2"]}), "no 'ps'"),
        (config({"chief": ["127.0.0.1:1", "127.0.0.1:2"]}), "only one `chief`"),
    ],
)
def test_a_faulty_tf_config_is_explained(monkeypatch, tmp_path, text, message):
    monkeypatch.setenv("TF_CONFIG", text)
    with pytest.raises(kdc.KdcError, match=f"^TF_CONFIG: .*{message}"):
        jobs.train(([], None), tmp_path / "r.keras", {})
