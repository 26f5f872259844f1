"""Reading a request in the light of the turns before it."""

import keras
import tensorflow as tf

from kdc.layers.context_attention import ContextSelectionAttention
from kdc.layers.noise import Noise
from kdc.layers.sequences import Sequences
from kdc.routing.settings import RouterSettings


class HistoryReader(keras.layers.Layer):
    """The request selects among its earlier turns, and what it selects moves its vector."""

    def __init__(self, settings: RouterSettings, width: int) -> None:
        super().__init__()
        self.dropout = settings.dropout
        self.attention = ContextSelectionAttention("concat", 64)
        self.attention.build((None, width), (None, None, width))
        self.distances = self.add_weight((settings.history_turns, 64), "zeros", name="distances")
        self.recency = self.add_weight((), "zeros", name="recency")
        self.hidden = keras.layers.Dense(settings.hidden, "relu")
        self.hidden.build((None, 3 * width))
        self.shift = keras.layers.Dense(width, kernel_initializer="zeros", use_bias=False)
        self.shift.build((None, settings.hidden))
        self.built = True

    def read(
        self, own: tf.Tensor, texts: tf.Tensor, history: Sequences, noise: Noise
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """Return the moved vectors, and each row's weights for its turns, oldest first."""
        back = history.places_from_end
        keys = tf.gather(self.attention.keys(texts), history.values) + tf.gather(
            tf.convert_to_tensor(self.distances), back
        )
        prior = history.pad(tf.cast(back, tf.float32)) * (self.recency * 4 - 0.3)
        valid = tf.sequence_mask(history.lengths, history.longest)
        weights = tf.nn.softmax(self.attention.scores(own, history.pad(keys), valid, prior))[:, 1:]
        chosen = history.unpad(weights)[:, None] * tf.gather(texts, history.values)
        context = tf.math.unsorted_segment_sum(chosen, history.rows, history.size)
        hidden = self.hidden(tf.concat([own, context, own * context], 1))
        return own + context + self.shift(noise.dropout(hidden, self.dropout)), weights
