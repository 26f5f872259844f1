"""Initializing a backbone from the training data, so that it routes before it is trained."""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from kdc.ops.sequences import Sequences
from kdc.records import Utterance
from kdc.routing.backbone import RouterBackbone
from kdc.routing.initialization.clusters import domain_factors, find_clusters
from kdc.routing.initialization.statistics import Statistics
from kdc.routing.settings import TRANSFORMER
from kdc.splitting import sample
from kdc.spool import Spool
from kdc.text.characters import RESERVED
from kdc.training.strategy import outside_strategy

_SAMPLE = 200_000  # Rows.
_EXAMPLES = 20  # Of each domain, that its centre is found from.
_CHUNK = 4096  # Texts that are encoded together.
_WORD_SCALE = 0.3  # The spread of a word vector's entries.
_PRETRAINED_RATE, _NEW_RATE = 0.1, 2.0  # Learning-rate multipliers.
_HEAD_BATCH, _HEAD_STEPS, _HEAD_EPOCHS = 512, 200, 20  # The steps are the fewest.

Encode = Callable[[Sequence[str]], np.ndarray]


class Examples(NamedTuple):
    rows: Sequence[Utterance]
    labels: np.ndarray


def initialize_word_vectors(backbone: RouterBackbone, given: dict[int, np.ndarray]) -> None:
    table, multipliers = backbone.encoder.word_vectors.numpy(), backbone.multipliers.numpy()
    for number, vector in given.items():
        table[number] = vector
    if backbone.settings.head == "matching":
        multipliers[:] = _NEW_RATE
        multipliers[list(given)] = _PRETRAINED_RATE
        table = keras.utils.normalize(table) * (_WORD_SCALE * table.shape[1] ** 0.5 / multipliers[:, None])
        table[: len(RESERVED)] = 0
    backbone.encoder.word_vectors.assign(table)
    backbone.multipliers.assign(multipliers)


def initialize_head(
    model: Any, rows: Sequence[Utterance], statistics: Statistics, encode: Encode
) -> Examples:
    """Set the domains' vectors, clusters, popularity and factors, and return a few rows of each."""
    head, settings, domains, labels = (
        model.backbone.head,
        model.settings,
        statistics.domains,
        statistics.labels,
    )
    counts = np.bincount(labels[labels >= 0], minlength=len(domains))
    if (
        statistics.has_enabled or not settings.prototypes
    ):  # Examples that were written by hand are no traffic.
        head.popularity.assign(np.log(counts / counts.mean()))

    few = _some_of_each(labels, _EXAMPLES)
    chosen = sorted({*few.tolist(), *sample(range(len(rows)), _SAMPLE, 0)})  # So even a rare domain is there.
    examples = Examples(Spool(rows[number] for number in few), labels[few])
    given = chain((rows[number] for number in chosen), model.preprocessor.name_examples)
    texts, labels, enabled_sets = _distinct(given, domains)
    if settings.encoder == TRANSFORMER and len(texts) > settings.encoded_texts:
        kept = _some_of_each(labels, max(settings.encoded_texts // len(domains), _EXAMPLES))
        texts, labels = [texts[number] for number in kept], labels[kept]

    head.factors.assign(domain_factors(enabled_sets, len(domains), settings.user_factors))
    vectors, clusters = encode(texts), np.arange(len(domains))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-7)
    if enabled_sets and settings.cluster_weight:  # Without them, nothing could choose among duplicates.
        clusters = find_clusters(vectors, labels, len(domains))
    if not enabled_sets or settings.encoder == TRANSFORMER:  # Whose training has too few steps to find it.
        head.assume_bonus()
    head.clusters.assign(clusters)
    if model.backbone.prototypes:
        model.backbone.prototypes.store(vectors, labels)

    # Each vector starts at its cluster's mean utterance, less what all utterances share.
    distinct, clusters = np.unique(clusters, return_inverse=True)
    centres = np.zeros((len(distinct), vectors.shape[1]), np.float32)
    np.add.at(centres, clusters[labels], vectors)
    centres -= np.bincount(clusters[labels])[:, None] * vectors.mean(0) * (1 - 1 / len(distinct))
    centres = keras.utils.normalize(centres)
    if settings.encoder == TRANSFORMER:
        centres = outside_strategy(_fit_vectors, centres, settings.sharpness * vectors, clusters[labels])
    head.attention.vectors.assign(centres[clusters])
    return examples


def _some_of_each(labels: np.ndarray, most: int) -> np.ndarray:
    """The places of up to so many random rows of each domain."""
    order = np.lexsort((np.random.default_rng(0).random(len(labels)), labels))[(labels < 0).sum() :]
    ends = np.cumsum(np.bincount(labels[labels >= 0]))[:-1]
    return np.concatenate([own[:most] for own in np.split(order, ends)])


def _fit_vectors(start: np.ndarray, inputs: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """A logistic regression whose weights are unit vectors."""
    steps, random = max(_HEAD_STEPS, _HEAD_EPOCHS * len(labels) // _HEAD_BATCH), np.random.default_rng(0)
    vectors = keras.Variable(start, dtype="float32")
    optimizer = keras.optimizers.Adam(keras.optimizers.schedules.PolynomialDecay(0.006, steps, 0.0))

    @tf.function(autograph=False)
    def step(batch: tf.Tensor, wanted: tf.Tensor) -> None:
        with tf.GradientTape() as tape:
            logits = tf.matmul(batch, tf.math.l2_normalize(vectors, 1), transpose_b=True)
            loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(wanted, logits))
        optimizer.apply(tape.gradient(loss, [vectors]), [vectors])

    for _ in range(steps):
        chosen = random.choice(len(labels), min(_HEAD_BATCH, len(labels)), replace=False)
        step(inputs[chosen], labels[chosen])
    return keras.utils.normalize(vectors.numpy())


def _distinct(
    rows: Iterable[Utterance], domains: Sequence[str]
) -> tuple[Sequence[str], np.ndarray, list[tuple[int, ...]]]:
    """The texts and labels of the distinct pairs of them, and the distinct enabled sets, all sorted."""
    numbers = {name: number for number, name in enumerate(domains)}
    pairs, enabled_sets = set(), set()
    for row in rows:
        if row.label in numbers:
            pairs.add((row.text, numbers[row.label]))
        enabled_sets.add(tuple(sorted({numbers[name] for name in row.enabled if name in numbers})))
    texts, labels = zip(*sorted(pairs), strict=True)
    return texts, np.array(labels), sorted(enabled_sets - {()})


def bag_encoder(model: Any) -> Encode:
    """A function from texts to the sums of their word vectors."""

    def encode(texts: Sequence[str]) -> np.ndarray:
        vectors = np.empty((len(texts), model.settings.word_width), np.float32)
        for start in range(0, len(texts), _CHUNK):
            inputs = model.backbone.embed(model.preprocessor(texts[start : start + _CHUNK], split=False))
            sums = Sequences.from_padded(inputs["token_ids"]).bags(inputs["embeddings"]).numpy()
            vectors[start : start + _CHUNK] = sums[inputs["text"]]
        return vectors

    return encode
