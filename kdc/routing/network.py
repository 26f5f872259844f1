"""All of a router's weights, and its forward pass."""

from typing import NamedTuple

import keras
import tensorflow as tf

from kdc.layers.encoder import SentenceEncoder
from kdc.layers.noise import SILENCE, Noise
from kdc.layers.sequences import Sequences
from kdc.routing.batch import Requests
from kdc.routing.calibration import DEFAULT_THRESHOLD
from kdc.routing.history import HistoryReader
from kdc.routing.matching_head import MatchingHead
from kdc.routing.paper_head import PaperHead
from kdc.routing.settings import RouterSettings
from kdc.routing.verdict import Verdict

_SOFTENING = 4.0  # Keeps `in_scope` away from 1, where floats could not tell requests apart.


class Reading(NamedTuple):
    """What the text and the history say, before the enabled set is looked at."""

    texts: tf.Tensor  # [texts, width] Each on its own.
    utterance: tf.Tensor  # [rows, width] u
    history_weights: tf.Tensor  # [rows, turns]


class RouterNetwork(keras.layers.Layer):
    def __init__(self, settings: RouterSettings, pieces: int, domains: int, with_history: bool) -> None:
        super().__init__()
        self.settings = settings
        self.encoder = SentenceEncoder(
            pieces, settings.word_width, settings.units, settings.encoder, settings.dropout
        )
        width = self.encoder.width
        if settings.head == "paper":
            self.head, self.correction = PaperHead(settings, width, domains), None
        else:
            self.correction = keras.layers.Dense(settings.word_width, kernel_initializer="zeros")
            self.correction.build((None, width))
            width = settings.word_width
            self.head = MatchingHead(settings, width, domains)
        self.history = HistoryReader(settings, width) if with_history else None
        # A word's vector is its stored row times its pace. Adam's steps do not depend on scale, so a
        # pretrained vector, which is stored large and has a small pace, learns slowly.
        self.paces = self._fixed("paces", (pieces,), 1.0)
        self.temperature = self._fixed("temperature", (), 1.0)
        self.threshold = self._fixed("threshold", (), DEFAULT_THRESHOLD)
        self.built = True

    def _fixed(self, name: str, shape: tuple[int, ...], value: float) -> keras.Variable:
        return self.add_weight(shape, keras.initializers.Constant(value), trainable=False, name=name)

    def look_up(self, pieces: Sequences) -> tuple[Sequences, tf.Tensor]:
        """The vectors of the distinct pieces, and the texts as row numbers in them."""
        distinct, which = tf.unique(pieces.values)
        vectors = self.encoder.look_up(distinct) * tf.gather(self.paces.value, distinct)[:, None]
        return pieces._replace(values=which), vectors

    def embed(self, pieces: Sequences, vectors: tf.Tensor, noise: Noise = SILENCE) -> tf.Tensor:
        """A vector for each text, from what `look_up` gives."""
        texts = self.encoder.read(pieces, vectors, noise).texts
        if self.correction is None:
            return texts
        # The encoder corrects a bag of word vectors, which means something from the first step.
        return pieces.bags(vectors) + self.correction(noise.dropout(texts, self.settings.dropout))

    def read(self, requests: Requests, texts: tf.Tensor, noise: Noise = SILENCE) -> Reading:
        own = tf.gather(texts, requests.text)
        if self.history is None:
            return Reading(texts, own, own[:, :0])
        return Reading(texts, *self.history.read(own, texts, requests.history, noise))

    def judge(self, requests: Requests) -> tuple[Reading, Verdict]:
        """The whole forward pass, for inference."""
        reading = self.read(requests, self.embed(*self.look_up(requests.pieces)))
        return reading, self.head.judge(reading.utterance, requests.enabled)

    def scores(self, logits: tf.Tensor) -> tf.Tensor:
        return self.head.activate(logits / self.temperature)

    def in_scope(self, match: tf.Tensor, requests: Requests) -> tf.Tensor:
        """What the threshold is applied to."""
        return tf.where(requests.legible, tf.sigmoid(self.head.scope(match) / _SOFTENING), 0.0)
