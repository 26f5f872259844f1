"""The dialogue model as a Keras model."""

from collections.abc import Iterable, Sequence
from typing import Any, ClassVar, Self

import keras
import tensorflow as tf

from kdc.dialogue import losses
from kdc.dialogue.backbone import DialogueBackbone
from kdc.dialogue.dataset import CONTEXT, LAST, example_dataset, examples
from kdc.dialogue.predictor import DialoguePredictor
from kdc.dialogue.preprocessor import DialoguePreprocessor, Packed
from kdc.dialogue.settings import DialogueSettings
from kdc.dialogue.signatures import dialogue_graph
from kdc.errors import KdcError
from kdc.records import Conversation
from kdc.reports.heatmap import heatmap
from kdc.serving.graph import Graph
from kdc.text.conversations import count_spoken_words
from kdc.text.vocabulary import learn_pieces
from kdc.training.datasets import conversations_of, indexable
from kdc.training.metrics import ErrorRate, Loss, Perplexity, Total
from kdc.training.model import Task
from kdc.training.strategy import default_scope

_HEAT_MAPS = 4


@keras.saving.register_keras_serializable("kdc")
class DialogueModel(DialoguePredictor, Task):
    """Predicts each turn of a conversation from the earlier turns that it selects.

    `fit` takes conversations, or a dataset of `({"conversation": strings}, kinds)`. Each string is up to
    `window` turns joined by line breaks, and `kinds[row, turn]` is 0 for a turn that is only context, 1 for
    one that is scored, and 2 for a scored turn that ends its conversation. `predict` gives each turn's log
    probability.

    Example:
        ```python
        model = DialogueModel.from_examples(conversations)
        model.fit(conversations, validation_split=0.1)
        model.reply(["I am going to Oslo", "Noted.", "which city was it?"])
        ```
    """

    settings: DialogueSettings
    predictor: ClassVar = DialoguePredictor
    monitor = "ppl"
    micro_batched = True
    reported: ClassVar = {
        "loss": Loss,
        "ppl": Perplexity,
        "ppl_last": Perplexity,
        "wer": ErrorRate,
        "wer_last": ErrorRate,
    }

    def __init__(self, pieces: Sequence[str], settings: Any, trained: bool = False) -> None:
        settings = DialogueSettings.of(settings)
        super().__init__(settings, DialoguePreprocessor(pieces, settings.window), trained)

    @classmethod
    def from_examples(cls, conversations: Iterable[Conversation], **changes: Any) -> Self:
        """A compiled model with a vocabulary for these conversations. Keywords change `DialogueSettings`."""
        conversations, settings = indexable(conversations, Conversation), DialogueSettings().but(**changes)
        if not (words := count_spoken_words(conversations, fold=False)).counts:
            raise KdcError("There are no turns to learn from.")
        rows = sum(1 for _ in examples(conversations, settings.window))
        sized = {
            "batch_size": min(max(rows // 100, 4), settings.batch_size),
            "epochs": min(max(round(640 * rows**-0.555), 2), 30),
            # From larger vectors, `abdcs-wa` finds the fact by word attention alone, and `α` may not select.
            "embedding_scale": 4.0 if rows < 5_000 and settings.variant != "abdcs-wa" else 1.0,
            # Without word attention, the decoder pulls `α` to the question too, as it sees nothing else.
            "source_weight": settings.source_weight * (1 if settings.parts.words else 4),
        }
        with default_scope((settings := settings.but(**sized | changes)).batch_size):
            return cls(learn_pieces(words, settings.vocabulary), settings)

    def new_backbone(self) -> DialogueBackbone:
        return DialogueBackbone(self.settings, self.tokenizer.size)

    def call(self, inputs: dict[str, tf.Tensor], training: bool = False) -> tf.Tensor:
        (turns, pieces), outputs = Packed.of(inputs["token_ids"]), self.backbone(inputs, training=training)
        by_turn = tf.math.unsorted_segment_sum(losses.log(outputs["probability"]), pieces.rows, pieces.size)
        return turns.pad(by_turn, self.settings.window)

    def compute_losses(
        self, x: Any, y: tf.Tensor, sample_weight: Any = None, training: bool = False, seed: Any = None
    ) -> dict[str, Total]:
        batch, outputs = Packed.of(x["token_ids"]), self.backbone(x, training=training, seed=seed)
        kinds, targets, every = batch.by_piece(y), batch.pieces.values, outputs["probabilities"]
        scored, last = kinds != CONTEXT, kinds == LAST
        weights = None if sample_weight is None else batch.by_piece(sample_weight)

        own = outputs["probability"] if training else tf.gather(every, targets, batch_dims=1)
        surprise = losses.piece_loss(own)
        loss = self.compiled_objectives(surprise, targets, scored, losses.log(every), every, weights)
        if training and self.settings.parts.selection and self.settings.source_weight:
            power = 1.0 if self.settings.parts.words else 0.5
            source = losses.source_loss(batch, surprise, outputs["log_attention"], power)
            loss += self.settings.source_weight * source
        totals = {
            "loss": Total.of(loss, scored, weights),
            "ppl": Total.of(surprise, scored),
            "ppl_last": Total.of(surprise, last),
        }
        if training:  # Finding the likeliest piece would slow it.
            return totals
        wrong = own < tf.reduce_max(every, 1)
        return totals | {"wer": Total.of(wrong, scored), "wer_last": Total.of(wrong, last)}

    def dataset(
        self,
        conversations: Iterable[Conversation],
        shuffle: bool = False,
        *,
        batch_size: int | None = None,
        sample_weight: Any = None,
    ) -> tf.data.Dataset:
        """Batches for `fit`, `evaluate` and `predict`, with long conversations in windows."""
        settings = self.settings.but(batch_size=batch_size or self.settings.batch_size)
        return example_dataset(examples(conversations, settings.window), settings, shuffle, sample_weight)

    def to_records(self, x: Any, y: Any) -> Sequence[Conversation]:
        if y is not None:
            raise KdcError("A dialogue model learns from the conversations alone; give no `y`.")
        return conversations_of(x)

    def write_summaries(self, features: Any) -> None:
        if self.settings.parts.selection:
            for number, text in enumerate(tf.nest.flatten(features)[0][:_HEAT_MAPS]):
                turns = tf.compat.as_text(text).split("\n")
                tf.summary.image(f"attention/{number}", heatmap(self.attention(turns))[None])

    def new_graph(self) -> Graph:
        return dialogue_graph(self.backbone, self.preprocessor)

    @property
    def metadata(self) -> dict[str, Any]:  # type: ignore[override]
        return {"variant": self.settings.variant, "window": self.settings.window}
