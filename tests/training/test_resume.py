import json
from dataclasses import asdict

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras.callbacks import BackupAndRestore, LambdaCallback
from training import jobs
from training.jobs import KILLED, Job, needs_fork, slow
from training.toy import DEV, TRAIN, Toy

import kdc


@pytest.fixture(scope="module")
def unbroken():
    outcome, history = Toy().learn()
    losses = history.history["val_loss"]
    # So that the teacher, the best score and the patience all matter.
    assert 1 <= outcome["best"][0] == np.argmin(losses) == len(losses) - 4 < 5
    return outcome, history.history


def interrupted(folder, epoch, model=None, **options):
    def stop(number, _):
        if number == epoch:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        (model or Toy()).learn(BackupAndRestore(folder), LambdaCallback(on_epoch_end=stop), **options)


def test_a_plain_fit_goes_on_with_the_teacher_the_best_score_and_the_patience(unbroken, tmp_path):
    (expected, history), model = unbroken, Toy()
    (tmp_path / "notes.txt").write_text("mine")
    interrupted(tmp_path, last := len(history["loss"]) - 1, model)
    outcome, rest = model.learn(BackupAndRestore(tmp_path))
    assert (outcome, rest.epoch, rest.history["loss"]) == (expected, [last], history["loss"][last:])
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]
    assert model.learn(epochs=1)[1].epoch == [0]


@pytest.fixture(scope="module")
def state(tmp_path_factory):
    interrupted(folder := tmp_path_factory.mktemp("state"), 2)
    return (folder / "state.npz").read_bytes()


