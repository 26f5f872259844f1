"""From an utterance vector and an enabled set to logits: the paper's way, and the default one.

Each head returns the `logits` and the `match` of every domain, where the match alone decides whether any
domain is meant, and the `attention` and `attention_logits` of every enabled one.
"""

import math

import keras
import numpy as np
import tensorflow as tf

from kdc.layers import EnablementAttention
from kdc.routing.settings import RouterSettings
from kdc.training.blocks import Block, built, dense

EDGE = 0.4  # The cosine at which a domain is as likely to suit as not.
_TOOL_EDGE = 0.2  # A request lies further from a description than from examples.
_USUAL_BONUS = 3.0
_BONUS_MULTIPLIER = 8.0  # Of its learning rate. These few weights have far to go, so they are stored small.

Outputs = dict[str, tf.Tensor]


class PaperHead(Block):
    """`u` and the attention's summary feed one SELU layer, and then a sigmoid for every domain."""

    activate = staticmethod(tf.sigmoid)
    extra = None

    def __init__(self, settings: RouterSettings, width: int, domains: int) -> None:
        super().__init__(name="head")
        self.domains = domains
        self.attention = built(
            EnablementAttention(domains, settings.attention, name="attention", dtype="float32"), width
        )
        self.hidden = dense(2 * width, settings.hidden, "hidden")
        # Each score starts at the odds of a guess, so that no steps go to learning them.
        self.scores = dense(
            settings.hidden,
            domains,
            "scores",
            bias_initializer=keras.initializers.Constant(-math.log(domains)),
        )
        self.bonus = self.add_weight((domains,), "zeros", name="bonus") if settings.enablement_bias else None

    def call(self, utterance: tf.Tensor, enabled: tf.Tensor, training: bool = False) -> Outputs:
        summary, weights, attention_logits = self.attention(utterance, enabled, return_logits=True)
        logits = self.scores(tf.nn.selu(self.hidden(tf.concat([utterance, summary], 1))))
        if self.bonus is not None:
            logits += by_domain(enabled, self.domains) * self.bonus
        return {"logits": logits, "match": logits, "attention": weights, "attention_logits": attention_logits}

    @staticmethod
    def scope(match: tf.Tensor) -> tf.Tensor:
        """The log odds that some domain is meant. Duplicate domains' odds add up."""
        return tf.reduce_logsumexp(match, 1)


class ExtraVectors(Block):
    """Further vectors of some domains, which edits give them: see `DomainClassifier.add` and `rename`."""

    def __init__(self, count: int, width: int) -> None:
        super().__init__(name="extra")
        constraint = keras.constraints.UnitNorm(1)
        self.vectors = self.add_weight((count, width), "zeros", constraint=constraint, name="vectors")
        self.owners = self.add_weight((count,), "zeros", "int64", trainable=False, name="owners")

    def call(self, query: tf.Tensor, domains: int) -> tf.Tensor:
        """Each domain's best product with the query, or the lowest float if it has no such vector."""
        products = tf.matmul(self.vectors, query, transpose_b=True)
        return tf.transpose(tf.math.unsorted_segment_max(products, self.owners.value, domains))


