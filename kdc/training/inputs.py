"""From whatever `fit`, `evaluate` and `predict` are given to preprocessed batches for each replica."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from kdc.errors import KdcError
from kdc.records import Conversation, Message, Utterance
from kdc.training.blocks import Preprocessor, has_strings
from kdc.training.datasets import with_options


class Data(NamedTuple):
    """A dataset, or records and their weights."""

    rows: Any
    weights: np.ndarray | None = None

    @classmethod
    def of(
        cls, model: Any, x: Any, y: Any = None, sample_weight: Any = None, labelled: bool = True
    ) -> "Data":
        if isinstance(x, tf.data.Dataset):
            if y is not None or sample_weight is not None:
                raise KdcError(
                    "A dataset's elements hold the labels and weights; give no `y` or `sample_weight`."
                )
            return cls(x)
        if x is None or isinstance(x, str | bytes | tf.distribute.DistributedDataset):
            raise KdcError(
                f"Give a list, an array or a dataset that is not distributed, not {type(x).__name__}."
            )
        rows = model.to_records(_plain(x), _plain(y))
        if labelled and any(isinstance(row, Utterance) and row.label is None for row in rows):
            raise KdcError("Every row needs a label; give them as `y`.")
        weights = None if sample_weight is None else np.asarray(sample_weight, np.float32)
        if weights is not None and weights.shape != (len(rows),):
            raise KdcError(f"`sample_weight` needs one number for each of the {len(rows):,} rows.")
        return cls(rows, weights)

    def split(self, model: Any, share: float) -> tuple["Data", "Data | None"]:
        """Unlike Keras's split, which takes the last rows, this one is safe on a sorted file."""
        if isinstance(self.rows, tf.data.Dataset):
            raise KdcError("A dataset cannot be split; give `validation_data`, as from `kdc.split`.")
        parts = model.split(self.rows, share)
        if self.weights is not None and parts[0][1] is None:
            raise KdcError(
                "This model's `validation_split` takes no `sample_weight`; give `validation_data`."
            )
        train, dev = (
            Data(rows, None if self.weights is None else self.weights[numbers]) for rows, numbers in parts
        )
        return train, dev if len(dev.rows) else None

    def dataset(
        self, model: Any, batch_size: int | None, shuffle: bool = False, class_weight: Any = None
    ) -> tf.data.Dataset:
        dataset = self.rows
        if not isinstance(dataset, tf.data.Dataset):
            dataset = model.dataset(self.rows, shuffle, batch_size=batch_size, sample_weight=self.weights)
        if class_weight is None:
            return dataset
        weigh = model.class_weights(class_weight)
        return dataset.map(lambda x, y, weight=1.0: (x, y, tf.cast(weight, tf.float32) * weigh(y)))


def unpack(data: Any) -> Sequence[Any]:
    """`validation_data` as `(x, y, sample_weight)`, or the start of that."""
    packed = (
        isinstance(data, tuple | list)
        and 0 < len(data) <= 3
        and not isinstance(data[0], str | Utterance | Conversation | Message)
    )
    return data if packed and (isinstance(data, tuple) or len(data) > 1) else [data]


def _plain(values: Any) -> Any:
    """Arrays, tensors and data frames as lists of Python's own values, or a dict of such lists."""
    if isinstance(values, Mapping) or hasattr(values, "columns"):
        return {name: _plain(values[name]) for name in values}
    if tf.is_tensor(values):
        values = values.numpy()
    if not hasattr(values, "tolist"):
        return values
    values = values[:, 0] if values.shape[1:] == (1,) else values
    return [each.decode() if isinstance(each, bytes) else each for each in values.tolist()]


def preprocessed(preprocessor: Preprocessor, batch: Any, **options: Any) -> Any:
    x, y, weights = keras.utils.unpack_x_y_sample_weight(batch)
    if not has_strings(x):
        return batch
    return preprocessor(x, y, None if weights is None else tf.cast(weights, tf.float32), **options)


def count_batches(dataset: tf.data.Dataset) -> int | None:
    """None for a dataset without end. One that does not know its length is read."""
    known = int(dataset.cardinality())
    if known == tf.data.INFINITE_CARDINALITY:
        return None
    return known if known >= 0 else sum(1 for _ in dataset)


def one_pass(
    model: Any, dataset: tf.data.Dataset, steps: int | None, labelled: bool = True
) -> tuple[Any, int]:
    """The batches for `evaluate` or `predict`, over and over, and their number."""
    dataset = dataset.take(-1 if steps is None else steps)
    if not (steps := count_batches(dataset)):
        raise KdcError("The dataset is empty, or has no end and needs a number of steps.")
    if not labelled:
        dataset = dataset.map(lambda x, *_: x)
    return distribute(model, dataset.repeat()), steps


def distribute(model: Any, dataset: tf.data.Dataset, first_step: int | None = None) -> Any:
    """Divide each batch among the replicas, and preprocess the parts: for training, if `first_step` is given.

    Every replica gets a part of every batch, if only an empty one, so none waits for another.
    """
    strategy, training = model.distribute_strategy, first_step is not None
    replicas = strategy.num_replicas_in_sync

    def preprocess(step: tf.Tensor, batch: Any, replica: Any = 0) -> Any:
        if replicas > 1:
            if not has_strings(keras.utils.unpack_x_y_sample_weight(batch)[0]):
                raise KdcError("Preprocessed batches cannot be divided among replicas; give strings.")
            size = tf.shape(tf.nest.flatten(batch)[0], tf.int64)[0]
            start, end = size * replica // replicas, size * (replica + 1) // replicas
            batch = tf.nest.map_structure(lambda part: part[start:end], batch)
        seed = tf.stack([-1 - model.settings.seed * 2**16 - tf.cast(replica, tf.int64), step])
        return preprocessed(model.preprocessor, batch, training=training, seed=seed)

    def for_worker(worker: tf.distribute.InputContext) -> tf.data.Dataset:
        own = replicas // worker.num_input_pipelines
        numbers = tf.data.Dataset.range(worker.input_pipeline_id * own, (worker.input_pipeline_id + 1) * own)
        parts = numbered.repeat().flat_map(
            lambda step, batch: numbers.map(lambda replica: (step, batch, replica))
        )
        # At the end of a dataset, workers would ask each other at every step whether it has come.
        parts = parts.apply(tf.data.experimental.assert_cardinality(tf.data.INFINITE_CARDINALITY))
        return with_options(parts.map(tf.autograph.experimental.do_not_convert(preprocess)).prefetch(2 * own))

    numbered = dataset.enumerate(first_step or 0)
    if replicas == 1:
        return with_options(numbered.map(tf.autograph.experimental.do_not_convert(preprocess)).prefetch(2))
    return strategy.distribute_datasets_from_function(for_worker)
