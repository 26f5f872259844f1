"""A linker's functions from messages to parents, which Python calls and an export holds."""

import tensorflow as tf

from kdc.layers.sequences import STRINGS
from kdc.layers.tokenizer import Tokenizer
from kdc.linking.batch import FIELDS, MAX_MESSAGES, Chat, Features
from kdc.linking.lookback import Lookback
from kdc.linking.network import LinkerNetwork
from kdc.linking.observing import Observed
from kdc.linking.selection import needs
from kdc.serving.graph import Graph

INTEGERS = tf.TensorSpec([None], tf.int32)
_CHAT = [STRINGS] * len(FIELDS)
_EXAMPLE = {
    "text": "is the disk full?\nann: try df",
    "speaker": "ann\nbob",
    "time": "1772359200\n1772359260",
    "role": "",
    "keep": 1,
}


def linker_graph(network: LinkerNetwork, tokenizer: Tokenizer) -> Graph:
    graph, settings = Graph(network, tokenizer.resources, _EXAMPLE), network.settings

    def attend(chat: Chat, past: tf.Tensor | None = None) -> tuple[Observed, tf.Tensor]:
        seen = Observed.of(chat, Lookback(chat.messages, settings.window, past), tokenizer)
        return seen, tf.nn.softmax(network.judge(seen).scores)

    def links(seen: Observed, weights: tf.Tensor) -> Features:
        choice = tf.argmax(weights, 1, tf.int32)
        return {
            "parent": seen.back.index - choice,
            "thread": seen.back.threads(choice),
            "score": tf.reduce_max(weights, 1),
        }

    @graph.function(*_CHAT, INTEGERS)
    def follow(
        text: tf.Tensor, speaker: tf.Tensor, time: tf.Tensor, role: tf.Tensor, past: tf.Tensor
    ) -> Features:
        """The next messages of one chat, after the call whose `memory` is `past`."""
        seen, weights = attend(Chat.of(text, speaker, time, role), past)
        return links(seen, weights) | {"memory": seen.back.memory}

    @graph.signature(*_CHAT, default=True)
    def link(text: tf.Tensor, speaker: tf.Tensor, time: tf.Tensor, role: tf.Tensor) -> Features:
        chat = Chat.of(text, speaker, time, role)
        found, messages = links(*attend(chat)), chat.messages
        past_first = tf.gather(chat.first, messages.rows) + 1
        indices = {
            name: messages.pad(found[name] + past_first, MAX_MESSAGES) - 1 for name in ("parent", "thread")
        }
        return indices | {"score": messages.pad(found["score"], MAX_MESSAGES), "first": chat.first}

    @graph.signature(*_CHAT, INTEGERS)
    def select(
        text: tf.Tensor, speaker: tf.Tensor, time: tf.Tensor, role: tf.Tensor, keep: tf.Tensor
    ) -> Features:
        chat = Chat.of(text, speaker, time, role, settings.selection_span)
        lasts = tf.cast(tf.where(chat.messages.places_from_end == 0)[:, 0], tf.int32)
        chats = tf.gather(chat.messages.rows, lasts)
        need, columns = tf.math.top_k(needs(*attend(chat), lasts), settings.window)
        chosen = (need >= 0) & (tf.range(settings.window) < tf.gather(keep, chats)[:, None])
        columns = tf.math.top_k(tf.where(chosen, columns, -1), settings.window).values  # Oldest first.
        before = tf.gather(chat.first + chat.messages.lengths - 1, chats)[:, None]
        kept = tf.math.unsorted_segment_sum(tf.where(columns >= 0, before - columns, 0), chats, tf.size(text))
        return {"keep": kept - 1}

    return graph
