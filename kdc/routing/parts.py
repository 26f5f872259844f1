"""Finding the part of a long request that asks for something."""

from collections.abc import Iterable

import numpy as np
import tensorflow as tf

from kdc.training.blocks import Block

# A domain that takes one of these is small talk. A multilingual encoder carries them to other languages.
SMALL_TALK = (
    *("hello", "hi", "good morning", "how are you", "thanks", "thank you so much", "goodbye", "bye"),
    *("have a nice day", "ok", "yes", "no", "sorry", "please", "i have a question"),
)
SMALL_TALK_SCOPE = 0.7  # The `in_scope` with which it has to take it.
_MARGIN = 0.1  # Of `in_scope`, by which a part has to beat the whole.
_ACCEPTED_MARGIN = 0.2  # More, where the whole is in scope too.


class PartSelector(Block):
    """Chooses between a request as a whole and its parts, by how well each suits some domain.

    A greeting suits its domain better than most requests do theirs. So a part that is small talk is never
    chosen, and a whole that is small talk counts as barely in scope.
    """

    def __init__(self, domains: int) -> None:
        super().__init__(name="parts")
        self.small_talk = self.add_weight((domains,), "zeros", trainable=False, name="small_talk")

    def call(
        self, whole: tf.Tensor, parts: tf.Tensor, domain: tf.Tensor, in_scope: tf.Tensor, threshold: tf.Tensor
    ) -> tf.Tensor:
        """The text to route for each row. `domain` and `in_scope` have an entry for each text."""
        small_talk = tf.gather(self.small_talk.value, domain) > 0
        accepted = tf.where(in_scope > threshold, _ACCEPTED_MARGIN, 0.0)
        as_whole = tf.where(small_talk, tf.minimum(in_scope, threshold), in_scope + accepted)
        as_part = tf.where(small_talk | (in_scope <= threshold), -1.0, in_scope - _MARGIN)
        scores = tf.where(parts >= 0, tf.gather(as_part, tf.maximum(parts, 0)), -1.0)
        best = tf.argmax(tf.concat([tf.gather(as_whole, whole)[:, None], scores], 1), 1)
        return tf.gather(tf.concat([whole[:, None], parts], 1), best, batch_dims=1)

    def mark(self, domains: Iterable[int]) -> None:
        """Count these domains as small talk too."""
        self.small_talk.assign(
            np.maximum(self.small_talk.numpy(), np.isin(range(self.small_talk.shape[0]), list(domains)))
        )
