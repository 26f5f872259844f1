"""What a router works out from its trained weights: prototypes, small talk, temperature and threshold.

`fit` sets the threshold of a router with prototypes in one of three ways:

- By default it lies `threshold_margin` of the way to 1 from the median `in_scope` of texts of random words.
  It is at most 0.25 more than the margin, or 0.05 above that median if that is more.
- With 20 or more `oos` rows in dev, it handles the most dev rows rightly, supposing that at least a tenth of
  traffic is out of scope. It rises at most 0.1 above the default.
- With another dev set of 100 or more rows, it is the default, or less if that would cost over ten points of
  dev accuracy.

`paper`, `pretrained=None`, `vectors` and the BiLSTM for plentiful data have no prototypes, and need a dev
set. Their threshold gives up about one point of its accuracy. It is at most 0.8, because near copies of the
training rows would otherwise shut out new wording, and from 0.4 to 0.5 with under 100 dev rows. If dev's
`oos` rows all fall short of it, it drops halfway to the highest of them, or to 0.5 if that is more: 0.8
becomes 0.7 where that row has 0.6.
"""

import logging
import re
from random import Random
from typing import Any

import numpy as np
import tensorflow as tf

from kdc.errors import KdcError
from kdc.records import Utterance
from kdc.routing.cache import VectorCache
from kdc.routing.calibration import (
    DEFAULT_THRESHOLD,
    MOST_THRESHOLD,
    CalibrationData,
    best_threshold,
    carry_threshold,
    fit_temperature,
    fit_threshold,
)
from kdc.routing.parts import SMALL_TALK
from kdc.routing.tools.usage import learn_words
from kdc.training.blocks import has_strings

log = logging.getLogger(__name__)

_MOST_ROWS = 60_000  # Of the training data, that prototypes are found from.
_COST = 0.01
# A dev set is seldom live traffic. It has to show much before it moves a threshold on prototypes.
_DEV_ROWS, _DEV_COST = 100, 0.1
_DEV_OUTSIDE_ROWS, _DEV_OUTSIDE_SHARE, _DEV_MOST_RISE = 20, 0.1, 0.1
_MOST_ABOVE_MARGIN, _LEAST_MARGIN = 0.25, 0.05
_RANDOM_TEXTS, _RANDOM_WORDS = 400, (1_000, 5_000)  # The fewest and the most words that they are drawn from.


