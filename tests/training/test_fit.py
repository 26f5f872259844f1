import keras
import numpy as np
import pytest
import tensorflow as tf

import kdc
from kdc.training.optimizer import LazyAdam, apply_gradients
from kdc.training.snapshot import Snapshot


def word_vectors(backbone):
    return backbone.encoder.word_vectors.numpy().tolist()


class Script(keras.callbacks.Callback):
    """Records the student and the teacher at the end of each epoch."""

    def __init__(self):
        super().__init__()
        self.students, self.teachers = [], []

    def on_epoch_end(self, epoch, logs=None):
        self.students.append(word_vectors(self.model.backbone))
        self.teachers.append(word_vectors(self.model.teacher.backbone))


def test_the_teacher_changes_only_when_dev_improves_and_the_best_weights_stay(
    utterances, new_router, fit, monkeypatch
):
    train, dev = utterances[0][:100], utterances[1][:20]
    model, script, scores = new_router(train, "paper"), Script(), iter([50, 40, 60, 60, 55])
    weights = len(model.weights)
    monkeypatch.setattr(Snapshot, "_score", lambda *_: next(scores))
    fit(model, train, dev, epochs=5, callbacks=[script])
    assert [script.students.index(teacher) for teacher in script.teachers] == [0, 0, 2, 2, 2]
    assert word_vectors(model.backbone) == script.students[2]
    assert model.history.history["beta"] == pytest.approx([0, 0.05, 0.0975, 0.142625, 0.18549375], abs=1e-6)
    assert len(model.weights) == weights


def test_a_users_own_pipeline_and_optimizer_without_dev(utterances, new_router, caplog):
    train = utterances[0][:100]
    model, script = new_router(train, "paper"), Script()
    model.compile(keras.optimizers.Adam(0.01))
    features = {"text": [row.text for row in train], "enabled": ["\n".join(row.enabled) for row in train]}
    dataset = tf.data.Dataset.from_tensor_slices((features, [row.label for row in train])).batch(32)
    losses = model.fit(dataset, epochs=3, callbacks=[script], verbose=0).history["main_loss"]
    assert losses[2] < losses[0]
    assert script.teachers == script.students
    assert "`model.calibrate(dev)` is still to do" in caplog.text


def test_one_seed_gives_one_model_and_tensorboard_shows_the_method(
    utterances, new_router, fit, logged, tmp_path
):
    train, dev = utterances[0][:200], utterances[1]
    board = [keras.callbacks.TensorBoard(tmp_path)]
    first, again = (
        fit(new_router(train, "paper", epochs=2), train, dev, callbacks=each) for each in (board, [])
    )
    for ours, theirs in zip(first.get_weights(), again.get_weights(), strict=True):
        np.testing.assert_array_equal(ours, theirs)
    assert not np.array_equal(
        *(word_vectors(new_router(train, "paper", seed=seed).backbone) for seed in (0, 1))
    )
    scalars = ["main_loss", "attention_loss", "distillation_loss", "beta", "top1", "top3", "mrr"]
    assert {
        *(f"epoch_{name}" for name in scalars),
        "attention/enablement",
        "_hparams_/session_start_info",
    } <= logged(tmp_path)
    assert (tmp_path / "names.tsv").read_text().split() == first.domains
    assert np.loadtxt(tmp_path / "vectors.tsv").shape == (len(first.domains), 32)
    assert "names.tsv" in (tmp_path / "projector_config.pbtxt").read_text()


def test_a_nan_loss_stops_training_on_sound_weights(utterances, new_router, fit):
    model = new_router(utterances[0], "paper", learning_rate=1e30)
    with pytest.raises(kdc.KdcError, match="NaN or infinite"):
        fit(model, utterances[0], epochs=1)
    assert all(np.isfinite(weight).all() for weight in model.get_weights())


def test_lazy_adam_equals_kerass_and_moves_only_the_rows_in_use():
    random, results = np.random.default_rng(0), []
    gradients = random.normal(size=(3, 2, 4)).astype("float32")
    for optimizer, sparse in (
        (keras.optimizers.Adam(0.1), False),
        (LazyAdam(0.1), False),
        (LazyAdam(0.1), True),
    ):
        table = keras.Variable(np.ones((3, 4), "float32"))
        for gradient in gradients:
            halves = tf.IndexedSlices(
                tf.tile(gradient / 2, [2, 1]), tf.constant([0, 2, 0, 2]), tf.constant([3, 4])
            )
            optimizer.apply([halves if sparse else tf.convert_to_tensor(halves)], [table])
        results.append(table.numpy())
    np.testing.assert_allclose(results[1:], [results[0]] * 2, atol=1e-5)
    assert (results[2][1] == 1).all()


@pytest.mark.parametrize(("count", "moved"), [(100.0, [0.3, 0.4]), (2.0, [3, 4])])
def test_the_mean_gradient_is_clipped_at_five(count, moved):
    weight = keras.Variable(np.zeros((2, 1), "float32"))
    gradient = tf.IndexedSlices(
        tf.constant([[10.0], [40.0], [20.0]]), tf.constant([0, 1, 0]), tf.constant([2, 1])
    )
    apply_gradients(keras.optimizers.SGD(1.0), [gradient], [weight], tf.constant(count))
    np.testing.assert_allclose(-weight.numpy()[:, 0], moved, rtol=1e-5)
