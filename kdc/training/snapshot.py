"""The best weights so far, which are also the teacher."""

import math
from typing import Any

import keras
import tensorflow as tf

from kdc.errors import KdcError

BETA_DECAY = 0.95


class Teacher:
    """A frozen copy of a network. It is no layer, so it stays out of the model's weights and files."""

    def __init__(self, network: keras.layers.Layer) -> None:
        self.network = network
        self.score = -math.inf  # On dev. Higher is better.
        self.epoch: int | None = None
        # β weighs distillation. It is a variable because a Python float would be frozen in the graph.
        self.beta = keras.Variable(0.0, dtype="float32", trainable=False, aggregation="only_first_replica")


def copy_weights(source: keras.layers.Layer, target: keras.layers.Layer) -> None:
    for old, new in zip(source.weights, target.weights, strict=True):
        new.assign(old)


class Snapshot(keras.callbacks.Callback):
    """Sets β, copies the network to the teacher when dev improves, and ends on the best weights.

    Without a dev set the teacher is the previous epoch.
    """

    def __init__(self, teacher: Teacher, validated: bool) -> None:
        super().__init__()
        self.teacher = teacher
        self.validated = validated
        self.began = False
        self.waited = 0
        self.stopped = False  # Whether the run that is resumed had stopped early.

    def progress(self) -> list[float]:
        """What `resume` takes."""
        best = -1 if self.teacher.epoch is None else self.teacher.epoch
        return [self.teacher.score, best, self.waited, getattr(self.model, "stop_training", False)]

    def resume(self, score: float, best: float, waited: float, stopped: float) -> None:
        self.teacher.score, self.teacher.epoch = float(score), None if best < 0 else int(best)
        self.began, self.waited, self.stopped = True, int(waited), bool(stopped)

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        # Not in `on_train_begin`, after which a callback may load weights. `initial_epoch` keeps a teacher.
        if not self.began and (epoch == 0 or self.teacher.epoch is None):
            copy_weights(self.model.network, self.teacher.network)
            self.teacher.score, self.teacher.epoch = -math.inf, None
        self.began = True
        self.teacher.beta.assign(1 - BETA_DECAY**epoch)

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        self._require_finite(logs["loss"])

    def _require_finite(self, value: float) -> None:
        if not math.isfinite(value):
            copy_weights(self.teacher.network, self.model.network)
            raise KdcError("The loss is no longer a number, so training stopped. Lower the learning rate.")

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        # No training loss has seen the last step. The norm also overflows on weights too large to use.
        norm = tf.linalg.global_norm([tf.convert_to_tensor(each) for each in self.model.trainable_weights])
        self._require_finite(float(norm) + logs.get("val_loss", 0.0))
        if self.validated and not any(name.startswith("val_") for name in logs):
            return  # `validation_freq` passed over this epoch.
        score = self.model.dev_score(logs) if self.validated else epoch
        if score > self.teacher.score - (self.model.dev_margin() if self.validated else 0):
            copy_weights(self.model.network, self.teacher.network)
            self.teacher.score, self.teacher.epoch, self.waited = max(score, self.teacher.score), epoch, 0
        else:
            self.waited += 1
            if self.waited == self.model.settings.patience:
                self.model.stop_training = True

    def on_train_end(self, logs: Any = None) -> None:
        if self.began and self.teacher.epoch is not None:
            copy_weights(self.teacher.network, self.model.network)
