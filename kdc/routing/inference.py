"""Running a backbone over labelled rows, for calibration and for adding domains."""

import numpy as np
import tensorflow as tf

from kdc.routing.backbone import RouterBackbone
from kdc.routing.calibration import CalibrationData
from kdc.routing.preprocessor import NO_DOMAIN, Features, RouterPreprocessor
from kdc.training.inputs import preprocessed

_BEST = 64  # The best domains of a row, which hold nearly all of its score.


def label_ranks(logits: tf.Tensor, label: tf.Tensor) -> tf.Tensor:
    """Each label's rank, from 1, with ties in the domains' order. A label that is no domain has inf."""
    own = tf.gather(logits, tf.maximum(label, 0)[:, None], batch_dims=1)
    earlier = tf.range(tf.shape(logits)[1]) < label[:, None]
    ahead = tf.cast((logits > own) | (earlier & tf.equal(logits, own)), tf.float32)
    return tf.where(label >= 0, 1 + tf.reduce_sum(ahead, 1), np.inf)


class Inference:
    """Called on a dataset, it says how the model does on each row, and gives each row's `u` at length one."""

    def __init__(self, preprocessor: RouterPreprocessor, backbone: RouterBackbone) -> None:
        def infer(batch: tuple[Features, tf.Tensor]) -> tuple[tf.Tensor, ...]:
            inputs, label = preprocessed(preprocessor, batch)
            outputs = backbone(inputs)
            best = tf.math.top_k(outputs["logits"], min(_BEST, backbone.head.domains)).values
            ranks, in_scope = (
                label_ranks(outputs["logits"], label),
                backbone.in_scope(outputs["match"], inputs),
            )
            return label == NO_DOMAIN, ranks, best, in_scope, tf.math.l2_normalize(outputs["utterance"], 1)

        self._infer = tf.function(infer, autograph=False)

    def __call__(self, batches: tf.data.Dataset) -> tuple[CalibrationData, np.ndarray]:
        infer = self._infer.get_concrete_function(batches.element_spec[:2])
        *data, vectors = map(np.concatenate, zip(*(infer(batch[:2]) for batch in batches), strict=True))
        return CalibrationData(*data), vectors
