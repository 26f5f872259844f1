"""A linker's functions from messages to parents, which Python calls and an export holds."""

import tensorflow as tf

from kdc.linking.backbone import LinkerBackbone
from kdc.linking.features.chat import Chat, Features
from kdc.linking.lookback import Lookback
from kdc.linking.predictor import FIELDS, MAX_MESSAGES
from kdc.linking.preprocessor import LinkerPreprocessor
from kdc.linking.selection import needs
from kdc.ops.sequences import STRINGS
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


def linker_graph(backbone: LinkerBackbone, preprocessor: LinkerPreprocessor) -> Graph:
    graph, settings = Graph(backbone, preprocessor.tokenizer.resources, _EXAMPLE), backbone.settings

    def extract(chat: Chat) -> Features:
        return preprocessor.extract(chat, Lookback(chat.messages.places, settings.window))

    def links(outputs: Features) -> Features:
        score = tf.reduce_max(tf.nn.softmax(outputs["logits"]), 1)
        return {"parent": outputs["parent"], "thread": outputs["thread"], "score": score}

    @graph.function(*_CHAT, INTEGERS)
    def follow(
        text: tf.Tensor, speaker: tf.Tensor, time: tf.Tensor, role: tf.Tensor, past: tf.Tensor
    ) -> Features:
        """The next messages of one chat, after the call whose `memory` is `past`."""
        chat, seen = Chat.of(text, speaker, time, role), tf.reduce_sum(past[:1], keepdims=True)
        back = Lookback(chat.messages.places + seen, settings.window, past[1:])
        outputs = backbone(preprocessor.extract(chat, back) | {"past": back.unread})
        return links(outputs) | {"memory": tf.concat([seen + back.size, back.memory, outputs["memory"]], 0)}

    @graph.signature(*_CHAT, default=True)
    def link(text: tf.Tensor, speaker: tf.Tensor, time: tf.Tensor, role: tf.Tensor) -> Features:
        chat = Chat.of(text, speaker, time, role)
        found, messages = links(backbone(extract(chat))), chat.messages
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
        weights = tf.nn.softmax(backbone(inputs := extract(chat))["logits"])
        need, columns = tf.math.top_k(needs(inputs, weights, lasts), settings.window)
        chosen = (need >= 0) & (tf.range(settings.window) < tf.gather(keep, chats)[:, None])
        columns = tf.math.top_k(tf.where(chosen, columns, -1), settings.window).values  # Oldest first.
        before = tf.gather(chat.first + chat.messages.lengths - 1, chats)[:, None]
        kept = tf.math.unsorted_segment_sum(tf.where(columns >= 0, before - columns, 0), chats, tf.size(text))
        return {"keep": kept - 1}

    return graph
