"""Compiling a model, its steps, and its metrics."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, ClassVar

import keras
import tensorflow as tf

from kdc.errors import KdcError
from kdc.ops.padded_lstm import jit_compiled
from kdc.training import inputs
from kdc.training.blocks import Preprocessor
from kdc.training.compiled import Compiled
from kdc.training.metrics import Loss, Total
from kdc.training.micro_batches import Differentiated, in_micro_batches
from kdc.training.optimizer import LazyAdam, SlowWeights, apply_gradients
from kdc.training.settings import Settings
from kdc.training.strategy import has_workers


class Trainer(keras.Model):
    """Subclasses write `compute_losses`. Regularization losses are added."""

    settings: Settings
    preprocessor: Preprocessor
    reported: ClassVar[dict[str, type[Loss]]]  # What `compute_losses` may return.
    micro_batched = False

    def __init__(self) -> None:
        super().__init__()
        self.trackers = {name: kind(name=name) for name, kind in self.reported.items()}

    def compute_losses(
        self, x: Any, y: Any, sample_weight: Any = None, training: bool = False, seed: Any = None
    ) -> dict[str, Total]:
        """The `loss` of a preprocessed batch, its terms and its metrics."""
        raise NotImplementedError

    def micro_batch(self, data: Any, half: tf.Tensor) -> Any:
        """The even or the odd rows of a preprocessed batch."""
        return tf.nest.map_structure(lambda part: part[half::2], data)

    def slow_weights(self) -> SlowWeights | None:
        return None

    def compile(
        self,
        optimizer: Any = None,
        loss: Any = None,
        loss_weights: Any = None,
        metrics: Any = None,
        weighted_metrics: Any = None,
        jit_compile: Any = False,
        **kwargs: Any,
    ) -> None:
        """Keras's `compile`. A `loss` replaces the main loss, and `jit_compile` applies to the LSTMs.

        An `optimizer` replaces the default, and with it the schedule. The attention's losses and kdc's own
        stay beside a `loss`, and `metrics` are reported beside the model's own. Both get class numbers and
        probabilities, or logits if they have `from_logits=True`, and Keras's own that are not sparse get
        one-hot classes. A router's class is a row's domain, a dialogue model's a scored word piece, and a
        linker's how far back a known parent lies.
        """
        if loss_weights is not None:
            raise KdcError("The weights of the loss's terms are settings; give them to `from_examples`.")
        with self.distribute_strategy.scope():
            self.has_default_optimizer = optimizer is None
            super().compile(
                optimizer or LazyAdam(float(self.settings.learning_rate)), jit_compile=False, **kwargs
            )
            self.compiled_objectives = Compiled(loss, metrics, weighted_metrics)
        self._jit_compile = jit_compile is True

    def train_step(self, data: Any) -> dict[str, tf.Tensor]:
        replica, weights = (
            tf.distribute.get_replica_context().replica_id_in_sync_group,
            self.trainable_weights,
        )
        stream = self.settings.seed * 2**16 + tf.cast(replica, tf.int64)
        seed = tf.stack([stream, tf.cast(self.optimizer.iterations, tf.int64)])

        def differentiate(data: Any, seed: tf.Tensor) -> Differentiated:
            with tf.GradientTape(watch_accessed_variables=False) as tape:
                tape.watch([weight.value for weight in weights])
                totals = self._totals(data, training=True, seed=seed)
                loss = self.optimizer.scale_loss(totals["loss"].sum)
            return totals, tape.gradient(loss, weights)

        data = inputs.preprocessed(self.preprocessor, data, training=True)
        if self.micro_batched and not (self.compiled_objectives or tf.config.get_visible_devices("GPU")):
            totals, gradients = in_micro_batches(
                differentiate, partial(self.micro_batch, data), seed, list(self.trackers), weights
            )
        else:
            totals, gradients = differentiate(data, seed)
        apply_gradients(self.optimizer, gradients, weights, totals["loss"].items, self.slow_weights())
        return self._report(totals)

    def test_step(self, data: Any) -> dict[str, tf.Tensor]:
        return self._report(self._totals(inputs.preprocessed(self.preprocessor, data)))

    def _totals(self, data: Any, **options: Any) -> dict[str, Total]:
        if not (isinstance(data, tuple) and len(data) > 1):
            raise KdcError("A dataset element must be (features, label), or (features, label, weight).")
        with jit_compiled(self.jit_compile):
            totals = self.compute_losses(*data, **options)
        loss, items = totals["loss"]
        return totals | {
            "loss": Total(loss + items * sum(tf.cast(each, tf.float32) for each in self.losses), items)
        }

    def _report(self, totals: dict[str, Total]) -> dict[str, tf.Tensor]:
        for name, total in totals.items():
            self.trackers[name].add(total)
        logs = self._results(totals)
        # Across workers, Keras averages the logs along a first axis.
        return (
            {name: value[None] for name, value in logs.items()}
            if has_workers(self.distribute_strategy)
            else logs
        )

    def _results(self, names: Iterable[str]) -> dict[str, Any]:
        own = {name: self.trackers[name].result() for name in names}
        return own | {
            each.name: each.result() for each in self.compiled_objectives.metrics if each.name not in own
        }

    @property
    def metrics(self) -> list[keras.Metric]:
        return [*self.trackers.values(), *self.compiled_objectives.metrics]

    def get_metrics_result(self) -> dict[str, Any]:
        """A metric with no items to be measured on is left out."""
        results = self._results(name for name, tracker in self.trackers.items() if tracker.count.numpy())
        return {name: value.numpy().tolist() for name, value in results.items()}

    def _get_metrics_result_or_logs(self, logs: Any) -> dict[str, Any]:
        return self.get_metrics_result()

    def _make_function(self, step: Any) -> Any:
        with self._without_jit():
            return super()._make_function(step)

    def make_predict_function(self, force: bool = False) -> None:
        with self._without_jit():
            super().make_predict_function(force)

    @contextmanager
    def _without_jit(self) -> Iterator[None]:
        """Keras would compile the whole step, whose shapes depend on the batch's values."""
        wanted, self._jit_compile = self._jit_compile, False
        try:
            yield
        finally:
            self._jit_compile = wanted

    def _maybe_symbolic_build(self, *args: Any, **kwargs: Any) -> None:
        """The model is built. Keras's own attempt fails on uneven batches under a strategy."""
