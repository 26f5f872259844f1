"""Matching a request with tools: by its words too, clause by clause, and in the light of earlier turns."""

from typing import Any

import tensorflow as tf

from kdc.layers.context_attention import NEVER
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
            cells = tf.where(inputs["parts"] >= 0)
            parts = tf.gather(match, tf.gather_nd(inputs["parts"], cells))
            best = tf.math.unsorted_segment_max(parts, cells[:, 0], tf.shape(own)[0])
            own = (own + tf.where(tf.reduce_any(inputs["parts"] >= 0, 1, keepdims=True), best, own)) / 2
        return _with_history(own, match, sizes, inputs["text"], inputs["history"])

    def _word_match(
        self, query: tf.Tensor, pieces: tf.Tensor, terms: tf.Tensor, weights: tf.Tensor
    ) -> tf.Tensor:
        """The product of `[texts, pieces]`, over the batch's distinct pieces, with sparse vectors."""
        count, tools = tf.size(pieces), tf.shape(terms)[0]
        places = tf.gather(tf.scatter_nd(pieces[:, None], tf.range(count), self.importance.shape), terms)
        hits = tf.where(places > 0)  # The first piece is padding.
        cells = tf.stack([tf.gather_nd(places, hits), tf.cast(hits[:, 0], tf.int32)], 1)
        table = tf.scatter_nd(cells, tf.cast(tf.gather_nd(weights, hits), tf.float32), [count, tools])
        return tf.matmul(query, table)


def _with_history(
    own: tf.Tensor, match: tf.Tensor, sizes: tf.Tensor, text: tf.Tensor, history: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor]:
    """The less a turn says, the more it leans on those before it. Also returns the weight of each turn."""
    leaning, turns = _MOST_LEANING / (1 + (sizes / _SPECIFIC) ** 3), tf.maximum(history, 0)
    share = tf.gather(leaning, text)[:, None] * tf.cast(
        tf.reduce_any(history >= 0, 1, keepdims=True), tf.float32
    )
    reach = tf.math.cumprod(tf.gather(leaning, turns), 1, exclusive=True)[..., None]
    earlier = _MOST_CARRIED * tf.tanh(tf.gather(match, turns) / _MOST_CARRIED)
    earlier = tf.where((history >= 0)[..., None], tf.minimum(earlier, reach * earlier), NEVER)
    best = tf.maximum(tf.reduce_max(earlier, 1), own)
    return own + share * (best - own), share * tf.nn.softmax(tf.reduce_max(earlier, 2))


def find_synonyms(word_vectors: tf.Tensor, pieces: tf.Tensor) -> Outputs:
    """The common pieces whose vectors lie nearest to each of these, and their cosines."""
    table = tf.cast(word_vectors[:_COMMON_PIECES], tf.float32)
    mean = tf.reduce_mean(table, 0)
    own = tf.math.l2_normalize(tf.cast(tf.gather(word_vectors, pieces), tf.float32) - mean, 1)
    cosines = tf.matmul(own, tf.math.l2_normalize(table - mean, 1), transpose_b=True)
    best = tf.math.top_k(cosines, min(_SYNONYMS, table.shape[0]))
    return {"pieces": best.indices, "cosines": best.values}
