"""All of a linker's weights, and its forward pass."""

from typing import Any

import keras
import tensorflow as tf

from kdc.layers import ContextSelectionAttention, SentenceEncoder
from kdc.layers.context_attention import NEVER
from kdc.linking.features.chat import Features
from kdc.linking.features.vectors import OF_MESSAGE, OF_PAIR, OF_THREAD, thread_features
from kdc.linking.lookback import Lookback
from kdc.linking.settings import LinkerSettings
from kdc.ops.random import dropout, split_seed, uniform
from kdc.ops.sequences import Sequences
from kdc.training.blocks import Backbone, built, dense

_CONTENT_WIDTH, _OF_CONTENT = 128, 3


@keras.saving.register_keras_serializable("kdc")
class LinkerBackbone(Backbone):
    """A first pass over every message of the window, and then a reranker for the best of them.

    The reranker knows the threads that the first pass implies for all earlier messages. It takes what
    `LinkerPreprocessor` gives. With a `past`, which is an earlier call's `memory`, it goes on with that chat.

    | Output | Shape | Holds |
    |---|---|---|
    | `first_logits`, `logits` | `[messages, 1 + window]` | For a start, and then for each earlier message |
    | `as_reply`, `as_parent` | `[messages, width]` | Their product is large where one text suits another |
    | `fit` | `[messages, window]` | That product |
    | `parent`, `thread` | `[messages]` | The indices of the likeliest parent, and of its first ancestor |
    """

    def __init__(self, settings: Any, pieces: int, **kwargs: Any) -> None:
        super().__init__(settings := LinkerSettings.of(settings), {"pieces": pieces}, **kwargs)
        self.encoder = SentenceEncoder(
            pieces, settings.word_width, settings.units, "bilstm-max", settings.dropout, name="encoder"
        )
        text, hidden = self.encoder.width + settings.word_width, settings.hidden
        self.matching = dense(text, 2 * settings.word_width, "matching")
        self.from_text = dense(text, hidden, "from_text")
        # A feature starts without weight, so one that the training data never had stays without effect.
        self.from_message = dense(OF_MESSAGE, hidden, "from_message", kernel_initializer="zeros")
        of_pair = OF_PAIR + 1 + _OF_CONTENT * bool(settings.pretrained)
        self.pair_kernel = self.add_weight((of_pair, hidden // 4), "zeros", name="pair_kernel")
        self.first_pass = built(_attention(hidden // 4, "first_pass"), hidden, (None, hidden))
        self.from_pair = dense(of_pair + OF_THREAD, hidden, "from_pair", kernel_initializer="zeros")
        self.sides = dense(hidden, 2 * hidden, "sides")
        self.reranker = built(_attention(hidden // 2, "reranker"), 2 * hidden, (None, hidden))
        if settings.pretrained:
            self.content_vectors = self.add_weight(
                (pieces, _CONTENT_WIDTH),
                "zeros",
                "float16",
                trainable=False,
                autocast=False,
                name="content_vectors",
            )

    def call(self, inputs: Features, training: bool = False, seed: Any = None) -> Features:
        *text_seeds, message_seed = split_seed(seed, 4, training)
        back = Lookback(inputs["index"], self.settings.window, inputs.get("past"))
        texts = self._encode(inputs["token_ids"], *text_seeds)
        as_reply, as_parent = tf.split(self.matching(texts), 2, 1)
        as_reply *= as_reply.shape[1] ** -0.5
        fit = tf.stop_gradient(back.products(as_reply, as_parent))
        pairs = tf.concat([inputs["pair_features"], tf.reshape(fit / 2, [-1, 1])], 1)
        if self.settings.pretrained:
            pairs = tf.concat([pairs, self._match_content(inputs["token_ids"], back)], 1)
        messages = tf.nn.relu(self.from_text(texts) + self.from_message(inputs["message_features"]))
        messages = dropout(messages, self.settings.dropout, message_seed)
        first = back.by_choice(self._score_all(back, messages, pairs) + inputs["prior"])
        logits = back.by_choice(self._rerank(back, inputs, messages, pairs, tf.stop_gradient(first)))
        choice = tf.argmax(logits, 1, tf.int32)
        links = {"parent": back.index - choice, "thread": back.threads(choice), "memory": back.memory}
        return links | {
            "first_logits": first,
            "logits": logits,
            "as_reply": as_reply,
            "as_parent": as_parent,
            "fit": fit,
        }

    def _encode(self, token_ids: tf.Tensor, word_seed: Any, encoder_seed: Any, text_seed: Any) -> tf.Tensor:
        """A vector for each text."""
        rate, training = self.settings.dropout, word_seed is not None
        if training:
            token_ids = tf.where(uniform(tf.shape(token_ids), word_seed) >= rate / 2, token_ids, 0)
        rows, vectors, _ = self.encoder.look_up(token_ids)
        texts = tf.cast(
            self.encoder(rows, training=training, seed=encoder_seed, embeddings=vectors), tf.float32
        )
        return dropout(tf.concat([texts, Sequences.from_padded(rows).bags(vectors)], 1), rate, text_seed)

    def _match_content(self, token_ids: tf.Tensor, back: Lookback) -> tf.Tensor:
        """`[messages · window, 3]`: the cosine of two texts' pretrained vectors, and how it stands out."""
        pieces = Sequences.from_padded(token_ids)
        vectors = tf.cast(tf.gather(self.content_vectors.value, pieces.values), tf.float32)
        texts = tf.math.l2_normalize(tf.math.unsorted_segment_sum(vectors, pieces.rows, pieces.size), 1)
        cosines = back.products(texts, texts)
        measures = [cosines, tf.nn.relu(cosines) ** 3, cosines - tf.reduce_max(cosines, 1, keepdims=True)]
        return 2 * tf.reshape(tf.stack(measures, 2), [-1, _OF_CONTENT])

    def _score_all(self, back: Lookback, messages: tf.Tensor, pairs: tf.Tensor) -> tf.Tensor:
        """The correction to the heuristic prior, for the whole window."""
        keys = tf.matmul(pairs, self.pair_kernel)
        keys = tf.reshape(keys, [-1, back.window, keys.shape[1]])
        keys += tf.gather(back.joined(self.first_pass.project(messages)), back.slots)
        return self.first_pass(messages, keys, back.valid, keys=keys, return_logits=True)[1]

    def _rerank(
        self, back: Lookback, inputs: Features, messages: tf.Tensor, pairs: tf.Tensor, first: tf.Tensor
    ) -> tf.Tensor:
        """The first pass's logits, corrected for its best few."""
        start, replies = first[:, :1], first[:, 1:]
        threads = thread_features(inputs, tf.nn.softmax(first), back)
        best, columns = tf.math.top_k(replies, self.settings.shortlist)
        chosen = tf.range(back.size)[:, None] * back.window + columns
        features = tf.concat(
            [tf.gather(pairs, chosen), tf.transpose(tf.gather(threads, chosen, axis=1), [1, 2, 0])], 2
        )
        as_reply, as_parent = tf.split(self.sides(messages), 2, 1)
        parents = tf.gather(back.joined(as_parent), tf.gather(tf.reshape(back.slots, [-1]), chosen))
        candidates = tf.nn.relu(self.from_pair(features) + as_reply[:, None] + parents)

        expected = tf.matmul(tf.nn.softmax(tf.concat([start, best], 1))[:, None, 1:], candidates)[:, 0]
        _, odds = self.reranker(tf.concat([messages, expected], 1), candidates, return_logits=True)
        changes = tf.math.unsorted_segment_sum(odds[:, 1:] - odds[:, :1], chosen, back.size * back.window)
        replies += tf.reshape(changes, [-1, back.window])
        return tf.concat([start, tf.where(back.valid, replies, NEVER)], 1)


def _attention(units: int, name: str) -> ContextSelectionAttention:
    return ContextSelectionAttention("concat", units, name=name, dtype="float32")
