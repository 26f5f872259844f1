"""From records to a `tf.data` pipeline."""

from collections.abc import Callable, Iterable, Sequence
from itertools import count
from typing import Any, TypeVar

import numpy as np
import tensorflow as tf

from kdc.errors import KdcError
from kdc.parallel import CORES
from kdc.records import Conversation, messages_of
from kdc.spool import Spool

_POOL = 16  # Batches that are sorted by length together.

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


def make_dataset(
    element: Callable[[Sequence[int]], Any],
    signature: Any,
    rows: int,
    batch_size: int,
    shuffled: Callable[[np.random.Generator], np.ndarray] | None,
    seed: int,
    weights: Any = None,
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
        weights: A sample weight for each row, which becomes the elements' third part.
    """
    if not rows:
        raise KdcError("There are no rows to make a dataset of.")
    passes, specs = count(), tf.nest.flatten(signature)

    def order() -> np.ndarray:
        return shuffled(np.random.default_rng([seed, next(passes)])) if shuffled else np.arange(rows)

    def one_pass(_: tf.Tensor) -> tf.data.Dataset:
        return tf.data.Dataset.from_tensor_slices(
            tf.ensure_shape(tf.numpy_function(order, [], tf.int64), [rows])
        )

    def arrays(numbers: np.ndarray) -> list[np.ndarray]:
        return [np.asarray(part) for part in tf.nest.flatten(element(numbers.tolist()))]

    def build(numbers: tf.Tensor) -> Any:
        parts = tf.numpy_function(arrays, [numbers], [spec.dtype for spec in specs])
        shaped = [tf.ensure_shape(part, spec.shape) for part, spec in zip(parts, specs, strict=True)]
        batch = tf.nest.pack_sequence_as(signature, shaped)
        return batch if weights is None else (*batch, tf.gather(np.asarray(weights, np.float32), numbers))

    numbers = tf.data.Dataset.range(1).flat_map(one_pass).apply(tf.data.experimental.assert_cardinality(rows))
    return with_options(numbers.batch(batch_size).map(build))


def with_options(dataset: tf.data.Dataset) -> tf.data.Dataset:
    options = tf.data.Options()
    options.autotune.enabled = False  # There is nothing to tune, and its thread holds up the end of a pass.
    options.threading.private_threadpool_size = max(CORES // 2, 1)  # The step needs the other cores.
    options.experimental_distribute.auto_shard_policy = tf.data.experimental.AutoShardPolicy.DATA
    return dataset.with_options(options)


def conversations_of(x: Iterable[Any]) -> Sequence[Conversation]:
    """Each is a `Conversation`, a list of messages or texts, or one string with a turn a line."""
    if isinstance(x, dict):
        raise KdcError("Give a list of conversations, or put these features in a `tf.data.Dataset`.")
    lists = (each.split("\n") if isinstance(each, str) else each for each in x)
    return Spool(
        each if isinstance(each, Conversation) else Conversation(tuple(messages_of(each))) for each in lists
    )
