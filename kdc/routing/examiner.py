"""Running a router over labelled rows, for calibration, evaluation and adding domains."""

import keras
import numpy as np
import tensorflow as tf

from kdc.layers.sequences import STRINGS
from kdc.routing.batch import NO_DOMAIN, Features, RequestReader
from kdc.routing.calibration import Evidence
from kdc.routing.network import RouterNetwork
from kdc.routing.verdict import label_ranks

_BEST = 64  # The best domains of a row, which hold nearly all of its score.


class Examiner:
    def __init__(self, network: RouterNetwork, reader: RequestReader) -> None:
        def examine(features: Features, names: tf.Tensor) -> tuple[Evidence, tf.Tensor]:
            requests, label = reader.read(features), reader.numbers(names)
            reading, verdict = network.judge(requests)
            best = tf.math.top_k(verdict.logits, min(_BEST, len(reader.domains))).values
            ranks, in_scope = label_ranks(verdict.logits, label), network.in_scope(verdict.match, requests)
            return Evidence(tf.equal(label, NO_DOMAIN), ranks, best, in_scope), reading.utterance

        self._fields = dict.fromkeys(reader.reads, STRINGS)
        self._traced = tf.function(examine, input_signature=[self._fields, STRINGS], autograph=False)

    def _examine(self, features: Features, names: tf.Tensor) -> tuple[Evidence, tf.Tensor]:
        return self._traced({name: features.get(name, tf.zeros_like(names)) for name in self._fields}, names)

    def evidence(self, batches: tf.data.Dataset) -> Evidence:
        return Evidence(
            *map(np.concatenate, zip(*(self._examine(*batch)[0] for batch in batches), strict=True))
        )

    def directions(self, batches: tf.data.Dataset) -> np.ndarray:
        """Each row's `u`, at length one."""
        return np.concatenate([keras.utils.normalize(self._examine(*batch)[1].numpy()) for batch in batches])
