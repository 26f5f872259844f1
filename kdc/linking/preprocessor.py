"""Chats as numbers."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from kdc.layers import Tokenizer
from kdc.linking.features.chat import Chat, Features
from kdc.linking.features.mentions import find_mentions
from kdc.linking.features.overlap import WORDS, shared_words
from kdc.linking.features.prior import heuristic_prior
from kdc.linking.features.relations import Relations
from kdc.linking.features.vectors import message_features, pair_features
from kdc.linking.lookback import Groups, Lookback
from kdc.linking.predictor import FIELDS
from kdc.linking.settings import LinkerSettings
from kdc.ops.random import split_seed, uniform
from kdc.training.blocks import Preprocessor, per_item

_PIECES = 40  # That are read of a message.
_RELATIONS = ("speakers", "own", "named", "to_me", "spoken", "both_spoken", "alone")  # That later steps need.


class LinkerPreprocessor(Preprocessor):
    """Turns chats into the backbone's inputs, which have a row for each message, chat after chat.

    | Output | Shape | Holds |
    |---|---|---|
    | `token_ids` | `[messages, pieces]` | The text, without the names in it |
    | `chat`, `index` | `[messages]` | Its chat, and its place there |
    | `lengths` | `[chats]` | How many messages each has |
    | `message_features` | `[messages, features]` | |
    | `pair_features` | `[messages · window, features]` | For each earlier message, latest first |
    | `prior`, `unmasked_prior` | `[messages, 1 + window]` | After and before mention masking |

    Some of the `Relations` follow under their own names. In training it masks mentions and drops metadata.
    """

    fields = FIELDS

    def __init__(self, pieces: Sequence[str], settings: LinkerSettings) -> None:
        super().__init__(Tokenizer(pieces, limit=_PIECES))
        self.settings = settings

    def call(
        self, x: Features, y: Any = None, sample_weight: Any = None, training: bool = False, seed: Any = None
    ) -> Any:
        dropout_seed, masking_seed = split_seed(seed, 2, training)
        chat, masked = Chat.of(**x), None
        if training:
            chat = chat.drop_metadata(self.settings.metadata_dropout, dropout_seed)
            masked = uniform(tf.shape(chat.messages.rows), masking_seed) < self.settings.mention_masking
        inputs = self.extract(chat, Lookback(chat.messages.places, self.settings.window), masked)
        if y is None:
            return inputs
        read = chat.messages._replace(places=chat.messages.places + tf.gather(chat.first, chat.messages.rows))
        weights = None if sample_weight is None else read.unpad(per_item(sample_weight, tf.shape(y)[:2]))
        return keras.utils.pack_x_y_sample_weight(inputs, read.unpad(y), weights)

    def extract(self, chat: Chat, back: Lookback, masked: tf.Tensor | None = None) -> Features:
        people, texts = find_mentions(chat, back, self.tokenizer)
        shown, relations = people, (unmasked := Relations(chat, people, people, back))
        if masked is not None:
            # Within an exchange, those who name their partner answer differently from those who do not.
            shown = people.mask(masked & ~tf.reduce_any(unmasked.named & unmasked.partner, 1))
            relations = Relations(chat, people, shown, back)
        by_speaker, words = Groups.of(relations.speakers), self.tokenizer.splitter(texts, WORDS)
        pieces, (shared, content) = self.tokenizer.spell(words), shared_words(words, back, self.tokenizer)
        return {name: getattr(relations, name) for name in _RELATIONS} | {
            "token_ids": pieces.padded(),
            "chat": chat.messages.rows,
            "index": back.index,
            "lengths": chat.messages.lengths,
            "speaker_groups": by_speaker.which,
            "message_features": message_features(relations, shown, pieces.lengths, content),
            "pair_features": pair_features(relations, by_speaker, shared, content, back),
            "prior": heuristic_prior(relations, shared),
            "unmasked_prior": heuristic_prior(unmasked, shared),
        }
