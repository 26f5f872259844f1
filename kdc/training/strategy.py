"""Where a new model's weights live: on one device, several GPUs, or the workers of `TF_CONFIG`.

Several GPUs get `MirroredStrategy` if a batch has at least four rows for each. Updates and metrics equal one
device's, however unevenly a batch splits. The exceptions are that each replica draws its own dropout, and
finds its own adversarial perturbation, a linker's texts to tell apart, and the tools that its rows use.

A cluster has tasks of the type `worker`, and at most one `chief`. Without one, worker 0 is the chief, and a
cluster of one task trains alone. Each worker reads all the data, makes the vocabulary, preprocesses its own
part of each batch, and calibrates on the whole dev set. Workers whose data or settings differ stop with an
error. The chief sends its state for resuming to the others, which need no shared disk.

For a plain `fit`, make a `MultiWorkerMirroredStrategy` before any other use of TensorFlow. Your own callbacks
then run on every worker, and `save` is for you to call on the chief alone. Your own `tf.data` pipeline is
divided among the workers, so seed its shuffling.
"""

import logging
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from hashlib import sha256
from typing import Any, TypeAlias

import numpy as np
import tensorflow as tf

from kdc.errors import KdcError
from kdc.training.tf_config import count_workers

log = logging.getLogger(__name__)

Strategy: TypeAlias = tf.distribute.Strategy

_ROWS_A_GPU = 4  # With fewer, summing the gradients costs more than dividing the batch saves.

# What a collective op raises once a worker is gone.
_LOST = (tf.errors.UnavailableError, tf.errors.AbortedError, tf.errors.CancelledError)


def default_scope(batch_size: int) -> AbstractContextManager[object]:
    """The caller's strategy, or else a cluster that was joined, or else the GPUs if a batch can fill them."""
    if tf.distribute.has_strategy():
        return nullcontext()
    if join_cluster.cache_info().currsize:
        return join_cluster().scope()
    gpus = len(tf.config.list_logical_devices("GPU"))
    return _mirrored().scope() if 1 < gpus <= batch_size // _ROWS_A_GPU else nullcontext()


@cache
def _mirrored() -> Strategy:
    return tf.distribute.MirroredStrategy()


@cache
def join_cluster() -> Strategy:
    """Wait for the other workers of `TF_CONFIG`. It must come before any other use of TensorFlow."""
    log.info(f"Waiting for all {count_workers()} workers of TF_CONFIG.")
    try:
        return tf.distribute.MultiWorkerMirroredStrategy()
    except RuntimeError:
        raise KdcError("With TF_CONFIG, training must start before any other use of TensorFlow.") from None
    except tf.errors.OpError as error:
        raise KdcError(
            f"TF_CONFIG: could not join the cluster ({error.message.splitlines()[0]}). "
            "Check that this task's port is free, and start all workers afresh."
        ) from None


@contextmanager
def cluster() -> Iterator[Strategy]:
    """Work with the workers of `TF_CONFIG`, if there are any, and leave only when all are done."""
    if count_workers() == 1:
        yield tf.distribute.get_strategy()
        return
    strategy = join_cluster()
    try:
        yield strategy
        _total(strategy, np.zeros(1, np.int32))
    except _LOST:
        raise KdcError(
            "Another worker has stopped. Start all of them again to go on from the last finished epoch."
        ) from None


def has_workers(strategy: Strategy) -> bool:
    """Whether other processes take part."""
    several = isinstance(strategy, tf.distribute.MultiWorkerMirroredStrategy)
    return several and bool(strategy.cluster_resolver.cluster_spec())


def is_chief(strategy: Strategy) -> bool:
    """Whether this process is the one that writes files."""
    return not has_workers(strategy) or strategy.extended.should_checkpoint


def from_chief(strategy: Strategy, value: np.ndarray) -> np.ndarray:
    """The chief's value. Every worker must call this, with an array of the same shape and type."""
    return _total(strategy, value, only_first=True) if has_workers(strategy) else value


def all_agree(strategy: Strategy, text: str) -> bool:
    """Whether every worker gave the same text."""
    digest = np.frombuffer(sha256(text.encode()).digest(), np.int32)
    return not _total(strategy, (digest != from_chief(strategy, digest)).astype(np.int32)).any()


def _total(strategy: Strategy, value: np.ndarray, only_first: bool = False) -> np.ndarray:
    def part(replica: tf.distribute.experimental.ValueContext) -> tf.Tensor:
        return tf.identity(np.zeros_like(value) if only_first and replica.replica_id_in_sync_group else value)

    return strategy.reduce("sum", strategy.experimental_distribute_values_from_function(part), None).numpy()


def outside_strategy(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call a function whose variables are its own. A strategy's scope holds only for its thread."""
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function, *arguments).result()