class MatchingHead(Block):
    """The text finds the domains that suit it, and the user's enabled set chooses among them.

        match_d = sharpness · (cos(u, v_d) − EDGE)
        logit_d = match_d + popularity_d + preference_d(enabled) + bonus · [d is enabled]

    The attention shares the vectors `v_d`, so that `a_e = σ(match_e)`. Whether a request is in scope
    depends on its best match alone: duplicate domains do not split that, and enabling does not raise it.
    """

    activate = staticmethod(tf.nn.softmax)

    def __init__(self, settings: RouterSettings, width: int, domains: int, extra_vectors: int = 0) -> None:
        super().__init__(name="head")
        self.settings, self.domains, rank = settings, domains, settings.user_factors
        attention = EnablementAttention(
            domains,
            settings.attention,
            settings.sharpness * (_TOOL_EDGE if settings.word_match else EDGE),
            unit_vectors=True,
            name="attention",
            dtype="float32",
        )
        self.attention = built(attention, width)
        self.extra = ExtraVectors(extra_vectors, width) if extra_vectors else None
        # Among tools it would only count against those that were never used.
        self.popularity = self.add_weight(
            (domains,), "zeros", trainable=not settings.word_match, name="popularity"
        )
        self.bonus = self.add_weight((3,), "zeros", name="bonus")
        self.preference = self.add_weight((rank, 2 * rank), "zeros", name="preference")
        # Found in the data, not by gradients: each domain's cluster of duplicates, its place among the
        # domains that are enabled together, and the mean of its utterances, which `add` needs.
        fixed = {"initializer": "zeros", "trainable": False}
        self.clusters = self.add_weight((domains,), dtype="int64", name="clusters", **fixed)
        self.factors = self.add_weight((domains, rank), name="factors", **fixed)
        self.centres = self.add_weight((domains, width), name="centres", **fixed)
        self.clusters.assign(np.arange(domains))

    def assume_bonus(self) -> None:
        """Let being enabled settle a near tie, until training says how much it should count."""
        self.bonus.assign([_USUAL_BONUS / _BONUS_MULTIPLIER, 0.0, 0.0])

    def match(self, utterance: tf.Tensor, vectors: tf.Tensor | None = None) -> tf.Tensor:
        """With each domain, or with each of these unit vectors."""
        query, offset = self._query(utterance), self.attention.offset
        if vectors is not None:
            return tf.matmul(query, vectors, transpose_b=True) - offset
        match = self.attention.score(query)
        return (
            match
            if self.extra is None
            else tf.maximum(match, self.extra(query, domains=self.domains) - offset)
        )

    def _query(self, utterance: tf.Tensor) -> tf.Tensor:
        return self.settings.sharpness * tf.math.l2_normalize(utterance, 1, epsilon=1e-6)

    def call(
        self, utterance: tf.Tensor, enabled: tf.Tensor, training: bool = False, match: tf.Tensor | None = None
    ) -> Outputs:
        match = self.match(utterance) if match is None else match
        _, weights, attention_logits = self.attention(utterance, enabled, scores=match, return_logits=True)
        logits = match + self.popularity
        if self.settings.enablement_bias:
            logits += self._prior(by_domain(enabled, self.domains))
        return {"logits": logits, "match": match, "attention": weights, "attention_logits": attention_logits}

    def _prior(self, flags: tf.Tensor) -> tf.Tensor:
        """What the enabled set says of every domain before the request is heard."""
        sizes = tf.maximum(tf.reduce_sum(flags, 1, keepdims=True), 1.0)
        user = tf.matmul(flags, self.factors) * tf.math.rsqrt(sizes)
        for_all, for_enabled = (
            tf.matmul(half, self.factors, transpose_b=True)
            for half in tf.split(2 * tf.matmul(user, self.preference), 2, 1)
        )
        flat, by_size, by_popularity = tf.unstack(self.bonus * _BONUS_MULTIPLIER, 3)
        return for_all + flags * (
            for_enabled + (flat + by_size * tf.math.log(sizes)) + by_popularity * self.popularity
        )

    @staticmethod
    def scope(match: tf.Tensor) -> tf.Tensor:
        """The log odds that some domain is meant."""
        return tf.reduce_max(match, 1)


def by_domain(enabled: tf.Tensor, domains: int, values: tf.Tensor | None = None) -> tf.Tensor:
    """`[rows, domains]`, holding 1 or its value for each enabled domain, and 0 for the others."""
    rows = tf.shape(enabled)[0]
    cells = tf.where(enabled >= 0, tf.range(rows)[:, None] * domains + enabled, -1)
    values = tf.ones_like(enabled, tf.float32) if values is None else values
    return tf.reshape(tf.math.unsorted_segment_sum(values, cells, rows * domains), [rows, domains])
