"""Matching a request with tools: by its words too, clause by clause, and in the light of earlier turns."""

from contextlib import nullcontext
from typing import Any

import numpy as np
import tensorflow as tf

from kdc.layers.context_attention import NEVER
from kdc.ops.plain import is_plain, rows_of
from kdc.routing.heads import Outputs, by_domain
from kdc.routing.settings import RouterSettings
from kdc.routing.tools.descriptions import TERMS
from kdc.training.blocks import Block

_LENGTH_POWER = 0.35  # At 0.5, a long text's word match would vary as much as a short one's.
_MOST_LEANING, _SPECIFIC = 0.9, 3.0  # A turn's greatest need of earlier ones, and the size that halves it.
_MOST_CARRIED = 6.0  # Of an earlier turn's match, so that a request which matches well wins on its own.
_FADING, _LEAST_SHARE = 8, 0.35  # Of the word match of a tool that has been used.
_SYNONYMS, _COMMON_PIECES = 32, 50_000  # For each piece, and how many they are sought among.


class ToolMatcher(Block):
    """Turns each text's match by its vector into each row's.

        match(text) = vector match + sharpness · word_match · Σ importance(piece) · weight(piece) / size^0.35
        own = (match(request) + the best match of one of its clauses) / 2
        match(row) = own + share · max(the best match of an earlier turn − own, 0)

    `size` is the sum of a text's squared importances, and the less it is, the greater the share.
    No tool's match depends on the other tools, so an edit changes none but its own.
    """

    def __init__(self, settings: RouterSettings, pieces: int, domains: int, width: int) -> None:
        super().__init__(name="tools")
        self.scale, self.domains = settings.sharpness * settings.word_match, domains
        fixed = {"initializer": "zeros", "trainable": False, "autocast": False}
        self.terms = self.add_weight((domains, TERMS), dtype="int32", name="terms", **fixed)
        self.term_weights = self.add_weight((domains, TERMS), dtype="float16", name="term_weights", **fixed)
        self.usage_terms = self.add_weight((domains, TERMS), dtype="int32", name="usage_terms", **fixed)
        self.usage_weights = self.add_weight((domains, TERMS), dtype="float16", name="usage_weights", **fixed)
        # Found from the first catalogue, and kept through every edit.
        self.importance = self.add_weight((pieces,), "ones", trainable=False, name="importance")
        self.shared = self.add_weight((width,), name="shared", **fixed)

    def domain_weights(self) -> list[Any]:
        return [self.terms, self.term_weights, self.usage_terms, self.usage_weights]

    def used(self, head: Any) -> np.ndarray:
        """Whether each tool has learnt anything beyond its description."""
        moved = np.abs(head.attention.vectors.numpy() - head.centres.numpy()).max(1) > 1e-4
        return moved | np.isin(np.arange(self.domains), head.extra.owners.numpy() if head.extra else [])

    def centred(self, vectors: tf.Tensor) -> tf.Tensor:
        """A description's dense vector as a domain's."""
        return tf.math.l2_normalize(vectors - tf.convert_to_tensor(self.shared), 1)

    def call(
        self,
        texts: tf.Tensor,
        inputs: Outputs,
        *,
        head: Any,
        tools: Outputs | None = None,
        training: bool = False,
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """Each row's match, and the weights of its earlier turns, from the vectors of the inputs' texts.

        With `tools`, which are `Descriptions` by name, the match is with those and not with the domains.
        """
        importance = tf.gather(self.importance.value, inputs["pieces"])
        has = tf.minimum(by_domain(inputs["token_ids"], tf.size(importance)), 1.0)
        sizes = tf.linalg.matvec(has, importance**2)
        query = has * importance * self.scale / (1 + sizes[:, None]) ** _LENGTH_POWER
        if tools is None:
            # The further its use has moved a tool's vector from its description's, the less the words count.
            kept = tf.stop_gradient(tf.reduce_sum(head.attention.vectors * head.centres, 1))
            words = self._word_match(query, inputs["pieces"], self.terms.value, self.term_weights.value)
            if not training:  # Where a request would find its own words.
                words += self._word_match(
                    query, inputs["pieces"], self.usage_terms.value, self.usage_weights.value
                )
            match = head.match(texts) + words * tf.maximum(tf.nn.relu(kept) ** _FADING, _LEAST_SHARE)
        else:
            words = self._word_match(query, inputs["pieces"], tools["terms"], tools["weights"])
            match = head.match(texts, self.centred(tools["vectors"])) + words
        if training and "labels" in inputs:
            # Only the batch's own tools learn. Any tool that was never used would only ever be pushed away.
            used = tf.reduce_max(by_domain(inputs["labels"], self.domains), 0) > 0
            match = tf.where(used, match, tf.stop_gradient(match))

        own = tf.gather(match, inputs["text"])
        if "parts" in inputs:
            whole = tf.where(tf.reduce_any(inputs["parts"] >= 0, 1), -1, inputs["text"])  # Its own only part.
            cells = tf.where((parts := tf.concat([whole[:, None], inputs["parts"]], 1)) >= 0)
            found, rows = tf.gather(match, tf.gather_nd(parts, cells)), tf.cast(cells[:, 0], tf.int32)
            own = (own + tf.math.unsorted_segment_max(found, rows, tf.shape(own)[0])) / 2
        return _with_history(own, match, sizes, inputs["text"], inputs["history"])

    def _word_match(
        self, query: tf.Tensor, pieces: tf.Tensor, terms: tf.Tensor, weights: tf.Tensor
    ) -> tf.Tensor:
        """The product of `[texts, pieces]`, over the batch's distinct pieces, with sparse vectors."""
        count, tools = tf.size(pieces), tf.shape(terms)[0]
        places = tf.gather(tf.scatter_nd(pieces[:, None], tf.range(count), self.importance.shape), terms)
        cells = tf.where(places > 0, places * tools + tf.range(tools)[:, None], -1)  # The first is padding.
        table = tf.math.unsorted_segment_sum(tf.cast(weights, tf.float32), cells, count * tools)
        return tf.matmul(query, tf.reshape(table, [count, tools]))


def _with_history(
    own: tf.Tensor, match: tf.Tensor, sizes: tf.Tensor, text: tf.Tensor, history: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor]:
    """The less a turn says, the more it leans on those before it. Also returns the weight of each turn."""
    leaning, turns = _MOST_LEANING / (1 + (sizes / _SPECIFIC) ** 3), tf.maximum(history, 0)
    share = tf.gather(leaning, text)[:, None] * tf.cast(
        tf.reduce_any(history >= 0, 1, keepdims=True), tf.float32
    )
    reach = tf.expand_dims(tf.exp(tf.cumsum(tf.math.log(tf.gather(leaning, turns)), 1, exclusive=True)), 2)
    earlier = _MOST_CARRIED * tf.tanh(tf.gather(match, turns) / _MOST_CARRIED)
    earlier = tf.where(tf.expand_dims(history >= 0, 2), tf.minimum(earlier, reach * earlier), NEVER)
    best = tf.maximum(tf.reduce_max(earlier, 1), own)
    return own + share * (best - own), share * tf.nn.softmax(tf.reduce_max(earlier, 2))


def find_synonyms(word_vectors: Any, pieces: tf.Tensor) -> Outputs:
    """The common pieces whose vectors lie nearest to each of these, and their cosines."""
    with tf.init_scope() if is_plain() else nullcontext():  # LiteRT gets the table as a constant.
        table = tf.cast(word_vectors.value[:_COMMON_PIECES], tf.float32)
        table = tf.math.l2_normalize(table - (mean := tf.reduce_mean(table, 0)), 1)
    cosines = tf.matmul(
        tf.math.l2_normalize(rows_of(word_vectors, pieces) - mean, 1), table, transpose_b=True
    )
    best = tf.math.top_k(cosines, min(_SYNONYMS, table.shape[0]))
    return {"pieces": best.indices, "cosines": best.values}
