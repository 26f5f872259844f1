"""A model family that traces in a moment, and uses all that `fit` keeps: noise, teacher, β and patience."""

import keras
import numpy as np
import tensorflow as tf

from kdc.training.batches import make_dataset
from kdc.training.model import Model
from kdc.training.settings import Settings
from kdc.training.tally import Tally

TRAIN = np.random.default_rng(0).normal(size=29).astype("float32")
DEV = TRAIN[:8] + np.float32(0.2)
# A rate so high that dev gets worse in some epochs.
SETTINGS = {"batch_size": 7, "epochs": 9, "learning_rate": 0.6, "anneal": False, "patience": 3}


class Toy(Model):
    """Learns a number for each row."""

    shown = {"loss": tf.identity}  # noqa: RUF012

    def __init__(self, settings=None, **changes):
        super().__init__()
        self.settings = Settings(**settings or SETTINGS | changes)
        self.assemble()

    def dataset(self, targets, shuffle=False):
        def element(numbers):
            if shuffle:
                self.note(numbers)
            return np.array(numbers, "int32"), targets[numbers]

        signature = tf.TensorSpec([None], tf.int32), tf.TensorSpec([None])
        order = (lambda random: random.permutation(len(targets))) if shuffle else None
        return make_dataset(element, signature, len(targets), self.settings.batch_size, order, 0)

    def note(self, numbers):
        """Called with the rows of each training batch that is built."""

    def new_network(self):
        network = keras.layers.Embedding(len(TRAIN), 2)
        network.build(None)
        return network

    def prepare(self, features, label, noise):
        if noise:
            label += self.teacher.beta * tf.reduce_sum(self.teacher.network(features), 1)
        return features, label

    def tallies(self, batch, noise):
        guess = tf.reduce_sum(noise.dropout(self.network(batch[0]), self.settings.dropout), 1)
        return {"loss": Tally.of(tf.square(guess - batch[1]))}

    def dev_score(self, logs):
        return -logs["val_loss"]

    def learn(self, *callbacks, train=TRAIN, dev=DEV, **options):
        """Fit, and return all that came of it."""
        validation = None if dev is None else self.dataset(dev)
        history = self.fit(
            self.dataset(train, True), validation_data=validation, callbacks=callbacks, verbose=0, **options
        )
        return {
            "weights": self.network.get_weights()[0].tolist(),
            "optimizer": [variable.numpy().tolist() for variable in self.optimizer.variables],
            "best": (self.teacher.epoch, self.teacher.score),
        }, history
