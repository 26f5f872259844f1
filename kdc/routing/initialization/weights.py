"""Initializing a backbone from the training data, so that it routes before it is trained."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import keras
import numpy as np
import tensorflow as tf

from kdc.layers.tokenizer import RESERVED, Tokenizer
from kdc.ops.sequences import Sequences
from kdc.records import Utterance
from kdc.routing.backbone import RouterBackbone
from kdc.routing.initialization.clusters import domain_factors, find_clusters
from kdc.routing.initialization.statistics import Statistics
from kdc.splitting import sample
from kdc.spool import Spool

_SAMPLE = 200_000  # Rows.
_EXAMPLES = 20  # Of each domain, that its centre is found from.
_CHUNK = 4096  # Texts that are encoded together.
_WORD_SCALE = 0.3  # The spread of a word vector's entries.
_PRETRAINED_RATE, _NEW_RATE = 0.1, 2.0  # Learning-rate multipliers.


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
    backbone: RouterBackbone, tokenizer: Tokenizer, rows: Sequence[Utterance], statistics: Statistics
) -> Examples:
    """Set the domains' vectors, clusters, popularity and factors, and return a few rows of each."""
    head, domains, labels = backbone.head, statistics.domains, statistics.labels
    counts = np.bincount(labels[labels >= 0], minlength=len(domains))
    head.popularity.assign(np.log(counts / counts.mean()))

    order = np.lexsort((np.random.default_rng(0).random(len(rows)), labels))[(labels < 0).sum() :]
    few = np.concatenate([own[:_EXAMPLES] for own in np.split(order, np.cumsum(counts)[:-1])])
    chosen = sorted({*few.tolist(), *sample(range(len(rows)), _SAMPLE, 0)})  # So even a rare domain is there.
    examples = Examples(Spool(rows[number] for number in few), labels[few])
    texts, labels, enabled_sets = _distinct((rows[number] for number in chosen), domains)

    head.factors.assign(domain_factors(enabled_sets, len(domains), head.settings.user_factors))
    vectors, clusters = _directions(backbone, tokenizer, texts), np.arange(len(domains))
    if enabled_sets and head.settings.cluster_weight:  # Without them, nothing could choose among duplicates.
        clusters = find_clusters(vectors, labels, len(domains))
    if not enabled_sets:
        head.assume_bonus()
    head.clusters.assign(clusters)

    # Each vector starts at its cluster's mean utterance, less what all utterances share.
    vectors -= vectors.mean(0) * (1 - 1 / len(set(clusters)))
    centres = np.zeros(head.attention.vectors.shape, np.float32)
    np.add.at(centres, clusters[labels], vectors)
    head.attention.vectors.assign(keras.utils.normalize(centres[clusters]))
    return examples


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


def _directions(backbone: RouterBackbone, tokenizer: Tokenizer, texts: Sequence[str]) -> np.ndarray:
    """The sum of each text's word vectors, at length one."""
    vectors = np.empty((len(texts), backbone.settings.word_width), np.float32)
    for start in range(0, len(texts), _CHUNK):
        distinct, which = tf.unique(tf.constant(texts[start : start + _CHUNK]))
        inputs = backbone.embed({"token_ids": tokenizer(distinct)})
        sums = Sequences.from_padded(inputs["token_ids"]).bags(inputs["embeddings"]).numpy()
        vectors[start : start + _CHUNK] = keras.utils.normalize(sums)[which]
    return vectors
