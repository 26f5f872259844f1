"""Judging whether a request is in scope by how near it lies to the training examples.

`in_scope` is the cosine of the request's vector with the nearest prototype of the domain that suits it best.
A domain has up to eight, each the mean of three or more of its examples. Rows labelled `oos` have prototypes
too, and a request that is nearer to one of those loses twice the difference.
"""

import keras
import numpy as np
import tensorflow as tf

from kdc.ops.plain import rows_of
from kdc.routing.preprocessor import NO_DOMAIN
from kdc.training.blocks import Block

_LEAST_EXAMPLES = 3  # In a mean. A text can be partly recovered from its own vector.
_OUT_OF_SCOPE_WEIGHT = 2.0


class Prototypes(Block):
    """A few means of each label's utterance vectors, at length one. The first label is `oos`.

    Unlike the head's vectors, which lean away from each other, their cosines mean the same on any data.
    """

    def __init__(self, domains: int, count: int, width: int) -> None:
        super().__init__(name="prototypes")
        self.vectors = self.add_weight(
            (1 + domains, count, width), "zeros", "float16", trainable=False, autocast=False, name="vectors"
        )

    def call(self, utterance: tf.Tensor, domain: tf.Tensor) -> tf.Tensor:
        """The best cosine with the domain's prototypes, which is lowered where one of `oos` is nearer."""
        unit = tf.math.l2_normalize(utterance, 1, epsilon=1e-6)
        labels = tf.stack([domain, tf.fill(tf.shape(domain), NO_DOMAIN)], 1) - NO_DOMAIN
        vectors = rows_of(self.vectors, labels)
        own, outside = tf.unstack(tf.reduce_max(tf.einsum("rlpw,rw->rlp", vectors, unit), 2), 2, axis=1)
        return tf.clip_by_value(own - _OUT_OF_SCOPE_WEIGHT * tf.nn.relu(outside - own), 0.0, 1.0)

    def store(self, utterances: np.ndarray, labels: np.ndarray, extend: bool = False) -> None:
        """Find the prototypes of the labels that are given. With `extend`, their old ones count too."""
        vectors = self.vectors.numpy()
        for label in np.unique(labels[labels >= NO_DOMAIN]):
            own, examples = vectors[label - NO_DOMAIN], _distinct(utterances[labels == label])
            if extend:
                examples = np.concatenate([examples, np.repeat(own[own.any(1)], _LEAST_EXAMPLES, 0)])
            if len(examples):
                own[:] = _means(examples.astype(np.float32), len(own))
        self.vectors.assign(vectors)

    def include(self, domain: int, utterances: np.ndarray) -> None:
        """Give a domain the prototypes of some examples, beside those that it has."""
        if len(examples := _distinct(utterances)):
            own = self.vectors.value[domain - NO_DOMAIN]
            own.assign(most_distinct(own.numpy(), _means(examples, len(own))))


def _distinct(vectors: np.ndarray) -> np.ndarray:
    """Without zeros and repeats, which may differ by rounding."""
    vectors = vectors[vectors.any(1)]
    places = vectors @ np.random.default_rng(0).normal(size=vectors.shape[1])
    vectors = vectors[np.argsort(places)]
    return vectors[np.abs(np.diff(vectors, axis=0, prepend=0)).max(1, initial=0) > 1e-4]


def _means(examples: np.ndarray, count: int) -> np.ndarray:
    """The mean of all, and then means around the examples that lie farthest from those so far."""
    means = np.zeros((count, examples.shape[1]), np.float32)
    means[0] = keras.utils.normalize(examples.mean(0))
    for number in range(1, min(count, len(examples) // _LEAST_EXAMPLES + 1)):
        farthest = examples[(examples @ means[:number].T).max(1).argmin()]
        # The mean of all would give away one or two that were left over.
        size = _LEAST_EXAMPLES if len(examples) >= 2 * _LEAST_EXAMPLES else len(examples)
        near, examples = np.split(examples[np.argsort(-examples @ farthest)], [size])
        means[number] = keras.utils.normalize(near.mean(0))
    return means


def most_distinct(own: np.ndarray, others: np.ndarray) -> np.ndarray:
    """As many prototypes as `own` has room for, each the farthest of the two sets from those before it."""
    candidates, chosen = np.concatenate([own, others]).astype(np.float32), np.zeros_like(own)
    candidates = candidates[candidates.any(1)]
    nearness = np.zeros(len(candidates))
    for number in range(min(len(own), len(candidates))):
        chosen[number] = candidates[nearness.argmin()]
        nearness = np.maximum(nearness, candidates @ chosen[number])
    return chosen
