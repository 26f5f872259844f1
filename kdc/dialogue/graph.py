"""A dialogue model's functions from text to text, which Python calls and an export holds."""

from typing import Any

import tensorflow as tf

from kdc.dialogue.batch import Talk
from kdc.dialogue.decoding import NextTurn
from kdc.dialogue.network import DialogueNetwork
from kdc.dialogue.speaker import MAX_BEAM, MAX_CANDIDATES
from kdc.layers.sequences import STRINGS, Sequences
from kdc.layers.tokenizer import Tokenizer
from kdc.serving.graph import Graph

INTEGERS, FLOATS = tf.TensorSpec([None], tf.int32), tf.TensorSpec([None], tf.float32)

Outputs = dict[str, tf.Tensor]


def dialogue_graph(network: DialogueNetwork, tokenizer: Tokenizer) -> Graph:
    window = network.settings.window
    graph = Graph(network, tokenizer.resources)

    def next_turn(conversation: tf.Tensor) -> NextTurn:
        return NextTurn(network, Talk.read(conversation[None], tokenizer, last=window - 1))

    @graph.signature(STRINGS, INTEGERS, FLOATS, INTEGERS)
    def generate(
        conversation: tf.Tensor, beam: tf.Tensor, temperature: tf.Tensor, seed: tf.Tensor
    ) -> Outputs:
        def one(row: Any) -> tuple[tf.Tensor, tf.Tensor]:
            ids, log_probability = next_turn(row[0]).write(*row[1:])
            return tokenizer.decode(ids), log_probability

        beam = tf.where(temperature > 0, 1, tf.clip_by_value(beam, 1, MAX_BEAM))
        rows = (conversation, beam, temperature, seed)
        text, log_probability = tf.map_fn(one, rows, fn_output_signature=(tf.string, tf.float32))
        return {"reply": text, "log_probability": log_probability}

    @graph.signature(STRINGS, default=True)
    def reply(conversation: tf.Tensor) -> Outputs:
        zeros = tf.zeros(tf.shape(conversation), tf.int32)
        return generate(conversation, zeros + 1, tf.cast(zeros, tf.float32), zeros)

    @graph.signature(STRINGS, STRINGS)
    def rank(conversation: tf.Tensor, candidates: tf.Tensor) -> Outputs:
        width = tf.minimum(Sequences.split(candidates).longest, MAX_CANDIDATES)

        def one(row: Any) -> tf.Tensor:
            offered = tf.strings.reduce_join(Sequences.split(row[1][None]).values[:width], separator="\n")
            replies = Talk.read(offered[None], tokenizer).pieces
            totals = next_turn(row[0]).score(replies)
            both = tf.stack([totals, totals / tf.cast(replies.lengths, tf.float32)])
            return tf.pad(both, [[0, 0], [0, width - replies.size]], constant_values=-1e9)

        scores = tf.map_fn(one, (conversation, candidates), fn_output_signature=tf.float32)
        return {"log_probabilities": scores[:, 0], "scores": scores[:, 1]}

    if network.parts.selection:

        @graph.signature(STRINGS)
        def attention(conversation: tf.Tensor) -> Outputs:
            talk = Talk.read(conversation, tokenizer, last=window)
            turns, context = talk.turns, network.remember(talk).context
            assert context is not None
            weights = turns.unpad(tf.exp(context.log_attention))[:, : turns.longest + 1]
            first = Sequences.split(conversation).lengths - turns.lengths
            choice = tf.argmax(weights, 1, tf.int32)
            parents = tf.where(choice > 0, choice - 1, turns.places) + tf.gather(first, turns.rows)
            padded = tf.gather(tf.pad(weights[:, 1:], [[0, 0], [0, window]]), tf.range(window), axis=1)
            padded = tf.ensure_shape(padded, [None, window])
            return {
                "attention": turns.pad(padded, window),
                "parents": turns.pad(parents + 1, window) - 1,
                "first": first,
            }

    return graph
