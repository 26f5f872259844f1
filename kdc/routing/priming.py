"""Starting a network from the training data, so that it routes before it is trained."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import keras
import numpy as np
import tensorflow as tf

from kdc.layers.sequences import Sequences
from kdc.layers.tokenizer import RESERVED
from kdc.records import Utterance
from kdc.routing.batch import RequestReader
from kdc.routing.census import Census
from kdc.routing.network import RouterNetwork
from kdc.routing.rivals import find_rivals, taste_factors
from kdc.splitting import sample
from kdc.spool import Spool

_SAMPLE = 200_000  # Rows.
_EXAMPLES = 20  # Of each domain, that its centre is found from.
_CHUNK = 4096  # Texts that are encoded together.
_WORD_SCALE = 0.3  # The spread of a word vector's entries.
_PRETRAINED_PACE, _NEW_PACE = 0.1, 2.0


class Examples(NamedTuple):
    rows: Sequence[Utterance]
    labels: np.ndarray


def start_word_vectors(network: RouterNetwork, given: dict[int, np.ndarray]) -> None:
    table, paces = network.encoder.word_vectors.numpy(), network.paces.numpy()
    for number, vector in given.items():
        table[number] = vector
    if network.settings.head == "matching":
        paces[:] = _NEW_PACE
        paces[list(given)] = _PRETRAINED_PACE
        table = keras.utils.normalize(table) * (_WORD_SCALE * table.shape[1] ** 0.5 / paces[:, None])
        table[: len(RESERVED)] = 0
    network.encoder.word_vectors.assign(table)
    network.paces.assign(paces)


def prime(
    network: RouterNetwork, reader: RequestReader, rows: Sequence[Utterance], census: Census
) -> Examples:
    """Set the domains' vectors, rivals, popularity and taste factors, and return a few rows of each."""
    head, domains, labels = network.head, census.domains, census.labels
    counts = np.bincount(labels[labels >= 0], minlength=len(domains))
    head.popularity.assign(np.log(counts / counts.mean()))

    order = np.lexsort((np.random.default_rng(0).random(len(rows)), labels))[(labels < 0).sum() :]
    few = np.concatenate([own[:_EXAMPLES] for own in np.split(order, np.cumsum(counts)[:-1])])
    chosen = sorted({*few.tolist(), *sample(range(len(rows)), _SAMPLE, 0)})  # So even a rare domain is there.
    examples = Examples(Spool(rows[number] for number in few), labels[few])
    texts, labels, enabled_sets = _distinct((rows[number] for number in chosen), domains)

    head.factors.assign(taste_factors(enabled_sets, len(domains), head.settings.taste_rank))
    vectors, groups = _directions(network, reader, texts), np.arange(len(domains))
    if enabled_sets and head.settings.rival_weight:  # Without them, nothing could choose among rivals.
        groups = find_rivals(vectors, labels, len(domains))
    if not enabled_sets:
        head.assume_bonus()
    head.groups.assign(groups)

    # Each vector starts at its group's mean utterance, less what all utterances share.
    vectors -= vectors.mean(0) * (1 - 1 / len(set(groups)))
    centres = np.zeros(head.attention.vectors.shape, np.float32)
    np.add.at(centres, groups[labels], vectors)
    head.attention.vectors.assign(keras.utils.normalize(centres[groups]))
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


def _directions(network: RouterNetwork, reader: RequestReader, texts: Sequence[str]) -> np.ndarray:
    """The sum of each text's word vectors, at length one."""
    vectors = np.empty((len(texts), network.settings.word_width), np.float32)
    for start in range(0, len(texts), _CHUNK):
        distinct, which = tf.unique(tf.constant(texts[start : start + _CHUNK]))
        sums = Sequences.bags(*network.look_up(reader.tokenizer.encode(distinct))).numpy()
        vectors[start : start + _CHUNK] = keras.utils.normalize(sums)[which]
    return vectors
