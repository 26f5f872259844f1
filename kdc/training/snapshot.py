"""The best weights so far, which are also the teacher."""

import logging
import math
from typing import Any

import keras
import tensorflow as tf

from kdc.errors import KdcError

log = logging.getLogger(__name__)

BETA_DECAY = 0.95


class Teacher:
    """A frozen copy of a backbone. It is no layer, so it stays out of the model's weights and files."""

    def __init__(self, backbone: keras.layers.Layer) -> None:
        self.backbone = backbone
        backbone.trainable = False
        self.score = -math.inf  # On dev. Higher is better.
        self.epoch: int | None = None
        # β weighs distillation. It is a variable because a Python float would be frozen in the graph.
        self.beta = keras.Variable(0.0, dtype="float32", trainable=False, aggregation="only_first_replica")

    def logits(self, inputs: Any, output: str, like: tf.Tensor) -> tf.Tensor:
        """One of the backbone's outputs, or zeros where it would count for nothing."""
        needed = (tf.convert_to_tensor(self.beta) > 0) & (tf.size(like) > 0)
        logits = tf.cond(needed, lambda: self.backbone(inputs)[output], lambda: tf.zeros_like(like))
        return tf.stop_gradient(logits)


def copy_weights(source: keras.layers.Layer, target: keras.layers.Layer) -> None:
    for old, new in zip(source.weights, target.weights, strict=True):
        new.assign(old)


class Snapshot(keras.callbacks.Callback):
    """Sets β, copies the backbone to the teacher when dev improves, and ends on the best weights.

    Without a dev set the teacher is the previous epoch.
    """

    def __init__(self, model: Any, validated: bool) -> None:
        super().__init__()
        self.set_model(model)
        self.teacher, self.validated = model.teacher, validated
        self.floor = -math.inf  # No epoch with a lower score is kept.
        self.began = False
        self.waited = 0
        self.stopped = False  # Whether the run that is resumed had stopped early.

    def require_at_least(self, metrics: dict[str, float]) -> None:
        """Keep the weights that training starts from, unless an epoch does as well on dev as they did."""
        self.floor = self._score(metrics, "")

    def progress(self) -> list[float]:
        """What `resume` takes."""
        best = -1 if self.teacher.epoch is None else self.teacher.epoch
        return [self.teacher.score, self.floor, best, self.waited, self.model.stop_training]

    def resume(self, score: float, floor: float, best: float, waited: float, stopped: float) -> None:
        self.teacher.score, self.teacher.epoch = float(score), None if best < 0 else int(best)
        self.floor, self.began, self.waited, self.stopped = float(floor), True, int(waited), bool(stopped)

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        # Not in `on_train_begin`, after which a callback may load weights. `initial_epoch` keeps a teacher.
        if not self.began and (epoch == 0 or self.teacher.epoch is None):
            copy_weights(self.model.backbone, self.teacher.backbone)
            self.teacher.score, self.teacher.epoch = self.floor, None
        self.began = True
        self.teacher.beta.assign(1 - BETA_DECAY**epoch)

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        self._require_finite(logs["loss"])

    def _require_finite(self, value: float) -> None:
        if not math.isfinite(value):
            copy_weights(self.teacher.backbone, self.model.backbone)
            raise KdcError("The loss is NaN or infinite, so training stopped. Lower the learning rate.")

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        # No training loss has seen the last step. The norm also overflows on weights too large to use.
        norm = tf.linalg.global_norm([tf.convert_to_tensor(each) for each in self.model.trainable_weights])
        self._require_finite(float(norm) + logs.get("val_loss", 0.0))
        if self.validated and not any(name.startswith("val_") for name in logs):
            return  # `validation_freq` passed over this epoch.
        score, margin = (self._score(logs, "val_"), self.model.dev_margin()) if self.validated else (epoch, 0)
        if score > self.teacher.score - margin and score >= self.floor:
            copy_weights(self.model.backbone, self.teacher.backbone)
            self.teacher.score, self.teacher.epoch, self.waited = max(score, self.teacher.score), epoch, 0
        else:
            self.waited += 1
            if self.waited == self.model.settings.patience:
                self.model.stop_training = True

    def _score(self, logs: dict[str, float], prefix: str) -> float:
        value = logs.get(prefix + self.model.monitor, 0.0)
        return value if self.model.trackers[self.model.monitor]._direction == "up" else -value

    def on_train_end(self, logs: Any = None) -> None:
        if self.began and self.teacher.epoch is not None:
            copy_weights(self.teacher.backbone, self.model.backbone)

    def finish(self) -> None:
        """Go back to the starting weights if no epoch matched them, whatever a callback has restored."""
        if self.began and self.teacher.epoch is None and self.floor > -math.inf:
            copy_weights(self.teacher.backbone, self.model.backbone)
            log.warning("No epoch did as well on dev as the model did before, so its weights are unchanged.")