@pytest.mark.parametrize(
    ("settings", "options", "damage", "said"),
    [
        ({}, {"train": np.append(TRAIN[:-1], TRAIN[0])}, bytes, "it differs in data."),
        (
            {"dropout": 0.3},
            {"dev": DEV + 1, "epochs": 8},
            bytes,
            "it differs in dropout, epochs, dev data.",
        ),
        ({}, {}, lambda state: state[: len(state) // 2], "its state is damaged"),
    ],
)
def test_another_run_is_noticed_and_not_resumed(state, tmp_path, caplog, settings, options, damage, said):
    (tmp_path / "state.npz").write_bytes(damage(state))
    model = Toy(**settings)
    stop = LambdaCallback(on_epoch_end=lambda *_: setattr(model, "stop_training", True))
    assert model.learn(BackupAndRestore(tmp_path), stop, **options)[1].epoch == [0]
    assert int(model.optimizer.iterations) == 5
    assert said in caplog.text


@pytest.mark.parametrize(
    "then",
    [
        lambda dataset: dataset.prefetch(2),
        lambda dataset: dataset.unbatch().shuffle(29, seed=1).batch(7).filter(lambda *_: True),
    ],
    ids=["prefetched", "reshuffled, of unknown length"],
)
def test_a_pipeline_on_top_resumes_bit_for_bit(tmp_path, then):
    expected, _ = Toy().learn(then=then, epochs=4)
    interrupted(tmp_path, 2, then=then, epochs=4)
    outcome, rest = Toy().learn(BackupAndRestore(tmp_path), then=then, epochs=4)
    assert (outcome["weights"], outcome["optimizer"], rest.epoch) == (
        expected["weights"],
        expected["optimizer"],
        [2, 3],
    )


def test_a_pipeline_of_random_rows_resumes_too(tmp_path):
    def noisy(dataset):
        return dataset.map(lambda x, y: (x, y + np.float32(0.01) * tf.random.normal(tf.shape(y))))

    interrupted(tmp_path, 2, then=noisy, dev=None, epochs=3)
    assert Toy().learn(BackupAndRestore(tmp_path), then=noisy, dev=None, epochs=3)[1].epoch == [2]


def test_a_backup_in_a_bucket_is_refused_before_training(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(kdc.KdcError, match="cannot write to gs://"):
        (model := Toy()).learn(BackupAndRestore("gs://bucket/backup"))
    assert (int(model.optimizer.iterations), list(tmp_path.iterdir())) == (0, [])


@pytest.mark.parametrize("value", [np.nan, 1e30])
def test_weights_that_the_very_last_step_breaks_are_neither_kept_nor_backed_up(tmp_path, value):
    model, states = Toy(epochs=2), []

    def spoil(batch, logs):
        if int(model.optimizer.iterations) == 10:
            states.append((tmp_path / "state.npz").read_bytes())
            model.backbone.set_weights([np.full((len(TRAIN), 2), value)])

    with pytest.raises(kdc.KdcError, match="NaN or infinite"):
        model.learn(BackupAndRestore(tmp_path), LambdaCallback(on_train_batch_end=spoil), dev=None)
    assert abs(model.backbone.get_weights()[0]).max() < 10
    assert [(tmp_path / "state.npz").read_bytes()] == states


# Each run goes on from what the last one left. The number is the epochs that must be safe by then.
MOMENTS = [
    ("kdc.training.snapshot.Snapshot.on_train_batch_end", 2, 0),  # In the first epoch.
    ("os.fsync", 1, 0),  # The first state is written, and not yet in place.
    ("kdc.training.snapshot.Snapshot.on_epoch_begin", 2, 1),
    ("kdc.training.snapshot.Snapshot.resume", 1, 1),  # While restoring.
    ("zipfile.ZipFile._open_to_write", 3, 1),  # Half way through the file.
    ("kdc.training.snapshot.Snapshot.on_test_batch_end", 3, 2),  # On dev.
    ("kdc.training.resume.Resume._state", 1, 2),  # The teacher has moved on, and no file is open.
    ("os.replace", 1, 2),
    ("os.fsync", 2, 3),  # Just after the rename.
    ("kdc.training.snapshot.Snapshot.on_train_batch_end", 10, 4),  # At an epoch's last step.
    ("kdc.training.snapshot.Snapshot.finish", 1, None),  # Patience has run out.
]


@needs_fork
def test_sigkill_at_any_moment_loses_no_finished_epoch_and_changes_no_bit(unbroken, tmp_path):
    (expected, history), folder = unbroken, tmp_path / "backup"
    for *moment, safe in MOMENTS:
        job = Job(tmp_path, jobs.toy, folder, kill_at=moment).wait()
        assert job.status == KILLED, (moment, job.err)
        state = folder / "state.npz"
        finished = np.load(state)["arr_0"][0] if state.exists() else 0
        assert finished == (len(history["loss"]) if safe is None else safe), moment
    outcome, history, _ = Job(tmp_path, jobs.toy, folder).wait().result
    assert (outcome, history) == (expected, {})
    assert not folder.exists()


@needs_fork
@slow
def test_the_command_resumes_to_the_model_that_another_process_makes_unbroken(utterances, tmp_path):
    rows = utterances[0][:200]
    (tmp_path / "rows.jsonl").write_text("".join(json.dumps(asdict(row)) + "\n" for row in rows))
    words = ["train", "domains", "rows.jsonl", "-o", "r.keras", "--recipe", "paper", "--encoder", "sum"]
    words += ["--epochs", 3]
    moment = "kdc.training.snapshot.Snapshot.on_train_batch_end", 5
    assert Job(tmp_path, jobs.command, tmp_path, *words, kill_at=moment).wait().status == KILLED
    assert not (tmp_path / "r.keras").exists()

    again = Job(tmp_path, jobs.command, tmp_path, *words).wait()
    assert (again.status, again.err.count("Epoch")) == (0, 1), again.err
    assert "Resuming after epoch 2." in again.err
    assert not list(tmp_path.glob(".*"))

    train, dev = kdc.split(rows)
    model = kdc.DomainClassifier.from_examples(train, "paper", encoder="sum", epochs=3)
    model.fit(model.dataset(train, shuffle=True), validation_data=model.dataset(dev), verbose=0)
    resumed = keras.saving.load_model(tmp_path / "r.keras")
    for ours, theirs in zip(resumed.backbone.get_weights(), model.backbone.get_weights(), strict=True):
        np.testing.assert_array_equal(ours, theirs)


@slow
@needs_fork
@pytest.mark.parametrize(
    "options",
    [("domains", "--pretrained", "none"), ("dialogue",), ("links", "--unlabelled")],
    ids=lambda options: options[0],
)
def test_each_kind_resumes_bit_for_bit_on_several_threads(utterances, conversations, tmp_path, options):
    rows = utterances[0][:200] if options[0] == "domains" else conversations[1]
    (tmp_path / "rows.jsonl").write_text("".join(json.dumps(asdict(row)) + "\n" for row in rows))
    threads = {"TF_NUM_INTEROP_THREADS": "4", "TF_NUM_INTRAOP_THREADS": "4"}

    def train(output, kill_at=None):
        words = "train", *options, "rows.jsonl", "-o", output, "--epochs", 3
        return Job(tmp_path, jobs.command, tmp_path, *words, kill_at=kill_at, environment=threads).wait()

    assert (whole := train("whole.keras")).status == 0, whole.err
    assert train("broken.keras", ("kdc.training.snapshot.Snapshot.on_epoch_end", 2)).status == KILLED
    assert "Resuming after epoch 1." in train("broken.keras").err
    weights = (kdc.load(tmp_path / name).backbone.get_weights() for name in ("whole.keras", "broken.keras"))
    for ours, theirs in zip(*weights, strict=True):
        np.testing.assert_array_equal(ours, theirs)
