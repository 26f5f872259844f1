"""The reply linker as a Keras model."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, ClassVar, Self

import keras
import tensorflow as tf

from kdc.errors import KdcError
from kdc.layers.noise import Noise
from kdc.layers.tokenizer import Tokenizer
from kdc.layers.vocabulary import count_words, learn_pieces
from kdc.linking import lesson
from kdc.linking.batch import MAX_MESSAGES, Chat, Features
from kdc.linking.feeding import choices, stretch_dataset, stretches
from kdc.linking.graph import linker_graph
from kdc.linking.linker import Linker
from kdc.linking.lookback import Lookback
from kdc.linking.network import LinkerNetwork
from kdc.linking.observing import Observed
from kdc.linking.settings import LinkerSettings
from kdc.records import SYSTEM_ROLES, Conversation
from kdc.serving.graph import Graph
from kdc.training.batches import indexable
from kdc.training.model import Model
from kdc.training.tally import Tally, percent

log = logging.getLogger(__name__)

_PIECES = 40  # That are read of a message.
_COMMON = 3  # A name is also a word if it is written this many times as often as its bearer speaks.


@keras.saving.register_keras_serializable("kdc")
class ReplyLinker(Linker, Model):
    """Finds the earlier message that each one replies to, or that it starts a thread.

    A dataset element is `(features, allowed)`. `features` has `text`, and may have `speaker`, `time` (in
    Unix seconds) and `role`: a string for each chat, with an item for each message, joined by line breaks.
    `allowed[chat, message, d]` says whether the parent may lie `d` messages back, where 0 starts a thread.
    All are true where that is unknown, and none where the message is only context. `predict` gives the
    attention in that shape.

    Example:
        model = ReplyLinker.from_examples(train)
        model.fit(model.dataset(train, shuffle=True), validation_data=model.dataset(dev))
        model.link(conversation)[-1].parent
    """

    settings: LinkerSettings
    shown: ClassVar = dict.fromkeys(lesson.TERMS, tf.identity) | {"accuracy": percent}

    def __init__(self, pieces: Sequence[str], settings: LinkerSettings | dict[str, Any]) -> None:
        super().__init__()
        self.settings = LinkerSettings(**settings) if isinstance(settings, dict) else settings
        self.tokenizer = Tokenizer(pieces, limit=_PIECES)
        self.assemble()

    @classmethod
    def from_examples(cls, conversations: Iterable[Conversation], **changes: Any) -> Self:
        """A compiled model with a vocabulary for these conversations. Keywords change `LinkerSettings`."""
        conversations, settings = indexable(conversations, Conversation), LinkerSettings().but(**changes)
        if not (words := _words(conversations)):
            raise KdcError("There are no messages to learn from.")
        read = () if settings.unlabelled else conversations
        links = [min(each) for conversation in read for each in choices(conversation.messages) if each]
        if not (links or settings.unlabelled):
            log.warning("No message has `parents` or a `thread`, so the linker learns without labels.")
        settings = settings.trusting(starts=links.count(0), replies=len(links) - links.count(0)).but(
            **changes
        )
        sizes = [(each.scored, len(each.allowed)) for each in stretches(conversations, settings)]
        if not sizes:
            raise KdcError(f"No known parent lies within the window of {settings.window} messages; widen it.")
        settings = settings.sized_for(len(sizes), *map(sum, zip(*sizes, strict=True))).but(**changes)
        return cls.create(len(sizes), learn_pieces(words, settings.vocabulary), settings)

    def dataset(self, conversations: Iterable[Conversation], shuffle: bool = False) -> tf.data.Dataset:
        """Batches for `fit`, `evaluate` and `predict`, with long conversations in stretches."""
        settings = self.settings if shuffle else self.settings.but(guessing=1.0)  # So no stretch is left out.
        return stretch_dataset(stretches(conversations, settings), settings, shuffle)

    def new_network(self) -> LinkerNetwork:
        return LinkerNetwork(self.settings, self.tokenizer.size)

    def call(self, features: Features) -> tf.Tensor:
        chat = Chat.of(**features)
        seen = Observed.of(chat, Lookback(chat.messages, self.settings.window), self.tokenizer)
        return chat.messages.pad(tf.nn.softmax(self.network.judge(seen).scores), MAX_MESSAGES)

    def prepare(self, features: Features, label: tf.Tensor, noise: Noise) -> lesson.Lesson:
        return lesson.prepare(Chat.of(**features), label, self.tokenizer, self.settings, self.teacher, noise)

    def tallies(self, batch: lesson.Lesson, noise: Noise) -> dict[str, Tally]:
        return lesson.tallies(self.network, batch, noise)

    def dev_score(self, logs: dict[str, float]) -> float:
        return logs.get("val_accuracy", 0.0)

    def dev_margin(self) -> float:
        """Where no dev link is known, this keeps the latest epoch."""
        return next(metric for metric in self.metrics if metric.name == "accuracy").margin()

    def summarize(self, features: Features) -> None:
        weights = self(features)
        read = tf.boolean_mask(weights, tf.reduce_sum(weights, 2) > 0)
        tf.summary.histogram("attention/distance", tf.argmax(read, 1))
        tf.summary.histogram("attention/score", tf.reduce_max(read, 1))

    @cached_property
    def graph(self) -> Graph:
        return linker_graph(self.network, self.tokenizer)

    @property
    def facts(self) -> dict[str, Any]:  # type: ignore[override]
        return {"window": self.settings.window, "selection_span": self.settings.selection_span}

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"pieces": self.tokenizer.pieces}


def _words(conversations: Sequence[Conversation]) -> Counter[str]:
    """The words that people wrote, without their names, which would mean nothing in another chat."""
    spoken = Counter[str]()

    def texts() -> Iterable[str]:
        for conversation in conversations:
            for message in conversation.messages:
                if message.role not in SYSTEM_ROLES:
                    spoken[message.speaker or ""] += 1
                    yield message.text

    words = count_words(texts())
    names = Counter[str]()
    for speaker, count in spoken.items():
        names.update(
            dict.fromkeys((f" {part}" for part in re.findall(r"[^\W_]+", speaker.casefold())), count)
        )
    return Counter({word: count for word, count in words.items() if count >= _COMMON * names[word]})
