"""From records to a `tf.data` pipeline."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from hashlib import sha256
from itertools import count
from typing import Any, TypeVar

import numpy as np
import tensorflow as tf

from kdc.errors import KdcError
from kdc.spool import Spool

_POOL = 16  # Batches that are sorted by length together.

assert_cardinality = tf.data.experimental.assert_cardinality

Record = TypeVar("Record")


def indexable(rows: Iterable[Record], kind: type[Record]) -> Sequence[Record]:
    """The rows as something that can be read more than once."""
    held = rows if isinstance(rows, Sequence) else Spool(rows)
    if held and not isinstance(held[0], kind):
        raise KdcError(
            f"Expected kdc.{kind.__name__} records, not {type(held[0]).__name__}; see `kdc.read_*`."
        )
    return held


def bucketed(lengths: np.ndarray, batch_size: int, random: np.random.Generator) -> np.ndarray:
    """Shuffle row numbers so that the rows of each batch have like lengths."""
    order = random.permutation(len(lengths))
    pools = np.arange(len(order)) // (_POOL * batch_size)
    order = order[np.lexsort((lengths[order], pools))]
    whole = len(order) - len(order) % batch_size
    return np.concatenate([random.permutation(order[:whole].reshape(-1, batch_size)).ravel(), order[whole:]])


@dataclass(frozen=True)
class Plan:
    """The arguments of `make_dataset`, from which `fit` makes any pass, and any worker's part of it."""

    element: Callable[[Sequence[int]], Any]
    signature: Any
    rows: int
    batch_size: int
    shuffled: Callable[[np.random.Generator], np.ndarray] | None
    seed: int

    @property
    def steps(self) -> int:
        return -(-self.rows // self.batch_size)

    def dataset(self, first_pass: int = 0) -> tf.data.Dataset:
        """One pass each time that it is read."""
        return self._built(self._numbers(first_pass))

    def shards(self, strategy: tf.distribute.Strategy, first_pass: int = 0) -> Any:
        """The same batches without end, of which each worker builds only its replicas' rows.

        Every replica gets a part of every batch, if only an empty one, so none waits for another.
        """

        def shard(worker: tf.distribute.InputContext) -> tf.data.Dataset:
            replicas = worker.num_replicas_in_sync
            own = replicas // worker.num_input_pipelines
            first = worker.input_pipeline_id * own

            def parts(numbers: tf.Tensor) -> tf.data.Dataset:
                size = tf.size(numbers, tf.int64)
                return tf.data.Dataset.range(first, first + own).map(
                    lambda replica: numbers[size * replica // replicas : size * (replica + 1) // replicas]
                )

            numbers = self._numbers(first_pass).repeat().flat_map(parts)
            return self._built(numbers.apply(assert_cardinality(tf.data.INFINITE_CARDINALITY)))

        return strategy.distribute_datasets_from_function(shard)

    def fingerprint(self) -> str:
        """A digest of all that the batches hold."""
        digest = sha256(repr((self.batch_size, self.shuffled is None, self.seed)).encode())
        for start in range(0, self.rows, self.batch_size):
            for part in self._arrays(np.arange(start, min(start + self.batch_size, self.rows))):
                digest.update(repr(part.tolist()).encode() if part.dtype == object else part.tobytes())
        return digest.hexdigest()

    def _numbers(self, first_pass: int) -> tf.data.Dataset:
        passes = count(first_pass)

        def order() -> np.ndarray:
            random = np.random.default_rng([self.seed, next(passes)])
            return self.shuffled(random) if self.shuffled else np.arange(self.rows)

        def one_pass(_: tf.Tensor) -> tf.data.Dataset:
            return tf.data.Dataset.from_tensor_slices(
                tf.ensure_shape(tf.numpy_function(order, [], tf.int64), [self.rows])
            )

        numbers = tf.data.Dataset.range(1).flat_map(one_pass).apply(assert_cardinality(self.rows))
        return numbers.batch(self.batch_size)

    def _arrays(self, numbers: np.ndarray) -> list[np.ndarray]:
        if not len(numbers):  # So that no `element` need know how to make an empty batch.
            return [part[:0] for part in self._arrays(np.zeros(1, int))]
        return [np.asarray(part) for part in tf.nest.flatten(self.element(numbers.tolist()))]

    def _built(self, batches: tf.data.Dataset) -> tf.data.Dataset:
        specs = tf.nest.flatten(self.signature)

        def build(numbers: tf.Tensor) -> Any:
            parts = tf.numpy_function(self._arrays, [numbers], [spec.dtype for spec in specs])
            shaped = [tf.ensure_shape(part, spec.shape) for part, spec in zip(parts, specs, strict=True)]
            return tf.nest.pack_sequence_as(self.signature, shaped)

        options = tf.data.Options()
        options.experimental_distribute.auto_shard_policy = tf.data.experimental.AutoShardPolicy.DATA
        # There is nothing to tune, and its thread holds up the end of each epoch.
        options.autotune.enabled = False
        return batches.map(build).prefetch(2).with_options(options)


def make_dataset(
    element: Callable[[Sequence[int]], Any],
    signature: Any,
    rows: int,
    batch_size: int,
    shuffled: Callable[[np.random.Generator], np.ndarray] | None,
    seed: int,
) -> tf.data.Dataset:
    """A dataset that builds each batch from its row numbers when it is needed, and so holds no rows.

    `from_generator` is avoided: it changes the process's `malloc` settings, which slows every step.

    Args:
        element: Builds `(features, label)`, as arrays, from row numbers and nothing else.
        signature: Their tensor specs.
        rows: The number of rows.
        batch_size: The number in a batch.
        shuffled: Orders the row numbers for a pass. None keeps their order.
        seed: Decides, with the number of the pass, how it is shuffled.
    """
    if not rows:
        raise KdcError("There are no rows to make a dataset of.")
    plan = Plan(element, signature, rows, batch_size, shuffled, seed)
    dataset = plan.dataset()
    dataset.plan = plan
    return dataset


def plan_of(dataset: object) -> Plan | None:
    """How a dataset is made, if it comes straight from `make_dataset`."""
    return getattr(dataset, "plan", None)
