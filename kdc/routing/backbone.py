"""All of a router's weights, and its forward pass."""

from typing import Any

import keras
import tensorflow as tf

from kdc.layers import SentenceEncoder
from kdc.ops.plain import bags, distinct_ids, rows_of
from kdc.ops.random import dropout, split_seed
from kdc.routing.calibration import DEFAULT_THRESHOLD
from kdc.routing.heads import MatchingHead, Outputs, PaperHead, by_domain
from kdc.routing.history import HistoryEncoder
from kdc.routing.parts import PartSelector
from kdc.routing.prototypes import Prototypes
from kdc.routing.settings import RouterSettings
from kdc.routing.tools.matching import ToolMatcher
from kdc.routing.transformer import Transformer
from kdc.text.characters import END
from kdc.training.blocks import Backbone, dense

_SOFTENING = 4.0  # Keeps `in_scope` away from 1, where floats could not tell requests apart.
BARRED = -1e30  # The logit and the match of a domain that may not be chosen.


@keras.saving.register_keras_serializable("kdc")
class RouterBackbone(Backbone):
    """Takes what `RouterPreprocessor` gives, and returns the head's outputs and these.

    | Output | Shape | Holds |
    |---|---|---|
    | `texts` | `[texts, width]` | A vector for each text on its own |
    | `utterance` | `[rows, width]` | `u`, which has read the history too |
    | `history_attention` | `[rows, turns]` | The weight of each earlier turn |
    | `legible` | `[rows]` | Whether the text has a piece that the vocabulary knows |
    """

    def __init__(
        self,
        settings: Any,
        pieces: int,
        domains: int,
        with_history: bool,
        extra_vectors: int = 0,
        **kwargs: Any,
    ) -> None:
        sizes = {
            "pieces": pieces,
            "domains": domains,
            "with_history": with_history,
            "extra_vectors": extra_vectors,
        }
        super().__init__(settings := RouterSettings.of(settings), sizes, **kwargs)
        if settings.transformer_shape:
            self.encoder = Transformer(pieces, settings.transformer_shape, settings.dropout)
            self.encoder.trainable = settings.transformer_rate > 0
        else:
            self.encoder = SentenceEncoder(
                pieces,
                settings.word_width,
                settings.units,
                settings.encoder,
                settings.dropout,
                name="encoder",
            )
        width = self.encoder.width
        if settings.head == "paper":
            self.head, self.correction = PaperHead(settings, width, domains), None
        elif settings.transformer_shape:
            self.head, self.correction = MatchingHead(settings, width, domains, extra_vectors), None
        else:
            self.correction = dense(
                width, width := settings.word_width, "correction", kernel_initializer="zeros"
            )
            self.head = MatchingHead(settings, width, domains, extra_vectors)
        self.width, self.reads_history = width, with_history
        # It reads parts and history in its own way.
        self.tools = ToolMatcher(settings, pieces, domains, width) if settings.word_match else None
        self.history = HistoryEncoder(settings, width) if with_history and not self.tools else None
        self.prototypes = Prototypes(domains, settings.prototypes, width) if settings.prototypes else None
        has_parts = settings.split_above is not None and settings.head == "matching" and not self.tools
        self.parts = PartSelector(domains) if has_parts else None
        # A word's vector is its stored row times its multiplier. Adam's steps do not depend on scale, so
        # that multiplies the row's learning rate.
        self.multipliers = self._fixed("multipliers", (pieces,), 1.0)
        self.temperature = self._fixed("temperature", (), 1.0)
        self.threshold = self._fixed("threshold", (), DEFAULT_THRESHOLD)

    def _fixed(self, name: str, shape: tuple[int, ...], value: float) -> keras.Variable:
        return self.add_weight(shape, keras.initializers.Constant(value), trainable=False, name=name)

    def domain_weights(self) -> dict[str, keras.Variable]:
        """Those that end in a row for each domain, and that an edit changes."""
        if not isinstance(head := self.head, MatchingHead):
            return {}
        own = [head.attention.vectors, head.popularity, head.clusters, head.factors, head.centres]
        own += [self.parts.small_talk] if self.parts else []
        own += self.tools.domain_weights() if self.tools else []
        return {weight.name: weight for weight in own} | (
            {"prototypes": self.prototypes.vectors} if self.prototypes else {}
        )

    def embed(self, inputs: Outputs) -> Outputs:
        """The inputs with the distinct `pieces`, their `embeddings`, and `token_ids` as rows of those."""
        inputs = inputs | {"legible": tf.reduce_any(inputs["token_ids"] > END, 1)}
        if "texts" in inputs:  # They are encoded already.
            return inputs | dict(zip(("pieces", "token_ids"), distinct_ids(inputs["token_ids"]), strict=True))
        rows, vectors, ids = self.encoder.look_up(inputs["token_ids"])
        embeddings = vectors * rows_of(self.multipliers, ids)[:, None]
        return inputs | {"token_ids": rows, "pieces": ids, "embeddings": embeddings}

    def call(self, inputs: Outputs, training: bool = False, seed: Any = None) -> Outputs:
        *text_seeds, history_seed = split_seed(seed, 3, training)
        inputs = inputs if "embeddings" in inputs else self.embed(inputs)
        texts = self.encode(inputs, training, *text_seeds)
        chosen = self._choose_part(texts, inputs)
        utterance, legible = tf.gather(texts, chosen), tf.gather(inputs["legible"], chosen)
        weights, matched = utterance[:, :0], {}
        if self.tools is not None:
            matched["match"], weights = self.tools(texts, inputs, head=self.head, training=training)
        elif self.history is not None:
            utterance, weights = self.history(
                utterance, texts, inputs["history"], training=training, seed=history_seed
            )
        own = {"texts": texts, "utterance": utterance, "history_attention": weights, "legible": legible}
        return own | self.head(utterance, inputs["enabled"], **matched)

    def encode(
        self, inputs: Outputs, training: bool = False, seed: Any = None, correction_seed: Any = None
    ) -> tf.Tensor:
        """A vector for each text, from what `embed` gives, unless the inputs have those as `texts`."""
        if "texts" in inputs:
            return inputs["texts"]
        token_ids, embeddings = inputs["token_ids"], inputs["embeddings"]
        if "cached" in inputs:  # A text without pieces costs nothing, and gives zeros.
            token_ids = tf.where(tf.reduce_any(inputs["cached"] != 0, 1, keepdims=True), 0, token_ids)
        texts = self.encoder(token_ids, training=training, seed=seed, embeddings=embeddings)
        texts = tf.cast(texts, tf.float32) + inputs.get("cached", 0.0)
        if self.correction is None:
            return texts
        # The encoder corrects a bag of word vectors, which means something from the first step.
        correction = self.correction(dropout(texts, self.settings.dropout, correction_seed))
        return bags(token_ids, embeddings) + correction

    def _choose_part(self, texts: tf.Tensor, inputs: Outputs) -> tf.Tensor:
        if (selector := self.parts) is None or "parts" not in inputs:
            return inputs["text"]

        def choose() -> tf.Tensor:
            match = self.head.match(texts)
            in_scope = self.in_scope({"match": match, "utterance": texts, "legible": inputs["legible"]})
            candidates, permitted = tf.concat([inputs["text"][:, None], inputs["parts"]], 1), None
            if "limited" in inputs:
                permitted = (by_domain(inputs["enabled"], self.head.domains) > 0) | ~inputs["limited"]
            return selector(candidates, tf.argmax(match, 1), in_scope, permitted)

        return tf.cond(tf.size(inputs["parts"]) > 0, choose, lambda: inputs["text"])

    def scores(self, logits: tf.Tensor) -> tf.Tensor:
        return self.head.activate(logits / self.temperature)

    def in_scope(self, outputs: Outputs) -> tf.Tensor:
        """What the threshold is applied to. It is 0 for a text with no piece that the vocabulary knows."""
        match = outputs["match"]
        if self.prototypes is None:
            return tf.where(outputs["legible"], tf.sigmoid(self.head.scope(match) / _SOFTENING), 0.0)
        nearness = self.prototypes(outputs["utterance"], tf.argmax(match, 1, tf.int32))
        return tf.where(outputs["legible"] & (self.head.scope(match) > BARRED), nearness, 0.0)
