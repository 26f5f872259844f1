"""Keras's callbacks and optimizer options, on the toy."""

import keras
import numpy as np
import pytest
from keras.callbacks import EarlyStopping, LambdaCallback, LearningRateScheduler, ReduceLROnPlateau
from training.toy import DEV, TRAIN, Toy

from kdc.training.optimizer import LazyAdam


def rates(model, *callbacks, epochs=2):
    """The optimizer's rate at each step."""
    seen = []
    note = LambdaCallback(
        on_train_batch_end=lambda *_, **__: seen.append(float(model.optimizer.learning_rate))
    )
    model.learn(*callbacks, note, epochs=epochs)
    return seen


def test_the_optimizer_shows_the_annealed_rate_and_a_second_fit_takes_a_tenth():
    model, expected = (
        Toy(anneal=True, learning_rate=0.5),
        [0.5 * (10 - step) / 11 / 0.95 for step in range(10)],
    )
    assert rates(model) == pytest.approx(expected)
    assert float(model.optimizer.learning_rate) == 0.5
    assert rates(model) == pytest.approx([rate / 10 for rate in expected])


def test_a_callback_that_sets_the_rate_is_obeyed_exactly():
    assert rates(Toy(anneal=True), LearningRateScheduler(lambda epoch, _: 0.5**epoch)) == [1] * 5 + [0.5] * 5
    plateau = ReduceLROnPlateau("val_near", factor=0.5, patience=0, min_delta=np.inf)
    assert rates(Toy(anneal=True, learning_rate=0.5), plateau, epochs=3) == [0.5] * 10 + [0.25] * 5
    model = Toy(anneal=True)
    own = LambdaCallback(on_epoch_end=lambda *_: model.optimizer.learning_rate.assign(0.125))
    assert rates(model, own)[5:] == [0.125] * 5


def test_early_stopping_knows_which_way_a_metric_improves():
    _, history = Toy(patience=None).learn(stopping := EarlyStopping("val_near", patience=2))
    assert stopping.best == max(history.history["val_near"]) > min(history.history["val_near"])


def test_use_ema_scores_and_keeps_the_averaged_weights():
    model, steps = Toy(epochs=2), []
    model.compile(keras.optimizers.SGD(0.5, use_ema=True, ema_momentum=0.5))
    note = LambdaCallback(on_train_batch_end=lambda *_, **__: steps.append(model.backbone.get_weights()[0]))
    outcome, history = model.learn(note)
    average = steps[0]
    for weights in steps[1:]:
        average = (average + weights) / 2
    np.testing.assert_allclose(outcome["weights"], average, atol=1e-6)
    assert history.history["val_loss"][-1] == pytest.approx(
        np.mean((average[:8].sum(1) - DEV) ** 2), rel=1e-4
    )


@pytest.mark.parametrize(
    "scaled",
    [
        lambda: keras.optimizers.LossScaleOptimizer(keras.optimizers.SGD(0.1)),
        lambda: keras.optimizers.SGD(0.1, loss_scale_factor=64.0),
    ],
)
def test_loss_scaling_changes_neither_the_update_nor_its_clipping(scaled):
    outcomes = []
    for optimizer in (keras.optimizers.SGD(0.1), scaled()):
        (model := Toy(epochs=1)).compile(optimizer)
        outcomes.append(model.learn(train=TRAIN * np.float32(8))[0]["weights"])  # Some steps are clipped.
    np.testing.assert_allclose(*outcomes, atol=1e-5)


def test_a_regularizer_is_added_to_the_mean_loss():
    model = Toy()
    plain = model.evaluate(model.dataset(DEV), return_dict=True, verbose=0)["loss"]
    model.backbone.embeddings.regularizer = keras.regularizers.L2(3.0)
    model.compile(LazyAdam())
    penalty = 3 * np.square(model.backbone.get_weights()[0]).sum()
    assert model.evaluate(model.dataset(DEV), return_dict=True, verbose=0)["loss"] == pytest.approx(
        plain + penalty
    )


def test_further_training_that_only_harms_leaves_the_weights_as_they_were(caplog):
    model = Toy(epochs=3)
    before, _ = model.learn()
    keeping = EarlyStopping("val_loss", patience=9, restore_best_weights=True)
    after, history = model.learn(keeping, train=TRAIN + np.float32(50))
    assert min(history.history["val_loss"]) > -before["best"][1]
    assert after["weights"] == before["weights"]
    assert "its weights are unchanged" in caplog.text
