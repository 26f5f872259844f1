"""A router's functions from text to names, which Python calls and an export holds."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from kdc.layers.sequences import Sequences
from kdc.routing.batch import Requests, spread
from kdc.routing.network import RouterNetwork
from kdc.routing.verdict import Verdict
from kdc.serving.graph import STRINGS, Graph

SERVED_TOP = 5
_SOFTENING = 4.0  # Keeps `in_scope` away from 1, where floats could not tell requests apart.

Outputs = dict[str, tf.Tensor]


def in_scope(verdict: Verdict, requests: Requests) -> tf.Tensor:
    return tf.where(requests.legible, tf.sigmoid(verdict.scope / _SOFTENING), 0.0)


def router_graph(
    network: RouterNetwork, read: Callable[[Outputs], Requests], resources: list[Any], facts: dict[str, Any]
) -> Graph:
    graph, count = Graph(network, resources), len(facts["domains"])
    numbers = resources[-1]

    @graph.function(STRINGS, STRINGS, STRINGS, tf.TensorSpec([], tf.int32), tf.TensorSpec([], tf.bool))
    def answer(
        text: tf.Tensor, enabled: tf.Tensor, history: tf.Tensor, top: tf.Tensor, limited: tf.Tensor
    ) -> Outputs:
        requests = read({"text": text, "enabled": enabled, "history": history})
        reading, verdict = network.judge(requests)
        logits, scores, scope = verdict.logits, network.scores(verdict.logits), in_scope(verdict, requests)

        # Permissions hold even for a model that was trained without enabled sets.
        listed = Sequences.split(enabled)
        named = numbers.lookup(tf.strings.strip(listed.values))

        def only_enabled() -> tuple[tf.Tensor, tf.Tensor]:
            known = listed._replace(values=named).keep(named >= 0)
            allowed = spread(known, tf.ones_like(known.values, tf.float32), count) > 0
            kept = tf.math.divide_no_nan(
                tf.reduce_max(tf.where(allowed, scores, 0.0), 1), tf.reduce_max(scores, 1)
            )
            return tf.where(allowed, logits, tf.float32.min), scope * kept ** (1 / _SOFTENING)

        logits, scope = tf.cond(limited, only_enabled, lambda: (logits, scope))
        best, chosen = tf.math.top_k(logits, tf.minimum(top, count))
        names = tf.where(best > tf.float32.min, tf.gather(facts["domains"], chosen), "")
        best = tf.where(best > tf.float32.min, tf.gather(scores, chosen, batch_dims=1), 0.0)

        weights = tf.reshape(spread(requests.enabled, verdict.attention, count), [-1])
        weights = tf.where(named >= 0, tf.gather(weights, listed.rows * count + tf.maximum(named, 0)), 0.0)
        outputs = {
            "domain": tf.where(scope > network.threshold, names[:, 0], ""),
            "score": best[:, 0],
            "in_scope": scope,
            "domains": names,
            "scores": best,
        }
        if "enabled" in facts["fields"]:
            outputs["attention"] = listed.pad(weights)
        if "history" in facts["fields"]:
            # Column 0 is the latest turn, so that a weight's place does not depend on what was cut off.
            turns = requests.history
            backwards = turns._replace(places=turns.places_from_end)
            outputs["history_attention"] = backwards.pad(
                turns.unpad(reading.history_weights), facts["history_turns"]
            )
        return outputs

    for name, limited in {"serving_default": False, "only_enabled": True}.items():
        fields = dict.fromkeys(["text", *["enabled"] * limited, *facts["fields"]], STRINGS)

        def serve(limited: bool = limited, **given: tf.Tensor) -> Outputs:
            strings = (
                given.get(field, tf.zeros_like(given["text"])) for field in ("text", "enabled", "history")
            )
            return answer(*strings, SERVED_TOP, limited)

        graph.serve(name, serve, fields)
    return graph
