"""A model family that traces in a moment, and uses all that `fit` keeps: seeds, teacher, β and patience."""

import keras
import numpy as np
import tensorflow as tf

from kdc.ops.random import dropout
from kdc.training.datasets import make_dataset
from kdc.training.metrics import Accuracy, Loss, Total
from kdc.training.model import Task
from kdc.training.settings import Settings

TRAIN = np.random.default_rng(0).normal(size=29).astype("float32")
DEV = TRAIN[:8] + np.float32(0.2)
# A rate so high that dev gets worse in some epochs.
SETTINGS = {"batch_size": 7, "epochs": 9, "learning_rate": 0.6, "anneal": False, "patience": 3}


class Numbers:
    """Stands for a preprocessor, and notes the rows of each training batch."""

    def __init__(self):
        self.seen = []

    def __call__(self, x, y=None, sample_weight=None, training=False, seed=None):
        if training:
            tf.numpy_function(lambda rows: self.seen.append(rows.tolist()), [x], [])
        return keras.utils.pack_x_y_sample_weight({"token_ids": x}, y, sample_weight)


class Toy(Task):
    """Learns a number for each row."""

    reported = {"loss": Loss, "near": Accuracy}  # noqa: RUF012
    monitor = "loss"

    def __init__(self, **changes):
        super().__init__(Settings(**SETTINGS | changes), Numbers())

    def dataset(self, targets, shuffle=False):
        signature = tf.TensorSpec([None], tf.int32), tf.TensorSpec([None])
        order = (lambda random: random.permutation(len(targets))) if shuffle else None
        element = lambda numbers: (np.array(numbers, "int32"), targets[numbers])  # noqa: E731
        return make_dataset(element, signature, len(targets), self.settings.batch_size, order, 0)

    def new_backbone(self):
        backbone = keras.layers.Embedding(len(TRAIN), 2)
        backbone.build(None)
        return backbone

    def compute_losses(self, x, y, sample_weight=None, training=False, seed=None):
        if training:
            y += self.teacher.beta * tf.reduce_sum(self.teacher.backbone(x["token_ids"]), 1)
        error = tf.reduce_sum(dropout(self.backbone(x["token_ids"]), self.settings.dropout, seed), 1) - y
        every = tf.ones_like(y)
        return {"loss": Total.of(error**2, every, sample_weight), "near": Total.of(abs(error) < 0.5, every)}

    def get_config(self):
        return {}

    def learn(self, *callbacks, train=TRAIN, dev=DEV, then=lambda dataset: dataset, **options):
        """Fit, and return all that came of it."""
        validation = None if dev is None else then(self.dataset(dev))
        history = self.fit(
            then(self.dataset(train, True)),
            validation_data=validation,
            callbacks=callbacks,
            verbose=0,
            **options,
        )
        return {
            "weights": self.backbone.get_weights()[0].tolist(),
            "optimizer": [variable.numpy().tolist() for variable in self.optimizer.variables],
            "best": (self.teacher.epoch, self.teacher.score),
        }, history
