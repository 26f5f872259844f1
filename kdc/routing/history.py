"""Reading a request in the light of the turns before it."""

from typing import Any

import tensorflow as tf

from kdc.layers import ContextSelectionAttention
from kdc.ops.random import dropout, split_seed
from kdc.routing.settings import RouterSettings
from kdc.training.blocks import Block, built, dense


class HistoryEncoder(Block):
    """The request selects among its earlier turns, and what it selects moves its vector."""

    def __init__(self, settings: RouterSettings, width: int) -> None:
        super().__init__(name="history")
        self.dropout = settings.dropout
        self.attention = built(
            ContextSelectionAttention("concat", 64, name="attention", dtype="float32"), width, (None, width)
        )
        self.distances = self.add_weight((settings.history_turns, 64), "zeros", name="distances")
        self.recency = self.add_weight((), "zeros", name="recency")
        self.hidden = dense(3 * width, settings.hidden, "hidden", activation="relu")
        self.shift = dense(settings.hidden, width, "shift", kernel_initializer="zeros", use_bias=False)

    def call(
        self, own: tf.Tensor, texts: tf.Tensor, history: tf.Tensor, training: bool = False, seed: Any = None
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """Return the moved vectors, and the weight of each turn, which `history` names among `texts`."""
        turns, count = tf.maximum(history, 0), tf.shape(history)[1]
        keys = tf.gather(self.attention.project(texts), turns) + tf.convert_to_tensor(self.distances)[:count]
        prior = tf.cast(tf.range(count), tf.float32) * (self.recency * 4 - 0.3)
        context, weights = self.attention(own, tf.gather(texts, turns), history >= 0, prior, keys=keys)
        hidden = self.hidden(tf.concat([own, context, own * context], 1))
        return own + context + self.shift(
            dropout(hidden, self.dropout, *split_seed(seed, 1, training))
        ), weights[:, 1:]
