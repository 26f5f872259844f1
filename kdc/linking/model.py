"""The reply linker as a Keras model."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

import keras
import tensorflow as tf

from kdc.errors import KdcError
from kdc.hub import ENGLISH
from kdc.linking import losses
from kdc.linking.backbone import LinkerBackbone
from kdc.linking.dataset import choices, stretch_dataset, stretches
from kdc.linking.features.chat import Features
from kdc.linking.initialization import initialize_word_vectors, open_vectors, with_common_pieces
from kdc.linking.lookback import Lookback
from kdc.linking.predictor import MAX_MESSAGES, LinkerPredictor
from kdc.linking.preprocessor import LinkerPreprocessor
from kdc.linking.settings import LinkerSettings
from kdc.linking.signatures import linker_graph
from kdc.ops.sequences import Sequences
from kdc.records import SYSTEM_ROLES, Conversation, Message
from kdc.serving.graph import Graph
from kdc.splitting import split_chats
from kdc.text.conversations import count_spoken_words
from kdc.text.vocabulary import WordCounts, learn_pieces
from kdc.training.datasets import conversations_of, indexable
from kdc.training.metrics import Accuracy, Loss, Total
from kdc.training.model import Task
from kdc.training.strategy import default_scope

log = logging.getLogger(__name__)

_COMMON = 3  # A name is also a word if it is written this many times as often as its bearer speaks.


@keras.saving.register_keras_serializable("kdc")
class ReplyLinker(LinkerPredictor, Task):
    """Finds the earlier message that each one replies to, or that it starts a thread.

    `fit` takes conversations, with each message's parent or None in the records or in `y`. Of several
    parents, the prior's favourite counts most. With labels it keeps the epoch with the best dev `accuracy`,
    and without them the last. It does not take `sample_weight` together with `validation_split`.

    `fit` also takes a dataset of `(features, allowed)`. `features` has `text`, and may have `speaker`, `time`
    (in Unix seconds) and `role`: a string for each chat, with up to 512 messages' items joined by line
    breaks. `allowed[chat, message, d]` says whether the parent may lie `d` messages back, where 0 starts a
    thread. All are true where that is unknown, and none where the message is only context. `predict` gives
    the attention in that shape.

    Example:
        ```python
        model = ReplyLinker.from_examples(conversations)
        model.fit(conversations, validation_split=0.1)
        model.link(conversation)[-1].parent
        ```
    """

    settings: LinkerSettings
    predictor: ClassVar = LinkerPredictor
    monitor = "accuracy"
    reported: ClassVar = dict.fromkeys(("loss", "link_loss", "text_loss", "beta"), Loss) | {
        "accuracy": Accuracy
    }

    def __init__(self, pieces: Sequence[str], settings: Any, trained: bool = False) -> None:
        settings = LinkerSettings.of(settings)
        super().__init__(settings, LinkerPreprocessor(pieces, settings), trained)

    @classmethod
    def from_examples(
        cls, conversations: Iterable[Conversation], *, pretrained: str | None = ENGLISH, **changes: Any
    ) -> Self:
        """A compiled model with a vocabulary for these conversations.

        Args:
            conversations: The training data.
            pretrained: The name or folder of a BERT whose word vectors it starts from, or None.
            changes: To its `LinkerSettings`.
        """
        conversations, settings = indexable(conversations, Conversation), LinkerSettings().but(**changes)
        if not (words := _words(conversations)).counts:
            raise KdcError("There are no messages to learn from.")
        read = () if settings.unlabelled else conversations
        links = [min(each) for conversation in read for each in choices(conversation.messages) if each]
        if not (links or settings.unlabelled):
            log.warning("No message has `parents` or a `thread`, so the linker learns without labels.")
        settings = settings.for_labels(starts=links.count(0), replies=len(links) - links.count(0)).but(
            **changes
        )
        sizes = [(each.scored, len(each.allowed)) for each in stretches(conversations, settings)]
        if not sizes:
            raise KdcError(f"No known parent lies within the window of {settings.window} messages; widen it.")
        settings = settings.sized_for(len(sizes), *map(sum, zip(*sizes, strict=True))).but(**changes)
        pieces, vectors = learn_pieces(words, settings.vocabulary), open_vectors(pretrained)
        settings = settings.but(pretrained=pretrained if vectors else None)
        with default_scope(settings.batch_size):
            model = cls(pieces := with_common_pieces(pieces, vectors) if vectors else pieces, settings)
        if vectors:
            initialize_word_vectors(model.backbone, pieces, vectors)
        return model

    def new_backbone(self) -> LinkerBackbone:
        return LinkerBackbone(self.settings, self.tokenizer.size)

    def call(self, inputs: Features, training: bool = False) -> tf.Tensor:
        weights = tf.nn.softmax(self.backbone(inputs, training=training)["logits"])
        return Sequences(weights, inputs["chat"], inputs["index"], inputs["lengths"]).pad(
            weights, MAX_MESSAGES
        )

    def compute_losses(
        self, x: Features, y: tf.Tensor, sample_weight: Any = None, training: bool = False, seed: Any = None
    ) -> dict[str, Total]:
        settings, outputs = self.settings, self.backbone(x, training=training, seed=seed)
        logits, scored = outputs["logits"], tf.reduce_any(y, 1)
        known, totals = scored & ~tf.reduce_all(y, 1), {}

        targets = labels = losses.pseudo_labels(x, outputs["fit"], y)
        targets *= tf.where(known, 1.0, settings.pseudo_label_weight)[:, None]
        if training and settings.distillation and (teacher := self.teacher):
            beta = tf.convert_to_tensor(teacher.beta)
            taught = tf.nn.softmax(teacher.logits(x, "logits", logits))
            targets += settings.distillation * beta * (taught - targets)
            totals["beta"] = Total.of(beta, scored)
        link = losses.link_loss(targets, logits)
        link = self.compiled_objectives(
            link, tf.argmax(labels, 1), known, logits, tf.nn.softmax(logits), sample_weight
        )
        text = losses.text_loss(x, outputs, Lookback(x["index"], settings.window))
        terms = {
            "loss": losses.link_loss(targets, outputs["first_logits"]) + link + text,
            "link_loss": link,
            "text_loss": text,
        }

        totals["accuracy"] = Total.of(tf.gather(y, tf.argmax(logits, 1), batch_dims=1), known)
        return totals | {name: Total.of(loss, scored, sample_weight) for name, loss in terms.items()}

    def dataset(
        self,
        conversations: Iterable[Conversation],
        shuffle: bool = False,
        *,
        batch_size: int | None = None,
        sample_weight: Any = None,
    ) -> tf.data.Dataset:
        """Batches for `fit`, `evaluate` and `predict`, with long conversations in stretches."""
        settings = self.settings.but(batch_size=batch_size or self.settings.batch_size)
        settings = (
            settings if shuffle else settings.but(pseudo_label_weight=1.0)
        )  # So no stretch is left out.
        return stretch_dataset(stretches(conversations, settings), settings, shuffle, sample_weight)

    def to_records(self, x: Any, y: Any) -> Sequence[Conversation]:
        chats = conversations_of(x)
        if y is None:
            return chats
        if [len(chat.messages) for chat in chats] != [len(parents) for parents in y]:
            raise KdcError("`y` needs a list for each conversation, with a parent or None for each message.")
        return [
            Conversation(tuple(map(_with_parent, chat.messages, parents)))
            for chat, parents in zip(chats, y, strict=True)
        ]

    def split(self, rows: Sequence[Any], share: float) -> list[tuple[Sequence[Any], Sequence[int] | None]]:
        return [(part, None) for part in split_chats(rows, self.settings.seed, share)]

    def dev_margin(self) -> float:
        """Where no dev link is known, this keeps the latest epoch."""
        return self.trackers["accuracy"].margin()

    def write_summaries(self, features: Features) -> None:
        weights = self(features)
        read = tf.boolean_mask(weights, tf.reduce_sum(weights, 2) > 0)
        tf.summary.histogram("attention/distance", tf.argmax(read, 1))
        tf.summary.histogram("attention/score", tf.reduce_max(read, 1))

    def new_graph(self) -> Graph:
        return linker_graph(self.backbone, self.preprocessor)

    @property
    def metadata(self) -> dict[str, Any]:  # type: ignore[override]
        return {"window": self.settings.window, "selection_span": self.settings.selection_span}


def _with_parent(message: Message, parent: int | None) -> Message:
    return replace(message, parents=None if parent is None else (parent,))


def _words(conversations: Sequence[Conversation]) -> WordCounts:
    """The words that people wrote, without their names, which would mean nothing in another chat."""
    spoken = Counter[str]()

    def is_speech(message: Message) -> bool:
        spoken[message.speaker or ""] += (speech := message.role not in SYSTEM_ROLES)
        return speech

    words = count_spoken_words(conversations, fold=True, wanted=is_speech)
    names = Counter[str]()
    for speaker, count in spoken.items():
        names.update(
            dict.fromkeys((f" {part}" for part in re.findall(r"[^\W_]+", speaker.casefold())), count)
        )
    return words._replace(
        counts=Counter({word: n for word, n in words.counts.items() if n >= _COMMON * names[word]})
    )
