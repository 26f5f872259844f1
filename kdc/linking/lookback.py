"""Each message's view of the messages just before it."""

import math
from typing import NamedTuple

import tensorflow as tf

from kdc.linking.predictor import MAX_MESSAGES


class Lookback:
    """Lays values out as `[messages, window]`, where column 0 is the message just before.

    The last window of whatever is looked back at goes into `memory`. A later call that is given that as its
    `past` asks for the same things in the same order, and so goes on with the chat and repeats no work.
    """

    def __init__(self, index: tf.Tensor, window: int, past: tf.Tensor | None = None) -> None:
        self.index = index  # Of each message, in its chat.
        self.window, self.size = window, tf.size(index)
        self._past, self._recalled, self._kept = past, 0, list[tf.Tensor]()
        self.distance = tf.range(1, window + 1)
        self.valid = self.distance <= self.index[:, None]
        self.slots = tf.range(self.size)[:, None] + (window - self.distance)  # In what `joined` gives.

    @property
    def memory(self) -> tf.Tensor:
        return tf.concat(self._kept, 0)

    @property
    def unread(self) -> tf.Tensor:
        """The part of `past` that has not been asked for, which is another `Lookback`'s."""
        return self._past[self._recalled :]  # type: ignore[index]

    def joined(self, values: tf.Tensor) -> tf.Tensor:
        """The values of the window before these messages, and then theirs."""
        every = tf.concat([self._recall([self.window, *values.shape[1:]], values.dtype), values], 0)
        self._keep(every[-self.window :])
        return every

    def __call__(self, values: tf.Tensor) -> tf.Tensor:
        """A number or a flag for each earlier message. It is zero before the start of a chat."""
        return tf.where(self.valid, tf.gather(self.joined(values), self.slots), tf.zeros([], values.dtype))

    def by_choice(self, odds: tf.Tensor) -> tf.Tensor:
        """Restate the shape `[messages, 1 + window]`. Grappler loses it, and would warn at each softmax."""
        return tf.ensure_shape(odds, [None, 1 + self.window])

    def products(self, own: tf.Tensor, theirs: tf.Tensor) -> tf.Tensor:
        """The product of each message's `own` vector with `theirs` of each earlier one."""
        earlier = tf.gather(self.joined(theirs), self.slots)
        return tf.where(self.valid, tf.matmul(earlier, own[..., None])[..., 0], 0.0)

    def threads(self, choice: tf.Tensor) -> tf.Tensor:
        """The index of each message's first ancestor, given the distance to its parent (0 for none)."""
        up = tf.range(self.window + self.size) - tf.pad(choice, [[self.window, 0]])
        for _ in range(MAX_MESSAGES.bit_length()):  # Each round doubles the generations that are crossed.
            up = tf.gather(up, up)
        threads = tf.gather(tf.concat([self._recall([self.window], tf.int32), self.index], 0), up)
        self._keep(threads[-self.window :])
        return threads[self.window :]

    def _keep(self, values: tf.Tensor) -> None:
        bits = tf.cast(values, tf.int32) if values.dtype == tf.bool else tf.bitcast(values, tf.int32)
        self._kept.append(tf.reshape(bits, [-1]))

    def _recall(self, shape: list[int], dtype: tf.DType) -> tf.Tensor:
        """The next thing in `past`, or zeros where that is empty."""
        if self._past is None:
            return tf.zeros(shape, dtype)
        shape = [*shape, 2] if dtype == tf.float64 else shape
        start, self._recalled = self._recalled, self._recalled + math.prod(shape)
        bits = self._past[start : self._recalled]
        bits = tf.reshape(tf.pad(bits, [[0, math.prod(shape) - tf.size(bits)]]), shape)
        return bits != 0 if dtype == tf.bool else tf.bitcast(bits, dtype)


class Groups(NamedTuple):
    """Pools `[messages, window]` values over the earlier messages that share a key, such as a speaker."""

    which: tf.Tensor  # The number of each one's group.
    total: tf.Tensor  # More than any of those.

    @classmethod
    def of(cls, keys: tf.Tensor) -> "Groups":
        rows = tf.range(tf.shape(keys, tf.int64)[0])[:, None]
        _, which = tf.unique(tf.reshape(rows * 2**32 + tf.cast(keys, tf.int64), [-1]))
        return cls(tf.reshape(which, [-1, keys.shape[1]]), tf.size(keys))

    def sum(self, values: tf.Tensor) -> tf.Tensor:
        sums = tf.math.unsorted_segment_sum(tf.cast(values, tf.float32), self.which, self.total)
        return tf.gather(sums, self.which)

    def latest(self) -> tf.Tensor:
        """Whether each is the latest of its group."""
        columns = tf.zeros_like(self.which) + tf.range(self.which.shape[1])
        return tf.gather(tf.math.unsorted_segment_min(columns, self.which, self.total), self.which) == columns


def nearer(flags: tf.Tensor) -> tf.Tensor:
    """How many of the messages between have the flag."""
    return tf.cumsum(tf.cast(flags, tf.float32), 1, exclusive=True)


def latest(values: tf.Tensor, flags: tf.Tensor) -> tf.Tensor:
    """`[messages, 1]`: the value of the latest earlier message that has the flag, or zero."""
    return tf.reduce_sum(values * tf.cast(flags & (nearer(flags) < 1), values.dtype), 1, keepdims=True)


def same(keys: tf.Tensor, others: tf.Tensor) -> tf.Tensor:
    """Whether keys are equal, and not 0, which stands for none."""
    return (keys == others) & (keys != 0)


def key_of(strings: tf.Tensor) -> tf.Tensor:
    """A positive number for each string, and 0 for the empty one."""
    keys = tf.cast(tf.strings.to_hash_bucket_fast(strings, 2**31 - 2), tf.int32)
    return tf.where(strings == "", 0, keys + 1)