class Finalizer:
    """It is made before `fit` changes any weight, and called at the end and for each checkpoint."""

    def __init__(
        self, model: Any, train: tf.data.Dataset, dev: tf.data.Dataset | None, fine_tuning: bool
    ) -> None:
        self.model, self.dev, self.threshold = model, dev, model.threshold
        prototypes = model.backbone.prototypes
        if prototypes or model.settings.transformer_shape:
            self.train = _weighted_rows(train.take(_MOST_ROWS // model.settings.batch_size)).cache()
            for _ in self.train:  # Read now, so that a checkpoint does not change how epochs are shuffled.
                pass
        if model.settings.transformer_shape:
            self._prepare_cache()
        self.old_prototypes = prototypes.vectors.numpy() if prototypes and fine_tuning else None
        self.calibrated = fine_tuning and (bool(prototypes) or self.threshold != DEFAULT_THRESHOLD)
        self.before = model.infer(dev).data if self.calibrated and dev is not None else None
        self.old_small_talk = model.backbone.parts and model.backbone.parts.small_talk.numpy()
        if dev is None and not (prototypes or fine_tuning or model.backbone.tools):
            log.warning("There is no dev set to fit rejection on: `model.calibrate(dev)` is still to do.")

    def _prepare_cache(self) -> None:
        model, encoder = self.model, self.model.backbone.encoder
        if encoder.trainable or model.settings.transformer_rate:
            model.preprocessor.cache = VectorCache()
            return
        for batches, split in ((self.train, False), (self.dev, True)):
            if batches is not None:
                ids = (x["token_ids"].numpy() for x, _ in model.inference.preprocess(batches, split))
                model.preprocessor.cache.fill(encoder, ids)

    def __call__(self) -> None:
        model = self.model
        if model.backbone.tools:
            self._store_words()
        elif model.backbone.prototypes:
            self._store_prototypes()
        elif model.examples:
            self._store_centres(
                model.infer(model.examples.rows, split=False).utterances, model.examples.labels
            )
        default = default_threshold(model)
        if parts := model.backbone.parts:
            parts.small_talk.assign(self.old_small_talk)
            if model.backbone.prototypes:
                parts.threshold.assign(default)
            mark_small_talk(model)
        if model.backbone.tools:  # Dev rows show no threshold that suits the tools that they do not use.
            if self.dev is not None:
                set_temperature(model, model.infer(self.dev).data)
        elif self.before is not None:
            model.threshold = carry_threshold(self.threshold, self.before, model.infer(self.dev).data)
        elif self.dev is not None:
            set_temperature(model, data := model.infer(self.dev).data)
            model.threshold = self._dev_threshold(data, default)
        elif model.backbone.prototypes and not self.calibrated:
            model.threshold = default

    def _dev_threshold(self, data: CalibrationData, default: float) -> float:
        if not self.model.backbone.prototypes:
            return fit_threshold(data, _COST, None)
        if data.outside.sum() >= _DEV_OUTSIDE_ROWS:
            return min(best_threshold(data, default, _DEV_OUTSIDE_SHARE), default + _DEV_MOST_RISE)
        if (~data.outside).sum() >= _DEV_ROWS:
            return fit_threshold(data, _DEV_COST, None, default, most=default)
        return default

    def _store_words(self) -> None:
        model, tools = self.model, self.model.backbone.tools
        examples = (
            (ids, label)
            for x, _ in model.inference.preprocess(self.train, False).as_numpy_iterator()
            for ids, labels in zip(x["token_ids"][x["text"]], x["labels"], strict=True)
            for label in labels[labels >= 0].tolist()
        )
        terms, weights = tools.usage_terms.numpy(), tools.usage_weights.numpy()
        learn_words(terms, weights, examples, model.tokenizer.spellings)
        tools.usage_terms.assign(terms)
        tools.usage_weights.assign(weights)

    def _store_prototypes(self) -> None:
        model, prototypes = self.model, self.model.backbone.prototypes
        _, utterances, labels, _ = model.infer(self.train, split=False)
        absent = np.flatnonzero(~np.isin(model.examples.labels, labels)).tolist() if model.examples else []
        if absent:
            more = model.infer([model.examples.rows[number] for number in absent], split=False)
            utterances, labels = np.r_[utterances, more.utterances], np.r_[labels, more.labels]
        if self.old_prototypes is not None:
            prototypes.vectors.assign(self.old_prototypes)
        prototypes.store(utterances, labels, extend=self.old_prototypes is not None)
        if self.old_prototypes is None:
            self._store_centres(utterances, labels)

    def _store_centres(self, utterances: np.ndarray, labels: np.ndarray) -> None:
        """Keep the mean of each domain's unit utterance vectors, which `add` needs."""
        head = self.model.backbone.head
        head.centres.assign(tf.math.unsorted_segment_mean(utterances, labels, head.domains))


def _weighted_rows(batches: tf.data.Dataset) -> tf.data.Dataset:
    """Without the rows whose weight is zero."""

    def keep(x: Any, y: tf.Tensor, weight: tf.Tensor) -> Any:
        return tf.nest.map_structure(lambda part: tf.boolean_mask(part, weight > 0), (x, y))

    spec = batches.element_spec
    return (
        batches.map(keep) if isinstance(spec, tuple) and len(spec) == 3 and has_strings(spec[0]) else batches
    )


def mark_small_talk(model: Any) -> None:
    if model.backbone.parts:
        found = model.infer([Utterance(text, "oos") for text in SMALL_TALK], split=False)
        model.backbone.parts.mark(found.best, found.data.in_scope)


def default_threshold(model: Any) -> float:
    """For prototypes, it lies a margin above the median `in_scope` of texts of random words.

    How near unrelated texts come differs with the encoder, the number of domains and the length of training.
    """
    if not model.backbone.prototypes:
        return DEFAULT_THRESHOLD
    # A BiLSTM's words outside a to z are all from the data.
    word = re.compile(r" [^\W\d_]{2,}" if model.settings.transformer_shape else " [a-z]{2,}")
    known, (fewest, most) = set(model.preprocessor.corrector.words), _RANDOM_WORDS
    words = [piece for piece in model.tokenizer.pieces if word.fullmatch(piece) and piece not in known]
    if len(words) < fewest:
        return DEFAULT_THRESHOLD
    random = Random(0)
    texts = ("".join(random.choices(words[:most], k=random.randint(2, 6))) for _ in range(_RANDOM_TEXTS))
    usual = np.median(model.infer([Utterance(text, "oos") for text in texts], split=False).data.in_scope)
    margin = model.settings.threshold_margin
    # Long training on few domains draws every text near one of them, but new wording no nearer.
    highest = max(_MOST_ABOVE_MARGIN + margin, usual + _LEAST_MARGIN)
    return float(min(usual + margin * (1 - usual), highest))


def set_temperature(model: Any, data: CalibrationData) -> None:
    if not np.isfinite(data.rank).any():
        log.warning("No dev row has a label that the model knows, so scores could not be calibrated.")
    elif model.settings.head == "matching":  # The paper's sigmoid scores stay as they are.
        model.backbone.temperature.assign(fit_temperature(data))


def choose_threshold(
    model: Any, data: CalibrationData, cost: float | None, false_acceptance: float | None
) -> float:
    """See `DomainClassifier.calibrate`."""
    if cost is not None or false_acceptance is not None:
        return fit_threshold(data, cost or 0.0, false_acceptance, default_threshold(model))
    if data.outside.all():
        raise KdcError(
            "Every row is labelled oos. Add rows that are in scope, or give a false-acceptance rate."
        )
    if data.outside.any():
        return best_threshold(data, model.threshold)
    default = default_threshold(model)
    most = default if model.backbone.prototypes or model.backbone.tools else MOST_THRESHOLD
    return fit_threshold(data, _COST, None, default, most)
