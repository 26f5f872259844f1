"""The paper's way from an utterance vector to scores."""

import math

import keras
import tensorflow as tf

from kdc.layers.enablement_attention import EnablementAttention
from kdc.layers.gradients import affine
from kdc.layers.sequences import Sequences
from kdc.routing.batch import spread
from kdc.routing.settings import RouterSettings
from kdc.routing.verdict import Verdict


class PaperHead(keras.layers.Layer):
    """`u` and the attention's summary feed one SELU layer, and then a sigmoid for every domain."""

    def __init__(self, settings: RouterSettings, width: int, domains: int) -> None:
        super().__init__()
        self.domains = domains
        self.attention = EnablementAttention(domains, settings.attention)
        self.hidden = keras.layers.Dense(settings.hidden)
        # Each score starts at the odds of a guess, so that no steps go to learning them.
        self.scores = keras.layers.Dense(
            domains, bias_initializer=keras.initializers.Constant(-math.log(domains))
        )
        self.bonus = self.add_weight((domains,), "zeros", name="bonus") if settings.enablement_bias else None
        self.attention.build((None, width))
        self.hidden.build((None, 2 * width))
        self.scores.build((None, settings.hidden))
        self.built = True

    def judge(self, utterance: tf.Tensor, enabled: Sequences) -> Verdict:
        summary, weights, attention_logits = self.attention.attend(utterance, enabled.rows, enabled.values)
        logits = affine(tf.nn.selu(affine(tf.concat([utterance, summary], 1), self.hidden)), self.scores)
        if self.bonus is not None:
            logits += spread(enabled, tf.gather(self.bonus.value, enabled.values), self.domains)
        return Verdict(logits, logits, weights, attention_logits)

    @staticmethod
    def scope(match: tf.Tensor) -> tf.Tensor:
        """The log odds that some domain is meant. Rivals' odds add up."""
        return tf.reduce_logsumexp(match, 1)

    @staticmethod
    def activate(logits: tf.Tensor) -> tf.Tensor:
        return tf.sigmoid(logits)

    @staticmethod
    def loss(verdict: Verdict, label: tf.Tensor) -> tf.Tensor:
        """`L_m` for each row: the binary log loss, summed over all domains."""
        wanted = tf.one_hot(label, tf.shape(verdict.logits)[1])
        return tf.reduce_sum(tf.nn.softplus(verdict.logits) - wanted * verdict.logits, 1)
