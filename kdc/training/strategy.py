"""Where a new model's weights live."""

from contextlib import AbstractContextManager, nullcontext
from functools import cache

import tensorflow as tf


def default_scope() -> AbstractContextManager[object]:
    """Mirror over several GPUs, unless the caller is already in the scope of a strategy."""
    if tf.distribute.has_strategy() or len(tf.config.list_logical_devices("GPU")) < 2:
        return nullcontext()
    return _mirrored().scope()


@cache
def _mirrored() -> tf.distribute.Strategy:
    return tf.distribute.MirroredStrategy()
