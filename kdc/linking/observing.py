"""From a chat to what the network is given."""

from typing import NamedTuple

import tensorflow as tf

from kdc.layers.sequences import Sequences
from kdc.layers.tokenizer import Tokenizer
from kdc.linking import features
from kdc.linking.batch import Chat
from kdc.linking.cues import guess
from kdc.linking.lookback import Groups, Lookback
from kdc.linking.mentions import find_mentions
from kdc.linking.overlap import WORDS, shared_words
from kdc.linking.ties import Ties


class Observed(NamedTuple):
    """All that is worked out without weights."""

    back: Lookback
    ties: Ties
    by_speaker: Groups
    pieces: Sequences
    of_message: tf.Tensor
    of_pair: tf.Tensor
    guess: tf.Tensor  # From the cues that the network is told,
    informed_guess: tf.Tensor  # and from the hidden ones too.

    @classmethod
    def of(
        cls, chat: Chat, back: Lookback, tokenizer: Tokenizer, hidden: tf.Tensor | None = None
    ) -> "Observed":
        people, texts = find_mentions(chat, back, tokenizer)
        told, ties = people, (informed := Ties(chat, people, people, back))
        if hidden is not None:
            # Within an exchange, those who name their partner answer differently from those who do not.
            told = people.hiding(hidden & ~tf.reduce_any(informed.named & informed.partner, 1))
            ties = Ties(chat, people, told, back)
        by_speaker, words = Groups(ties.speakers), tokenizer.splitter(texts, WORDS)
        pieces, (shared, content) = tokenizer.spell(words), shared_words(words, back, tokenizer)
        return cls(
            back,
            ties,
            by_speaker,
            pieces,
            features.message_features(ties, told, pieces.lengths, content),
            features.pair_features(ties, by_speaker, shared, content, back),
            guess(ties, shared),
            guess(informed, shared),
        )
