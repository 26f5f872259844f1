"""Who speaks, and whom they name. A name is only ever compared with other names, and never learnt."""

from collections.abc import Callable
from typing import NamedTuple

import tensorflow as tf

from kdc.layers.tokenizer import Tokenizer
from kdc.linking.features.chat import Chat
from kdc.linking.lookback import Lookback, key_of, same
from kdc.ops.sequences import Sequences

_WORDS = 64  # Of a message, that may be names.
_NOT_A_LETTER = r"['’]s\b|[^\pL\pM\pN]"
# English words that are also names, and too common to be taken for one unless they are written as one.
_PLAIN = "[a-z]|am|an|and|at|be|can|do|he|in|is|it|may|me|my|no|not|of|on|or|so|the|to|we|what|who|will|you"


class People(NamedTuple):
    """Keys for each message, where 0 is nobody."""

    speaker: tf.Tensor
    spelling: tf.Tensor  # The speaker's name without its case and punctuation.
    opening: tf.Tensor  # The first word, spelled that way, which may name someone not yet in the window.
    addressee: tf.Tensor  # The first earlier speaker that it names,
    other: tf.Tensor  # and the last.
    opens_with_name: tf.Tensor
    vocative: tf.Tensor  # Whether its first word is marked like a name, whoever that is.

    def mask(self, masked: tf.Tensor) -> "People":
        """As if these messages had named nobody."""
        masked &= self.addressee != 0
        shown = (tf.where(masked, tf.zeros_like(values), values) for values in self[2:])
        return People(self.speaker, self.spelling, *shown)


def find_mentions(chat: Chat, back: Lookback, tokenizer: Tokenizer) -> tuple[People, tf.Tensor]:
    """The people of each message, and its text without their names."""
    texts = tf.strings.regex_replace(chat.messages.values, r"([:,;：，])([^\s/\d])", r"\1 \2")
    indices, words, _ = tf.raw_ops.StringSplit(input=texts, delimiter=" ", skip_empty=True)
    found = Sequences.from_rows(words, tf.cast(indices[:, 0], tf.int32), back.size)
    found = found.keep(found.places < _WORDS)
    words, rows, first = found.values, found.rows, found.places == 0
    called = tf.where(chat.named, chat.speaker, "")
    name, spelled = _spell(called), _spell(words)
    marked = tf.strings.regex_full_match(words, r"@.+|.+[:：]")
    hailed, capital = (tf.strings.regex_full_match(words, form) for form in (".+,", r"\p{Lu}\p{Ll}.*"))
    plain = tf.strings.regex_full_match(spelled, _PLAIN) & ~marked & ~tf.where(first, hailed, capital)
    speaker, spelling, key = key_of(chat.speaker), key_of(name), tf.where(plain, 0, key_of(spelled))
    speakers = back(speaker)

    def matches(of_words: tf.Tensor, of_names: tf.Tensor) -> tf.Tensor:
        others = tf.where(speakers == speaker[:, None], 0, back(of_names))
        return same(of_words[:, None], tf.gather(others, rows))

    # A word that is marked as a name, or is no common word, may also be a name's first part or a slip.
    odd = marked | (tokenizer.ids.lookup(" " + spelled) < 0)
    stem = tf.strings.regex_replace(tf.strings.lower(called, "utf-8"), r"^\PL*(\pL{3,})?.*", r"\1")
    loose = matches(tf.where(odd, key, 0), key_of(stem))
    loose |= matches(tf.where(odd & first, _start(spelled), 0), _start(name))
    # An exact match comes first, and then the latest.
    merit = tf.where(matches(key, spelling), 2, tf.cast(loose, tf.int32))
    best = tf.gather(tf.reshape(speakers, [-1]), rows * back.window + tf.argmax(merit, 1, tf.int32))
    named = tf.where(tf.reduce_max(merit, 1) > 0, best, 0)

    def of_message(values: tf.Tensor, chosen: tf.Tensor) -> tf.Tensor:
        return tf.math.unsorted_segment_sum(
            tf.cast(values, tf.int32) * tf.cast(chosen, tf.int32), rows, back.size
        )

    def naming(pool: Callable[..., tf.Tensor]) -> tf.Tensor:
        place = pool(found.places, tf.where(named > 0, rows, -1), back.size)
        return of_message(named, found.places == tf.gather(place, rows))

    people = People(
        speaker,
        spelling,
        opening=of_message(key, first),
        addressee=naming(tf.math.unsorted_segment_min),
        other=naming(tf.math.unsorted_segment_max),
        opens_with_name=of_message(named > 0, first) > 0,
        vocative=of_message(marked, first) > 0,
    )
    rest = tf.strings.unsorted_segment_join(tf.where(named > 0, "", words), rows, back.size, " ")
    return people, tf.strings.regex_replace(rest, r"^[\s:,;>-]+", "")


def _spell(words: tf.Tensor) -> tf.Tensor:
    return tf.strings.regex_replace(tf.strings.lower(words, "utf-8"), _NOT_A_LETTER, "")


def _start(spelled: tf.Tensor) -> tf.Tensor:
    return key_of(tf.strings.regex_replace(spelled, r"^(...)?.*", r"\1"))
