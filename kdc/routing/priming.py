"""Starting a network from the training data, so that it routes before it is trained."""

from collections.abc import Sequence
from typing import NamedTuple

import keras
import numpy as np
import tensorflow as tf

from kdc.layers.tokenizer import RESERVED
from kdc.records import Utterance
from kdc.routing.batch import RequestReader
from kdc.routing.groundwork import sample
from kdc.routing.network import RouterNetwork, bags
from kdc.routing.rivals import find_rivals, taste_factors

_SAMPLE = 200_000  # Rows.
_EXAMPLES = 20  # Of each domain, that its centre is found from.
_WORD_SCALE = 0.3  # The spread of a word vector's entries.
_PRETRAINED_PACE, _NEW_PACE = 0.1, 2.0


class Examples(NamedTuple):
    rows: list[Utterance]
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


def prime(network: RouterNetwork, reader: RequestReader, rows: Sequence[Utterance]) -> Examples:
    """Set the domains' vectors, rivals, popularity and taste factors, and return a few rows of each."""
    head, domains = network.head, reader.domains
    numbers = {name: number for number, name in enumerate(domains)}
    labels = np.fromiter((numbers.get(row.label or "", -1) for row in rows), int)
    counts = np.bincount(labels[labels >= 0], minlength=len(domains))
    head.popularity.assign(np.log(counts / counts.mean()))

    order = np.lexsort((np.random.default_rng(0).random(len(rows)), labels))[(labels < 0).sum() :]
    few = np.concatenate([own[:_EXAMPLES] for own in np.split(order, np.cumsum(counts)[:-1])])
    examples = Examples([rows[number] for number in few], labels[few])
    chosen = examples.rows + sample(rows, _SAMPLE, 0)  # So every domain is there, however rare.
    pairs = sorted({(row.text, numbers[row.label]) for row in chosen if row.label in numbers})
    texts, which = np.unique(np.array([text for text, _ in pairs], object), return_inverse=True)
    vectors, labels = _directions(network, reader, texts)[which], np.array([label for _, label in pairs])

    groups = np.arange(len(domains))
    enabled_sets = sorted(
        {tuple(sorted({numbers[name] for name in row.enabled if name in numbers})) for row in chosen} - {()}
    )
    if enabled_sets and head.settings.rival_weight:  # Without them, nothing could choose among rivals.
        groups = find_rivals(vectors, labels, len(domains))
    if not enabled_sets:
        head.assume_bonus()
    head.groups.assign(groups)
    head.factors.assign(taste_factors(enabled_sets, len(domains), head.settings.taste_rank))

    # Each vector starts at its group's mean utterance, less what all utterances share.
    centres = np.zeros(head.attention.vectors.shape, np.float32)
    np.add.at(centres, groups[labels], vectors - vectors.mean(0) * (1 - 1 / len(set(groups))))
    head.attention.vectors.assign(keras.utils.normalize(centres[groups]))
    return examples


def _directions(network: RouterNetwork, reader: RequestReader, texts: np.ndarray) -> np.ndarray:
    """The sum of each text's word vectors, at length one."""
    chunks = map(tf.constant, np.array_split(texts, len(texts) // 2048 + 1))
    return keras.utils.normalize(
        np.concatenate([bags(*network.look_up(reader.tokenizer.encode(chunk))) for chunk in chunks])
    )
