"""Two logical devices against one."""

from functools import cache

import keras
import numpy as np
import pytest
import tensorflow as tf

from kdc.layers.noise import Noise

STILL = {"dropout": 0.0, "batch_size": 7, "epochs": 2}
STILL_ROUTER = STILL | {"random_enablement": 0.0, "word_dropout": 0.0, "nonsense": 0.0, "adversarial": 0.0}


@cache
def mirrored():
    """One for all tests: the collective ops of two strategies in a process collide."""
    return tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])


def assert_alike(make, train, dev, optimizer=None):
    outcomes = []
    for strategy in (tf.distribute.get_strategy(), mirrored()):
        with strategy.scope():
            model = make(train)
            if optimizer:
                model.compile(optimizer())
        start = [weight.numpy() for weight in model.trainable_weights]
        history = model.fit(model.dataset(train), validation_data=model.dataset(dev), verbose=0).history
        outcomes.append((history, model.network.get_weights()))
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
@pytest.mark.parametrize(("recipe", "optimizer"), [("paper", None), ("paper", clipping_sgd), ("best", None)])
def test_a_router(utterances, new_router, recipe, optimizer):
    train, dev = utterances[0][:22], utterances[1][:8]
    model = assert_alike(
        lambda rows: new_router(rows, recipe, **STILL_ROUTER, learning_rate=0.002), train, dev, optimizer
    )
    assert model.predict(model.dataset(dev), verbose=0).shape == (8, len(model.domains))
    assert model.route("call a cab").ranked


def test_a_dialogue_model(conversations, new_speaker):
    assert_alike(
        lambda rows: new_speaker(rows, **STILL),
        conversations[0][:8],
        conversations[1][:3],
        lambda: keras.optimizers.SGD(0.1),
    )


def test_replicas_and_steps_draw_different_noise(utterances, new_router):
    strategy = mirrored()
    with strategy.scope():
        model = new_router(utterances[0][:20])

    def draws():
        return [
            part.numpy().tolist()
            for part in strategy.experimental_local_results(strategy.run(lambda: model.noise().uniform([3])))
        ]

    first = draws()
    assert first == draws()
    model.optimizer.iterations.assign(1)
    assert len({tuple(each) for each in first + draws()}) == 4
    assert not Noise()
