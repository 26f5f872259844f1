"""A router's functions from text to names, which Python calls and an export holds."""

from functools import partial
from typing import Any

import tensorflow as tf

from kdc.limits import MAX_ENABLED
from kdc.ops.sequences import STRINGS
from kdc.routing.backbone import BARRED, RouterBackbone
from kdc.routing.heads import by_domain
from kdc.routing.predictor import SERVED_TOP
from kdc.routing.preprocessor import Features, RouterPreprocessor
from kdc.routing.tools.descriptions import TERMS
from kdc.routing.tools.matching import find_synonyms
from kdc.serving.examples import example_of, read_examples
from kdc.serving.graph import CLASSIFY, Graph
from kdc.serving.lists import first_items, last_items
from kdc.serving.predictor import joined

SERVED_ATTENTION = 256  # A fixed width, because a server splits one batch's outputs among its requests.


def rank(
    backbone: RouterBackbone,
    inputs: Features,
    listed: tf.Tensor,
    allowed: tf.Tensor,
    top: tf.Tensor,
    limited: tf.Tensor,
) -> Features:
    """An answer in numbers, where the number of domains stands for none.

    Args:
        backbone: The router's.
        inputs: What its preprocessor gives.
        listed: The domain of each enabled name, whose attention is returned, or a negative number.
        allowed: The enabled set.
        top: How many domains to rank.
        limited: Whether only those that are allowed may be.
    """
    found, count = backbone(inputs | {"limited": limited}), backbone.head.domains
    unlimited = [found["logits"], found["match"]]

    def only_enabled() -> list[tf.Tensor]:
        return [tf.where(by_domain(allowed, count) > 0, values, BARRED) for values in unlimited]

    logits, match = tf.cond(limited, only_enabled, lambda: unlimited)
    in_scope = backbone.in_scope(found | {"match": match})
    best, chosen = tf.math.top_k(logits, tf.minimum(top, count))
    domains = tf.where(best > BARRED, chosen, count)
    scores = tf.where(best > BARRED, tf.gather(backbone.scores(found["logits"]), chosen, batch_dims=1), 0.0)
    attention = by_domain(inputs["enabled"], count, found["attention"])
    outputs = {
        "domain": tf.where(in_scope > backbone.threshold, domains[:, 0], count),
        "score": scores[:, 0],
        "in_scope": in_scope,
        "domains": domains,
        "scores": scores,
        "attention": tf.where(listed >= 0, tf.gather(attention, tf.maximum(listed, 0), batch_dims=1), 0.0),
    }
    if backbone.reads_history:
        turns = backbone.settings.history_turns
        padded = tf.pad(found["history_attention"], [[0, 0], [0, turns]])
        outputs["history_attention"] = tf.slice(padded, [0, 0], [-1, turns])
    return outputs


def match_tools(backbone: Any, inputs: Features, vectors: Any, terms: Any, weights: Any) -> Features:
    """Each row's match with the router's `domains`, and with the tools whose descriptions are `given`."""
    inputs = backbone.embed(inputs)
    matches = partial(backbone.tools, backbone.encode(inputs), inputs, head=backbone.head)
    given = {"vectors": vectors, "terms": terms, "weights": weights}
    return {"domains": matches()[0], "given": matches(tools=given)[0]}


def router_graph(backbone: RouterBackbone, preprocessor: RouterPreprocessor) -> Graph:
    domains, fields = preprocessor.names.tolist(), preprocessor.trained_fields
    turns = backbone.settings.history_turns
    example = {
        "text": ["And tomorrow, at the café?"],
        "enabled": domains[:3],
        "history": ["Any rain?"],
    }
    graph = Graph(
        backbone,
        preprocessor.resources,
        {field: joined(items) for field, items in example.items()} | {"inputs": example_of(example)},
    )

    @graph.function(STRINGS, STRINGS, STRINGS, tf.TensorSpec([], tf.int32), tf.TensorSpec([], tf.bool))
    def answer(
        text: tf.Tensor, enabled: tf.Tensor, history: tf.Tensor, top: tf.Tensor, limited: tf.Tensor
    ) -> Features:
        inputs, listed = preprocessor({"text": text, "history": history}), preprocessor.listed(enabled)
        allowed = preprocessor.enabled_set(enabled)  # Permissions hold even where the model does not read it.
        if "enabled" in preprocessor.fields:
            inputs["enabled"] = allowed
        outputs = rank(backbone, inputs, listed.pad(listed.values + 1) - 1, allowed, top, limited)
        return outputs | {name: tf.gather([*domains, ""], outputs[name]) for name in ("domain", "domains")}

    def serve(limited: bool, **given: tf.Tensor) -> Features:
        enabled = history = tf.zeros_like(given["text"])
        if "enabled" in given:
            enabled = first_items(given["enabled"], MAX_ENABLED)
        if "history" in given:
            history, _ = last_items(given["history"], turns)
        outputs = answer(given["text"], enabled, history, SERVED_TOP, limited)
        attention = outputs.pop("attention")
        if "enabled" in given:
            attention = tf.pad(attention, [[0, 0], [0, SERVED_ATTENTION]])
            outputs["attention"] = tf.slice(attention, [0, 0], [-1, SERVED_ATTENTION])
        return outputs

    def classify(inputs: tf.Tensor) -> Features:
        outputs = serve(False, **read_examples(inputs, fields))
        # The API has no place for `domain`, so a rejected request gets no class at all.
        accepted = tf.not_equal(outputs["domain"], "")[:, None]
        return {
            "classes": tf.where(accepted, outputs["domains"], ""),
            "scores": tf.where(accepted, outputs["scores"], 0.0),
        }

    graph.serve("serving_default", partial(serve, False), dict.fromkeys(fields, STRINGS))
    graph.serve("only_enabled", partial(serve, True), dict.fromkeys([*fields, "enabled"], STRINGS))
    graph.serve(CLASSIFY, classify, {"inputs": STRINGS})
    if backbone.tools is not None:
        _add_tool_functions(graph, backbone, preprocessor)
    return graph


def _add_tool_functions(graph: Graph, backbone: Any, preprocessor: RouterPreprocessor) -> None:
    """What describes tools that the router lacks, and ranks them among its own."""

    @graph.function(STRINGS)
    def tokenize(text: tf.Tensor) -> Features:
        inputs = preprocessor(text, split=False)
        return {"token_ids": tf.gather(inputs["token_ids"], inputs["text"])}

    @graph.function(tf.TensorSpec([None, None], tf.int32))
    def encode(token_ids: tf.Tensor) -> Features:
        return {"vectors": tf.math.l2_normalize(backbone.encoder(token_ids), 1)}

    @graph.function(tf.TensorSpec([None], tf.int32))
    def synonyms(pieces: tf.Tensor) -> Features:
        return find_synonyms(backbone.encoder.word_vectors, pieces)

    sparse = (tf.TensorSpec([None, TERMS], dtype) for dtype in (tf.int32, tf.float16))

    @graph.function(STRINGS, STRINGS, tf.TensorSpec([None, backbone.width]), *sparse)
    def match(
        text: tf.Tensor, history: tf.Tensor, vectors: tf.Tensor, terms: tf.Tensor, weights: tf.Tensor
    ) -> Features:
        return match_tools(
            backbone, preprocessor({"text": text, "history": history}), vectors, terms, weights
        )
