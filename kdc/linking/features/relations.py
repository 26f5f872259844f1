"""How a message stands to the earlier ones: who spoke to whom, and when."""

import tensorflow as tf

from kdc.linking.features.chat import Chat
from kdc.linking.features.mentions import People
from kdc.linking.lookback import Lookback, latest, nearer, same


class Relations:
    """How each message stands to each earlier one, as `[messages, window]` or `[messages, 1]`.

    Args:
        chat: The messages.
        people: Whom they name.
        shown: The same, less what is masked in a message when its own parent is looked for.
        back: Their windows.
    """

    def __init__(self, chat: Chat, people: People, shown: People, back: Lookback) -> None:
        me, addressee = people.speaker[:, None], shown.addressee[:, None]
        self.valid, self.system = back.valid, chat.system[:, None]
        self.speakers, self.addressees = back(people.speaker), back(people.addressee)
        self.spoken = back.valid & ~back(chat.system)
        self.both_spoken = self.spoken & ~self.system
        self.turns = nearer(self.spoken)  # That were taken between the two.
        self.addressed = addressee != 0
        self.command = back(tf.strings.regex_full_match(chat.messages.values, r"[!/]\pL.*"))

        self.own = same(me, self.speakers)
        self.named = same(addressee, self.speakers)
        self.also_named = same(shown.other[:, None], self.speakers)
        self.to_me = same(me, self.addressees) | same(me, back(people.other))
        self.to_me |= same(people.spelling[:, None], back(people.opening)) & ~self.own
        self.to_same = same(addressee, self.addressees)
        self.to_all = self.spoken & (self.addressees == 0) & ~self.to_me
        # The speaker's partner is whoever they last named, or were named by.
        exchanges = (self.own & (self.addressees != 0)) | (self.to_me & self.spoken)
        self.partner = same(
            latest(tf.where(self.own, self.addressees, self.speakers), exchanges), self.speakers
        )
        # Where there is nobody else to address, or speakers are unknown, no name is needed.
        others = self.spoken & ~self.own
        strangers = others & (self.speakers != latest(self.speakers, others))
        self.alone = ~tf.reduce_any(strangers, 1, keepdims=True) | (me == 0)

        minutes = chat.minutes[:, None] - back(chat.minutes)
        self.timed = tf.math.is_finite(minutes) & back.valid
        self.minutes = tf.where(self.timed, tf.abs(tf.cast(minutes, tf.float32)), 0.0)
