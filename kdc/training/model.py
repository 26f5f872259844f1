"""The base of every model: `train_step`, what `fit` adds, and saving."""

import os
import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any, ClassVar, Self

import keras
import numpy as np
import tensorflow as tf

from kdc.errors import KdcError, ModelError
from kdc.files import model_path, replacing
from kdc.layers.noise import SILENCE, Noise
from kdc.training.adam import Annealing, FusedAdam
from kdc.training.fitting import adopt, describe, feed
from kdc.training.halves import in_halves
from kdc.training.settings import Settings
from kdc.training.snapshot import Snapshot, Teacher, copy_weights
from kdc.training.step import descend, replica
from kdc.training.strategy import default_scope, from_chief, has_workers
from kdc.training.tally import Pooled, Tally

FORMAT = 1

_LENGTHS = ("steps_per_epoch", "validation_steps", "validation_freq")
_Batches = tf.data.Dataset | tf.distribute.DistributedDataset


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Make initial weights depend on `seed` alone. Keras draws their seeds from `random`."""
    state = random.getstate()
    random.seed(seed)
    try:
        yield
    finally:
        random.setstate(state)


class Model(keras.Model):
    """A tokenizer and a network, built and compiled, that a plain `fit` trains with the whole method.

    A family supplies `new_network`, `prepare`, `tallies`, `dev_score`, `graph` and `facts`.
    """

    settings: Settings
    rows: int = 0  # In the training data, where `from_examples` saw it.
    shown: ClassVar[dict[str, Callable[[tf.Tensor], tf.Tensor]]]  # How each tally's mean is reported.
    halved: ClassVar[bool] = False  # Whether the halves of a batch are worked on side by side.

    @classmethod
    def create(cls, rows: int, *arguments: Any) -> Self:
        """A new model for so many training rows, mirrored if there are several GPUs or workers."""
        with default_scope():
            model = cls(*arguments)
        model.rows = rows
        return model

    def assemble(self) -> None:
        """Build the network and compile. A family's constructor ends with this."""
        with seeded(self.settings.seed):
            self.network = self.new_network()
        self.teacher: Teacher | None = None
        self.pooled = [Pooled(name, show) for name, show in self.shown.items()]
        self.built = True
        self.compile()

    def new_network(self) -> keras.layers.Layer:
        """A built layer that holds every weight."""
        raise NotImplementedError

    def prepare(self, features: Any, label: Any, noise: Noise) -> Any:
        """Turn a dataset element into numbers, with the teacher's targets in training."""
        raise NotImplementedError

    def tallies(self, batch: Any, noise: Noise) -> dict[str, Tally]:
        """The `loss`, and the other figures of a prepared batch."""
        raise NotImplementedError

    def dev_score(self, logs: dict[str, float]) -> float:
        """What the best epoch has most of."""
        raise NotImplementedError

    def dev_margin(self) -> float:
        """How far the epoch just evaluated may fall short of the best score, and still be kept."""
        return 0.0

    def finish(self, dev: tf.data.Dataset | None) -> None:
        """Do what is left once the best weights are back."""

    def summarize(self, features: Any) -> None:
        """Write TensorBoard summaries of a batch."""

    def named_vectors(self) -> dict[str, np.ndarray]:
        """What TensorBoard's projector shows."""
        return {}

    def compile(self, optimizer: Any = None, **kwargs: Any) -> None:
        """Choose an optimizer. The loss and the metrics are the model's own."""
        if any(kwargs.get(name) for name in ("loss", "metrics", "weighted_metrics")):
            raise KdcError("A kdc model has its own loss and metrics; give `compile` only an optimizer.")
        with self.distribute_strategy.scope():
            optimizer = optimizer or FusedAdam(self.settings.learning_rate, anneal=self.settings.anneal)
            super().compile(optimizer, **kwargs | {"jit_compile": False})  # XLA has no string ops.

    @property
    def metrics(self) -> list[Pooled]:
        return list(self.pooled)

    def get_metrics_result(self) -> dict[str, float]:
        return {metric.name: float(metric.result()) for metric in self.metrics if metric.totals.numpy()[1]}

    def _get_metrics_result_or_logs(self, logs: Any) -> dict[str, float]:
        return self.get_metrics_result()

    def _maybe_symbolic_build(self, *args: Any, **kwargs: Any) -> None:
        """The model is built. Keras's own attempt fails on strings and uneven batches under a strategy."""

    def noise(self) -> Noise:
        """The random choices of this replica at this step."""
        stream = self.settings.seed * 2**16 + tf.cast(replica(), tf.int64)
        return Noise(tf.stack([stream, tf.cast(self.optimizer.iterations, tf.int64)]))

    def train_step(self, data: Any) -> dict[str, tf.Tensor]:
        noise, weights = self.noise(), self.trainable_weights

        def learn(rows: Any, noise: Noise) -> tuple[dict[str, Tally], list[Any]]:
            batch = self.prepare(*_pair(rows), noise)
            with tf.GradientTape() as tape:
                tallies = self.tallies(batch, noise)
                loss = self.optimizer.scale_loss(tallies["loss"].sum)
            return tallies, tape.gradient(loss, weights)

        if self.halved:
            tallies, gradients = in_halves(learn, data, noise, list(self.shown), weights)
        else:
            tallies, gradients = learn(data, noise)
        descend(self.optimizer, gradients, weights, tallies["loss"].items)
        return self._report(tallies)

    def test_step(self, data: Any) -> dict[str, tf.Tensor]:
        return self._report(self.tallies(self.prepare(*_pair(data), SILENCE), SILENCE))

    def _report(self, tallies: dict[str, Tally]) -> dict[str, tf.Tensor]:
        used = [metric for metric in self.metrics if metric.name in tallies]
        for metric in used:
            metric.update_state(tallies[metric.name])
        if has_workers(self.distribute_strategy):  # There, Keras averages the logs along a first axis.
            return {metric.name: metric.result()[None] for metric in used}
        return {metric.name: metric.result() for metric in used}

    def fit(
        self,
        x: Any = None,
        *,
        epochs: int | None = None,
        callbacks: list[keras.callbacks.Callback] | None = None,
        validation_data: Any = None,
        **kwargs: Any,
    ) -> keras.callbacks.History:
        """Keras's `fit` on a dataset, with the teacher, β, the best dev weights and calibration."""
        if not (isinstance(x, _Batches) and isinstance(validation_data, _Batches | None)):
            raise KdcError("`fit` takes datasets; make them with `model.dataset(rows)`.")
        with self.distribute_strategy.scope():
            self.teacher = self.teacher or Teacher(self.new_network())
            if not self.optimizer.built:
                self.optimizer.build(self.trainable_weights)

        if has_workers(strategy := self.distribute_strategy):
            for (
                weight
            ) in self.network.weights:  # Each worker primed its own, and processors round differently.
                weight.assign(from_chief(strategy, weight.numpy()))

        epochs = (self.settings.epochs or 1) if epochs is None else epochs
        snapshot = Snapshot(self.teacher, validated=validation_data is not None)
        snapshot.set_model(self)
        own: list[keras.callbacks.Callback] = [snapshot]
        if isinstance(self.optimizer, FusedAdam):
            own.append(Annealing(guess=self.rows // self.settings.batch_size))
        theirs, resume = adopt(callbacks or [], self, x if validation_data is None else validation_data)

        if resume:
            lengths = {name: kwargs.get(name) for name in _LENGTHS} | {"epochs": epochs}
            if done := resume.restore(self, snapshot, describe(self, x, validation_data) | lengths):
                kwargs["initial_epoch"] = epochs if snapshot.stopped else done
        dev = validation_data if isinstance(validation_data, tf.data.Dataset) else None
        dev = None if dev is None else dev.take(kwargs.get("validation_steps") or -1)
        kwargs = feed(self, {"x": x, "validation_data": validation_data, **kwargs})
        history = super().fit(epochs=epochs, callbacks=own + theirs, **kwargs)
        self.finish(dev)
        if resume and not resume.keep:
            resume.discard()
        return history

    def save(self, filepath: str | os.PathLike[str], overwrite: bool = True, **kwargs: Any) -> None:
        """Write a `.keras` file, whole or not at all. It leaves out the optimizer's state."""
        if model_path(filepath).exists() and not overwrite:
            raise FileExistsError(f"{filepath} exists")
        with replacing(filepath) as draft:
            keras.saving.save_model(self.copy(), draft, **kwargs)

    def copy(self) -> Self:
        """The same model, without training state."""
        twin = self.from_config(self.get_config())
        copy_weights(self.network, twin.network)
        return twin

    def get_compile_config(self) -> Any:
        return super().get_compile_config() if self.optimizer.built else None

    def get_config(self) -> dict[str, Any]:
        return {"format": FORMAT, "settings": asdict(self.settings)}

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> Self:
        check_format(config)
        return cls(**{name: value for name, value in config.items() if name != "format"})


def check_format(config: dict[str, Any]) -> None:
    if (found := config.get("format")) != FORMAT:
        raise ModelError(f"the model has format {found}, and this kdc reads format {FORMAT}; upgrade kdc")


def _pair(data: Any) -> tuple[Any, Any]:
    if not (isinstance(data, tuple) and len(data) == 2):
        raise KdcError("A dataset element must be (features, label); sample and class weights are not taken.")
    return data
