"""Two logical devices against one."""

from functools import cache

import keras
import numpy as np
import pytest
import tensorflow as tf
from training.jobs import slow
from training.toy import Toy

import kdc
from kdc.training import strategy

STILL = {"dropout": 0.0, "batch_size": 7, "epochs": 2}
STILL_ROUTER = STILL | {
    "random_enablement": 0.0,
    "word_dropout": 0.0,
    "negative_share": 0.0,
    "adversarial": 0.0,
}


@cache
def mirrored():
    """One for all tests: the collective ops of two strategies in a process collide."""
    return tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])


def assert_alike(make, train, dev, optimizer=None):
    outcomes = []
    for devices in (tf.distribute.get_strategy(), mirrored()):
        with devices.scope():
            model = make(train)
            if optimizer:
                model.compile(optimizer())
        start = [weight.numpy() for weight in model.trainable_weights]
        history = model.fit(model.dataset(train), validation_data=model.dataset(dev), verbose=0).history
        outcomes.append((history, model.backbone.get_weights()))
    (one, one_weights), (two, two_weights) = outcomes
    assert one.keys() == two.keys()
    for name in one:
        np.testing.assert_allclose(two[name], one[name], rtol=1e-3, atol=1e-5, err_msg=name)
    assert (
        max(abs(new.numpy() - old).max() for new, old in zip(model.trainable_weights, start, strict=True))
        > 1e-3
    )
    for ours, theirs in zip(two_weights, one_weights, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=2e-4)
    return model


def clipping_sgd():
    return keras.optimizers.SGD(0.5, global_clipnorm=0.1)


# Batches of seven split unevenly, and the last one, of a single row, leaves a replica empty.
@pytest.mark.parametrize(
    ("recipe", "optimizer"), [pytest.param("paper", clipping_sgd, marks=slow), ("best", None)]
)
def test_a_router(utterances, new_router, recipe, optimizer):
    train, dev = utterances[0][:22], utterances[1][:8]
    model = assert_alike(
        lambda rows: new_router(rows, recipe, **STILL_ROUTER, learning_rate=0.002), train, dev, optimizer
    )
    assert model.predict(model.dataset(dev), verbose=0).shape == (8, len(model.domains))
    assert model.route("call a cab").ranked


@slow
def test_a_dialogue_model(conversations, new_dialogue_model):
    assert_alike(
        lambda rows: new_dialogue_model(rows, **STILL),
        conversations[0][:8],
        conversations[1][:3],
        lambda: keras.optimizers.SGD(0.1),
    )


def test_replicas_and_steps_draw_differently_and_gradients_are_summed_once(monkeypatch):
    seeds, sums, real = [], [], tf.distribute.ReplicaContext.all_reduce

    class Noting(Toy):
        def compute_losses(self, *args, seed, **options):
            tf.numpy_function(lambda drawn: seeds.append(tuple(drawn)), [seed], [])
            return super().compute_losses(*args, seed=seed, **options)

    monkeypatch.setattr(
        tf.distribute.ReplicaContext, "all_reduce", lambda *args: sums.append(1) or real(*args)
    )
    with mirrored().scope():
        model = Noting(epochs=1)
        model.compile(keras.optimizers.SGD())
    model.learn(dev=None)
    assert len(set(seeds)) == len(seeds) == 2 * 5
    assert len(sums) == 2  # The step is traced once for each replica.


@pytest.mark.parametrize(
    ("kind", "data"),
    [("DomainClassifier", "utterances"), ("DialogueModel", "conversations"), ("ReplyLinker", "chats")],
)
def test_default_settings_on_two_devices(request, kind, data, tiny_encoder):
    options = {"pretrained": tiny_encoder} if data == "utterances" else {}
    train = request.getfixturevalue(data)[0][: 17 if data == "utterances" else 3]
    with mirrored().scope():
        model = getattr(kdc, kind).from_examples(train, **options)
    losses = model.fit(train, epochs=5, verbose=0).history["loss"]
    assert losses[-1] < losses[0]
    assert "int32" not in {variable.dtype for variable in (*model.variables, *model.optimizer.variables)}


@pytest.mark.parametrize(("batch_size", "replicas"), [(1, 1), (7, 1), (8, 2)])
def test_gpus_are_mirrored_only_where_a_batch_fills_them(monkeypatch, batch_size, replicas):
    two = mirrored()
    monkeypatch.setattr(tf.config, "list_logical_devices", lambda _: ["GPU:0", "GPU:1"])
    monkeypatch.setattr(strategy, "_mirrored", lambda: two)
    with strategy.default_scope(batch_size):
        assert tf.distribute.get_strategy().num_replicas_in_sync == replicas
