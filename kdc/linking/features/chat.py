"""A batch of chats, as a message a row."""

from typing import NamedTuple

import tensorflow as tf

from kdc.linking.predictor import MAX_MESSAGES
from kdc.ops.random import split_seed, uniform
from kdc.ops.sequences import Sequences
from kdc.records import SYSTEM_ROLES
from kdc.serving.lists import last_items

_BYTES = 1_024  # That are read of a text or a name.
_SECONDS = r"-?\d{1,12}(\.\d{1,20})?"

Features = dict[str, tf.Tensor]


class Chat(NamedTuple):
    messages: Sequences  # The texts of each chat.
    first: tf.Tensor  # [chats] How many of its earliest messages were left out.
    speaker: tf.Tensor  # [messages] Empty where it is unknown.
    named: tf.Tensor  # [messages] False where the speaker is only a role, such as `user`, which is no name.
    minutes: tf.Tensor  # [messages] NaN where they are unknown.
    system: tf.Tensor  # [messages] Whether it is a notice or an instruction, and nobody's speech.

    @classmethod
    def of(
        cls,
        text: tf.Tensor,
        speaker: tf.Tensor | None = None,
        time: tf.Tensor | None = None,
        role: tf.Tensor | None = None,
        most: int = MAX_MESSAGES,
    ) -> "Chat":
        """Read the last items of strings that join them by line breaks. What is not given is unknown."""
        text, first = last_items(text, most)
        messages = Sequences.split(text)

        def column(lists: tf.Tensor | None) -> tf.Tensor:
            if lists is None:
                return tf.zeros_like(messages.values)
            lists, dropped = last_items(lists, most)
            given, places = (
                Sequences.split(lists),
                messages.places + tf.gather(first - dropped, messages.rows),
            )
            there = (places >= 0) & (places < tf.gather(given.lengths, messages.rows))
            at = tf.gather(tf.cumsum(given.lengths, exclusive=True), messages.rows) + places
            return _legible(tf.gather(tf.concat([[""], given.values], 0), tf.where(there, at + 1, 0)))

        time = column(time)
        seconds = tf.strings.to_number(
            tf.where(tf.strings.regex_full_match(time, _SECONDS), time, "nan"), tf.float64
        )
        speaker, role = column(speaker), column(role)
        system = tf.strings.regex_full_match(role, "|".join(SYSTEM_ROLES))
        # A tool speaks for the assistant, and is no third party.
        tool = tf.strings.regex_full_match(role, "tool|function")
        named = (speaker != role) & ~tool
        speaker = tf.where(tool, "assistant", speaker)
        return cls(
            messages._replace(values=_legible(messages.values)), first, speaker, named, seconds / 60, system
        )

    def drop_metadata(self, share: float, seed: tf.Tensor) -> "Chat":
        """Take the times from a share of the chats, and the speakers from as many."""
        timeless, nameless = (
            tf.gather(uniform([self.messages.size], each) < share, self.messages.rows)
            for each in split_seed(seed, 2, True)
        )
        return self._replace(
            minutes=tf.where(timeless, tf.constant(float("nan"), tf.float64), self.minutes),
            speaker=tf.where(nameless, "", self.speaker),
        )


def _legible(strings: tf.Tensor) -> tf.Tensor:
    cut = tf.strings.substr(strings, 0, _BYTES)
    return tf.strings.strip(tf.strings.unicode_transcode(cut, "UTF-8", "UTF-8"))
