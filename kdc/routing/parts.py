"""Finding the part of a long request that asks for something.

Each sentence and clause is scored beside the whole. So are the ends of a clause of over 18 words, and
overlapping windows of it. A part that the default threshold accepts is routed if its `in_scope` beats the
whole's by 0.1, or by 0.3 if the whole is accepted too. A router that reads history, or has no prototypes,
tries parts only in a request that is longer than nearly all of its examples, or than 300 characters.
"""

import keras
import numpy as np
import tensorflow as tf

from kdc.training.blocks import Block

# A domain that takes one of these is small talk. A multilingual encoder carries them to other languages.
SMALL_TALK = (
    *("hello", "hi", "good morning", "how are you", "thanks", "thank you so much", "goodbye", "bye"),
    *("have a nice day", "ok", "yes", "no", "sorry", "please", "i have a question"),
)
_THRESHOLD = 0.7  # For a router without prototypes, and the least with which small talk is taken.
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
        # What counts as in scope here. Were it the router's threshold, calibrating would change the scores.
        self.threshold = self.add_weight(
            (), keras.initializers.Constant(_THRESHOLD), trainable=False, name="threshold"
        )

    def call(
        self,
        candidates: tf.Tensor,
        domain: tf.Tensor,
        in_scope: tf.Tensor,
        permitted: tf.Tensor | None = None,
    ) -> tf.Tensor:
        """The text to route for each row.

        Args:
            candidates: For each row, its whole text, its parts, and then −1.
            domain: The best domain of each text.
            in_scope: How well that suits it.
            permitted: Whether each row may go to each domain.
        """
        domain, in_scope = (tf.gather(each, tf.maximum(candidates, 0)) for each in (domain, in_scope))
        if permitted is not None:
            in_scope = tf.where(tf.gather(permitted, domain, batch_dims=1), in_scope, 0.0)
        small_talk, accepted = tf.gather(self.small_talk.value, domain) > 0, in_scope > self.threshold
        as_whole = tf.where(
            small_talk,
            tf.minimum(in_scope, self.threshold),
            in_scope + tf.where(accepted, _ACCEPTED_MARGIN, 0.0),
        )
        as_part = tf.where(accepted & ~small_talk & (candidates >= 0), in_scope - _MARGIN, -1.0)
        best = tf.argmax(tf.concat([as_whole[:, :1], as_part[:, 1:]], 1), 1)
        return tf.gather(candidates, best, batch_dims=1)

    def mark(self, domains: np.ndarray, in_scope: np.ndarray) -> None:
        """Count as small talk too the domains that clearly take a phrase, from each one's best domain."""
        marks = self.small_talk.numpy()
        marks[domains[in_scope >= max(_THRESHOLD, self.threshold.numpy() + _MARGIN)]] = 1
        self.small_talk.assign(marks)
