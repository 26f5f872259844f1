"""All of a router's weights, and its forward pass."""

from typing import Any

import keras
import tensorflow as tf

from kdc.layers import SentenceEncoder
from kdc.layers.tokenizer import END
from kdc.ops.random import dropout, split_seed
from kdc.ops.sequences import Sequences
from kdc.routing.calibration import DEFAULT_THRESHOLD
from kdc.routing.heads import MatchingHead, Outputs, PaperHead
from kdc.routing.history import HistoryEncoder
from kdc.routing.settings import RouterSettings
from kdc.training.blocks import Backbone, dense

_SOFTENING = 4.0  # Keeps `in_scope` away from 1, where floats could not tell requests apart.


@keras.saving.register_keras_serializable("kdc")
class RouterBackbone(Backbone):
    """Takes what `RouterPreprocessor` gives, and returns the head's outputs and these.

    | Output | Shape | Holds |
    |---|---|---|
    | `texts` | `[texts, width]` | A vector for each text on its own |
    | `utterance` | `[rows, width]` | `u`, which has read the history too |
    | `history_attention` | `[rows, turns]` | The weight of each earlier turn |
    """

    def __init__(self, settings: Any, pieces: int, domains: int, with_history: bool, **kwargs: Any) -> None:
        sizes = {"pieces": pieces, "domains": domains, "with_history": with_history}
        super().__init__(settings := RouterSettings.of(settings), sizes, **kwargs)
        self.encoder = SentenceEncoder(
            pieces, settings.word_width, settings.units, settings.encoder, settings.dropout, name="encoder"
        )
        width = self.encoder.width
        if settings.head == "paper":
            self.head, self.correction = PaperHead(settings, width, domains), None
        else:
            self.correction = dense(
                width, width := settings.word_width, "correction", kernel_initializer="zeros"
            )
            self.head = MatchingHead(settings, width, domains)
        self.history = HistoryEncoder(settings, width) if with_history else None
        # A word's vector is its stored row times its multiplier. Adam's steps do not depend on scale, so
        # that multiplies the row's learning rate.
        self.multipliers = self._fixed("multipliers", (pieces,), 1.0)
        self.temperature = self._fixed("temperature", (), 1.0)
        self.threshold = self._fixed("threshold", (), DEFAULT_THRESHOLD)

    def _fixed(self, name: str, shape: tuple[int, ...], value: float) -> keras.Variable:
        return self.add_weight(shape, keras.initializers.Constant(value), trainable=False, name=name)

    def embed(self, inputs: Outputs) -> Outputs:
        """The inputs with `embeddings` for their distinct pieces, and `token_ids` as rows of those."""
        rows, vectors, ids = self.encoder.look_up(inputs["token_ids"])
        return inputs | {
            "token_ids": rows,
            "embeddings": vectors * tf.gather(self.multipliers.value, ids)[:, None],
        }

    def call(self, inputs: Outputs, training: bool = False, seed: Any = None) -> Outputs:
        encoder_seed, correction_seed, history_seed = split_seed(seed, 3, training)
        inputs = inputs if "embeddings" in inputs else self.embed(inputs)
        token_ids, embeddings = inputs["token_ids"], inputs["embeddings"]
        texts = self.encoder(token_ids, training=training, seed=encoder_seed, embeddings=embeddings)
        texts = tf.cast(texts, tf.float32)
        if self.correction is not None:
            # The encoder corrects a bag of word vectors, which means something from the first step.
            correction = self.correction(dropout(texts, self.settings.dropout, correction_seed))
            texts = Sequences.from_padded(token_ids).bags(embeddings) + correction
        utterance = tf.gather(texts, inputs["text"])
        weights = utterance[:, :0]
        if self.history is not None:
            utterance, weights = self.history(
                utterance, texts, inputs["history"], training=training, seed=history_seed
            )
        own = {"texts": texts, "utterance": utterance, "history_attention": weights}
        return own | self.head(utterance, inputs["enabled"])

    def scores(self, logits: tf.Tensor) -> tf.Tensor:
        return self.head.activate(logits / self.temperature)

    def in_scope(self, match: tf.Tensor, inputs: Outputs) -> tf.Tensor:
        """What the threshold is applied to. It is 0 for a text with no piece that the vocabulary knows."""
        legible = tf.gather(tf.reduce_any(inputs["token_ids"] > END, 1), inputs["text"])
        return tf.where(legible, tf.sigmoid(self.head.scope(match) / _SOFTENING), 0.0)
