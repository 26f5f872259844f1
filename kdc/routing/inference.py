"""Running a backbone over labelled rows, for calibration and for adding domains."""

from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from kdc.parallel import side_by_side
from kdc.routing.backbone import RouterBackbone
from kdc.routing.calibration import CalibrationData
from kdc.routing.heads import by_domain
from kdc.routing.preprocessor import NO_DOMAIN, Features, RouterPreprocessor
from kdc.training.inputs import preprocessed

_BEST = 64  # The best domains of a row, which hold nearly all of its score.


def label_targets(inputs: Features, label: tf.Tensor, domains: int) -> tf.Tensor:
    """`[rows, domains]`, with 1 for each domain that is right."""
    return by_domain(inputs["labels"] if "labels" in inputs else label[:, None], domains)


def label_ranks(logits: tf.Tensor, targets: tf.Tensor) -> tf.Tensor:
    """The best label's rank, from 1, with ties in the domains' order. It is inf where no domain is right."""
    own, label = tf.math.top_k(tf.where(targets > 0, logits, -np.inf))
    earlier = tf.range(tf.shape(logits)[1]) < label
    ahead = tf.cast((logits > own) | (earlier & tf.equal(logits, own)), tf.float32)
    return tf.where(tf.reduce_any(targets > 0, 1), 1 + tf.reduce_sum(ahead, 1), np.inf)


class Inferred(NamedTuple):
    """An entry for each row."""

    data: CalibrationData
    utterances: np.ndarray  # `u`, at length one.
    labels: np.ndarray
    best: np.ndarray  # The domain that suits the text best.


class Inference:
    """Called on a dataset, it says how the model does on each row."""

    def __init__(self, preprocessor: RouterPreprocessor, backbone: RouterBackbone) -> None:
        def infer(inputs: Features, label: tf.Tensor) -> tuple[tf.Tensor, ...]:
            outputs = backbone(inputs)
            best = tf.math.top_k(outputs["logits"], min(_BEST, backbone.head.domains)).values
            ranks = label_ranks(outputs["logits"], label_targets(inputs, label, backbone.head.domains))
            data = label == NO_DOMAIN, ranks, best, backbone.in_scope(outputs)
            return *data, tf.math.l2_normalize(outputs["utterance"], 1), label, tf.argmax(outputs["match"], 1)

        def preprocess(x: Features, y: tf.Tensor, split: bool) -> Any:
            return preprocessed(preprocessor, (x, y), split=split)

        self._preprocess, self._infer = (tf.function(each, autograph=False) for each in (preprocess, infer))

    def __call__(self, batches: tf.data.Dataset, split: bool = True) -> Inferred:
        """Without `split`, each text is read whole."""
        batches = self.preprocess(batches, split)
        infer = self._infer.get_concrete_function(*batches.element_spec)
        *data, utterances, labels, best = map(
            np.concatenate, zip(*side_by_side(lambda batch: infer(*batch), batches), strict=True)
        )
        return Inferred(CalibrationData(*data), utterances, labels, best)

    def preprocess(self, batches: tf.data.Dataset, split: bool) -> tf.data.Dataset:
        return batches.map(
            tf.autograph.experimental.do_not_convert(lambda x, y, *_: self._preprocess(x, y, split))
        )
