"""The dialogue model as a Keras model."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import keras
import tensorflow as tf

from kdc.dialogue.batch import Talk
from kdc.dialogue.feeding import CONTEXT, LAST, example_dataset, examples
from kdc.dialogue.graph import dialogue_graph
from kdc.dialogue.network import DialogueNetwork, log
from kdc.dialogue.settings import DialogueSettings
from kdc.dialogue.speaker import Speaker
from kdc.errors import KdcError
from kdc.layers.noise import Noise
from kdc.layers.tokenizer import Tokenizer
from kdc.layers.vocabulary import count_words, learn_pieces
from kdc.records import Conversation
from kdc.reports.heatmap import heatmap
from kdc.serving.graph import Graph
from kdc.training.batches import indexable
from kdc.training.model import Model
from kdc.training.tally import Tally, percent

# The weight of a prior that a turn depends on some earlier one. Without it the copying variant settles on
# "none" for every turn, at no cost, because its word attention can make up for that.
_DEPENDENCE = 0.02
_HEAT_MAPS = 4


class Lesson(NamedTuple):
    talk: Talk
    kinds: tf.Tensor  # [pieces] What the label says of each piece's turn.


@keras.saving.register_keras_serializable("kdc")
class DialogueModel(Speaker, Model):
    """Predicts each turn of a conversation from the earlier turns that it selects.

    A dataset element is `({"conversation": strings}, kinds)`. Each string is up to `window` turns joined
    by line breaks, and `kinds[row, turn]` is 0 for a turn that is only context, 1 for one that is scored,
    and 2 for a scored turn that ends its conversation. `predict` gives each turn's log probability.

    Example:
        model = DialogueModel.from_examples(train)
        model.fit(model.dataset(train, shuffle=True), validation_data=model.dataset(dev))
        model.reply(["I am going to Oslo", "Noted.", "which city was it?"])
    """

    settings: DialogueSettings
    halved = True
    shown: ClassVar = {
        "loss": tf.identity,
        "ppl": tf.exp,
        "ppl_last": tf.exp,
        "wer": percent,
        "wer_last": percent,
    }

    def __init__(self, pieces: Sequence[str], settings: DialogueSettings | dict[str, Any]) -> None:
        super().__init__()
        self.settings = DialogueSettings(**settings) if isinstance(settings, dict) else settings
        self.tokenizer = Tokenizer(pieces, fold=False)
        self.assemble()

    @classmethod
    def from_examples(cls, conversations: Iterable[Conversation], **changes: Any) -> Self:
        """A compiled model with a vocabulary for these conversations. Keywords change `DialogueSettings`."""
        conversations, settings = indexable(conversations, Conversation), DialogueSettings().but(**changes)
        texts = (message.text for conversation in conversations for message in conversation.messages)
        if not (words := count_words(texts, fold=False)):
            raise KdcError("There are no turns to learn from.")
        rows = sum(1 for _ in examples(conversations, settings.window))
        sized = {
            "batch_size": min(max(rows // 100, 4), settings.batch_size),
            "epochs": min(max(round(140 * rows**-0.4), 2), 30),
        }
        return cls.create(rows, learn_pieces(words, settings.vocabulary), settings.but(**sized | changes))

    def dataset(self, conversations: Iterable[Conversation], shuffle: bool = False) -> tf.data.Dataset:
        """Batches for `fit`, `evaluate` and `predict`, with long conversations in windows."""
        window, settings = self.settings.window, self.settings
        return example_dataset(
            examples(conversations, window), window, settings.batch_size, shuffle, settings.seed
        )

    def new_network(self) -> DialogueNetwork:
        return DialogueNetwork(self.settings, self.tokenizer.size)

    def call(self, features: dict[str, tf.Tensor], training: bool = False) -> tf.Tensor:
        talk = Talk.read(features["conversation"], self.tokenizer, last=self.settings.window)
        forecast = self.network.forecast(talk, Noise.fresh(training))
        each = log(self.network.probability_of(talk.pieces.values, forecast))
        return talk.turns.pad(
            tf.math.unsorted_segment_sum(each, talk.pieces.rows, talk.pieces.size), self.settings.window
        )

    def prepare(self, features: dict[str, tf.Tensor], label: tf.Tensor, noise: Noise) -> Lesson:
        talk = Talk.read(features["conversation"], self.tokenizer)
        return Lesson(talk, talk.by_piece(label))

    def tallies(self, batch: Lesson, noise: Noise) -> dict[str, Tally]:
        targets, forecast = batch.talk.pieces.values, self.network.forecast(batch.talk, noise)
        scored, last = tf.not_equal(batch.kinds, CONTEXT), tf.equal(batch.kinds, LAST)
        tallies = {}
        if noise:
            surprise = -log(self.network.probability_of(targets, forecast))
        else:  # Finding the likeliest piece would slow training, so WER is left to evaluation.
            every = self.network.probabilities(forecast)
            own = tf.gather(every, targets, batch_dims=1)
            surprise, wrong = -log(own), own < tf.reduce_max(every, 1)
            tallies = {"wer": Tally.of(wrong, scored), "wer_last": Tally.of(wrong, last)}
        loss = surprise
        if noise and forecast.log_attention is not None:
            has_earlier = tf.gather(batch.talk.turns.places, batch.talk.pieces.rows) > 0
            loss -= _DEPENDENCE * tf.where(
                has_earlier, tf.reduce_logsumexp(forecast.log_attention[:, 1:], 1), 0.0
            )
        return tallies | {
            "loss": Tally.of(loss, scored),
            "ppl": Tally.of(surprise, scored),
            "ppl_last": Tally.of(surprise, last),
        }

    def dev_score(self, logs: dict[str, float]) -> float:
        return -logs["val_ppl"]

    def summarize(self, features: dict[str, tf.Tensor]) -> None:
        if self.settings.parts.selection:
            for number, text in enumerate(features["conversation"].numpy()[:_HEAT_MAPS]):
                tf.summary.image(
                    f"attention/{number}", heatmap(self.attention(text.decode().split("\n")))[None]
                )

    @cached_property
    def graph(self) -> Graph:
        return dialogue_graph(self.network, self.tokenizer)

    @property
    def facts(self) -> dict[str, Any]:  # type: ignore[override]
        return {"variant": self.settings.variant, "window": self.settings.window}

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"pieces": self.tokenizer.pieces}
