"""A router's functions from text to names, which Python calls and an export holds."""

from functools import partial

import tensorflow as tf

from kdc.limits import MAX_ENABLED
from kdc.ops.sequences import STRINGS
from kdc.routing.backbone import BARRED, RouterBackbone
from kdc.routing.heads import by_domain
from kdc.routing.predictor import SERVED_TOP
from kdc.routing.preprocessor import Features, RouterPreprocessor
from kdc.serving.examples import example_of, read_examples
from kdc.serving.graph import CLASSIFY, Graph
from kdc.serving.lists import first_items, last_items
from kdc.serving.predictor import joined

SERVED_ATTENTION = 256  # A fixed width, because a server splits one batch's outputs among its requests.


def router_graph(backbone: RouterBackbone, preprocessor: RouterPreprocessor) -> Graph:
    domains, fields, turns = (
        preprocessor.names.tolist(),
        preprocessor.trained_fields,
        backbone.settings.history_turns,
    )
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
    count = len(domains)

    @graph.function(STRINGS, STRINGS, STRINGS, tf.TensorSpec([], tf.int32), tf.TensorSpec([], tf.bool))
    def answer(
        text: tf.Tensor, enabled: tf.Tensor, history: tf.Tensor, top: tf.Tensor, limited: tf.Tensor
    ) -> Features:
        inputs, listed = preprocessor({"text": text, "history": history}), preprocessor.listed(enabled)
        allowed = preprocessor.as_set(
            listed
        )  # Permissions hold even for a model that does not read `enabled`.
        if "enabled" in preprocessor.fields:
            inputs["enabled"] = allowed
        found = backbone(inputs | {"limited": limited})
        unlimited = [found["logits"], found["match"]]

        def only_enabled() -> list[tf.Tensor]:
            return [tf.where(by_domain(allowed, count) > 0, values, BARRED) for values in unlimited]

        logits, match = tf.cond(limited, only_enabled, lambda: unlimited)
        in_scope = backbone.in_scope(found | {"match": match})
        best, chosen = tf.math.top_k(logits, tf.minimum(top, count))
        names = tf.where(best > BARRED, tf.gather(domains, chosen), "")
        scores = tf.where(
            best > BARRED, tf.gather(backbone.scores(found["logits"]), chosen, batch_dims=1), 0.0
        )

        weights = tf.reshape(by_domain(inputs["enabled"], count, found["attention"]), [-1])
        weights = tf.gather(weights, listed.rows * count + tf.maximum(listed.values, 0))
        outputs = {
            "domain": tf.where(in_scope > backbone.threshold, names[:, 0], ""),
            "score": scores[:, 0],
            "in_scope": in_scope,
            "domains": names,
            "scores": scores,
            "attention": listed.pad(tf.where(listed.values >= 0, weights, 0.0)),
        }
        if "history" in fields:
            padded = tf.pad(found["history_attention"], [[0, 0], [0, turns]])
            outputs["history_attention"] = tf.slice(padded, [0, 0], [-1, turns])
        return outputs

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
    return graph
