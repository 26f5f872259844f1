"""A router's functions from text to names, which Python calls and an export holds."""

from functools import partial

import tensorflow as tf

from kdc.layers.sequences import STRINGS, joined
from kdc.limits import MAX_ENABLED
from kdc.routing.batch import Features, RequestReader, spread
from kdc.routing.network import RouterNetwork
from kdc.serving.examples import example_of, read_examples
from kdc.serving.graph import CLASSIFY, Graph
from kdc.serving.lists import first_items, last_items

SERVED_TOP = 5
SERVED_ATTENTION = 256  # A fixed width, because a server splits one batch's outputs among its requests.
_BARRED = -1e30


def router_graph(network: RouterNetwork, reader: RequestReader) -> Graph:
    example = {
        "text": ["And tomorrow, at the café?"],
        "enabled": reader.domains[:3],
        "history": ["Any rain?"],
    }
    graph = Graph(
        network,
        [*reader.tokenizer.resources, reader.table],
        {field: joined(items) for field, items in example.items()} | {"inputs": example_of(example)},
    )
    count = len(reader.domains)

    @graph.function(STRINGS, STRINGS, STRINGS, tf.TensorSpec([], tf.int32), tf.TensorSpec([], tf.bool))
    def answer(
        text: tf.Tensor, enabled: tf.Tensor, history: tf.Tensor, top: tf.Tensor, limited: tf.Tensor
    ) -> Features:
        listed = reader.listed(enabled)
        allowed = reader.as_set(listed)  # Permissions hold even for a model that does not read `enabled`.
        requests = reader.read({"text": text, "history": history})
        if "enabled" in reader.reads:
            requests = requests._replace(enabled=allowed)
        reading, verdict = network.judge(requests)

        def only_enabled() -> list[tf.Tensor]:
            flags = spread(allowed, tf.ones_like(allowed.values), count) > 0
            return [tf.where(flags, values, _BARRED) for values in (verdict.logits, verdict.match)]

        logits, match = tf.cond(limited, only_enabled, lambda: [verdict.logits, verdict.match])
        in_scope = network.in_scope(match, requests)
        best, chosen = tf.math.top_k(logits, tf.minimum(top, count))
        names = tf.where(best > _BARRED, tf.gather(reader.domains, chosen), "")
        scores = tf.where(
            best > _BARRED, tf.gather(network.scores(verdict.logits), chosen, batch_dims=1), 0.0
        )

        weights = tf.reshape(spread(requests.enabled, verdict.attention, count), [-1])
        weights = tf.gather(weights, listed.rows * count + tf.maximum(listed.values, 0))
        outputs = {
            "domain": tf.where(in_scope > network.threshold, names[:, 0], ""),
            "score": scores[:, 0],
            "in_scope": in_scope,
            "domains": names,
            "scores": scores,
            "attention": listed.pad(tf.where(listed.values >= 0, weights, 0.0)),
        }
        if "history" in reader.fields:
            # Column 0 is the latest turn, so that a weight's place does not depend on what was cut off.
            turns = requests.history
            backwards = turns._replace(places=turns.places_from_end)
            outputs["history_attention"] = backwards.pad(turns.unpad(reading.history_weights), reader.turns)
        return outputs

    def serve(limited: bool, **given: tf.Tensor) -> Features:
        enabled = history = tf.zeros_like(given["text"])
        if "enabled" in given:
            enabled = first_items(given["enabled"], MAX_ENABLED)
        if "history" in given:
            history, _ = last_items(given["history"], reader.turns)
        outputs = answer(given["text"], enabled, history, SERVED_TOP, limited)
        attention = outputs.pop("attention")
        if "enabled" in given:
            attention = tf.pad(attention, [[0, 0], [0, SERVED_ATTENTION]])
            outputs["attention"] = tf.slice(attention, [0, 0], [-1, SERVED_ATTENTION])
        return outputs

    def classify(inputs: tf.Tensor) -> Features:
        outputs = serve(False, **read_examples(inputs, reader.fields))
        # The API has no place for `domain`, so a rejected request gets no class at all.
        accepted = tf.not_equal(outputs["domain"], "")[:, None]
        return {
            "classes": tf.where(accepted, outputs["domains"], ""),
            "scores": tf.where(accepted, outputs["scores"], 0.0),
        }

    graph.serve("serving_default", partial(serve, False), dict.fromkeys(reader.fields, STRINGS))
    graph.serve("only_enabled", partial(serve, True), dict.fromkeys([*reader.fields, "enabled"], STRINGS))
    graph.serve(CLASSIFY, classify, {"inputs": STRINGS})
    return graph
