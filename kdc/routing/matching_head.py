"""The default way from an utterance vector to scores."""

import keras
import tensorflow as tf

from kdc.layers.enablement_attention import EnablementAttention
from kdc.layers.sequences import Sequences
from kdc.routing.batch import NO_DOMAIN, spread
from kdc.routing.settings import RouterSettings
from kdc.routing.verdict import Verdict

SHARPNESS = 24.0  # Logits for each unit of cosine.
EDGE = 0.4  # The cosine at which a domain is as likely to suit as not.
_USUAL_BONUS = 3.0
_PACE = 8.0  # The few weights of the prior have far to go, so they are stored small.


class MatchingHead(keras.layers.Layer):
    """The text finds the domains that suit it, and the user's enabled set chooses among them.

        match_d = SHARPNESS · (cos(u, v_d) − EDGE)
        logit_d = match_d + popularity_d + taste_d(enabled) + bonus · [d is enabled]

    The attention shares the vectors `v_d`, so that `a_e = σ(match_e)`. Whether a request is in scope
    depends on its best match alone: rivals do not split that, and enabling does not raise it.
    """

    def __init__(self, settings: RouterSettings, width: int, domains: int) -> None:
        super().__init__()
        self.settings, self.domains = settings, domains
        self.attention = EnablementAttention(
            domains, settings.attention, offset=SHARPNESS * EDGE, unit_vectors=True
        )
        self.attention.build((None, width))
        self.popularity = self.add_weight((domains,), "zeros", name="popularity")
        self.bonus = self.add_weight((3,), "zeros", name="bonus")
        self.taste = self.add_weight((settings.taste_rank, 2 * settings.taste_rank), "zeros", name="taste")
        # Found in the data, not by gradients: each domain's group of rivals, its place among the domains
        # that are enabled together, and the mean of its utterances, which `add` needs.
        fixed = {"initializer": "zeros", "trainable": False}
        self.groups = self.add_weight((domains,), dtype="int32", name="groups", **fixed)
        self.factors = self.add_weight((domains, settings.taste_rank), name="factors", **fixed)
        self.centres = self.add_weight((domains, width), name="centres", **fixed)
        self.groups.assign(tf.range(domains))
        self.built = True

    def assume_bonus(self) -> None:
        """Let being enabled settle a near tie, where no training row says how much it should count."""
        self.bonus.assign([_USUAL_BONUS / _PACE, 0.0, 0.0])

    def match(self, utterance: tf.Tensor) -> tf.Tensor:
        return tf.matmul(_query(utterance), self.attention.vectors, transpose_b=True) - SHARPNESS * EDGE

    def judge(self, utterance: tf.Tensor, enabled: Sequences) -> Verdict:
        match = self.match(utterance)
        _, weights, attention_logits = self.attention.attend(_query(utterance), enabled.rows, enabled.values)
        return Verdict(match + self.prior(enabled), match, weights, attention_logits)

    def prior(self, enabled: Sequences) -> tf.Tensor:
        """What is known before the request is heard, as `[rows, domains]` logits."""
        popularity = tf.convert_to_tensor(self.popularity)
        if not self.settings.enablement_bias:
            return popularity
        sizes = tf.cast(tf.maximum(enabled.lengths, 1), tf.float32)
        factors = tf.gather(tf.convert_to_tensor(self.factors), enabled.values)
        user = tf.math.unsorted_segment_sqrt_n(factors, enabled.rows, enabled.size)
        for_all, for_enabled = tf.split(2 * tf.matmul(user, self.taste), 2, 1)
        flat, by_size, by_popularity = tf.unstack(self.bonus * _PACE, 3)
        bonus = flat + by_size * tf.gather(tf.math.log(sizes), enabled.rows)
        bonus += by_popularity * tf.gather(popularity, enabled.values)
        bonus += tf.reduce_sum(tf.gather(for_enabled, enabled.rows) * factors, 1)
        tastes = tf.matmul(for_all, self.factors, transpose_b=True)
        return popularity + tastes + spread(enabled, bonus, self.domains)

    def rival_distance(self) -> tf.Tensor:
        """How far the domains' vectors have moved from the mean of their rivals', squared and summed."""
        vectors, groups = tf.convert_to_tensor(self.attention.vectors), tf.convert_to_tensor(self.groups)
        means = tf.gather(tf.math.unsorted_segment_mean(vectors, groups, self.domains), groups)
        return tf.reduce_sum(tf.square(vectors - tf.stop_gradient(means)))

    @staticmethod
    def scope(match: tf.Tensor) -> tf.Tensor:
        """The log odds that some domain is meant."""
        return tf.reduce_max(match, 1)

    @staticmethod
    def activate(logits: tf.Tensor) -> tf.Tensor:
        return tf.nn.softmax(logits)

    def loss(self, verdict: Verdict, label: tf.Tensor) -> tf.Tensor:
        """The log loss of the choice of domain, and of whether any is meant."""
        choice = tf.nn.softmax_cross_entropy_with_logits(tf.one_hot(label, self.domains), verdict.logits)
        wrong_way = tf.where(tf.equal(label, NO_DOMAIN), 1.0, -1.0) * self.scope(verdict.match)
        return tf.where(label >= 0, choice, 0.0) + tf.nn.softplus(wrong_way)


def _query(utterance: tf.Tensor) -> tf.Tensor:
    return SHARPNESS * tf.math.l2_normalize(utterance, 1, epsilon=1e-6)
