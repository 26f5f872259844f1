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
from kdc.serving.lists import first_items, last_items

INTEGERS, FLOATS = tf.TensorSpec([None], tf.int32), tf.TensorSpec([None], tf.float32)

MAX_TEMPERATURE = 100.0
NO_CANDIDATE = -1e9
_SCORED_TOGETHER = 4096  # Pieces of candidates. Each has a weight for every word of the conversation.
_EXAMPLE = {
    "conversation": "Where is the café?\nBy the station.",
    "candidates": "Thanks.\nIs it open?",
    "beam": 2,
    "temperature": 0.0,
    "seed": 0,
}

Outputs = dict[str, tf.Tensor]


def dialogue_graph(network: DialogueNetwork, tokenizer: Tokenizer) -> Graph:
    window = network.settings.window
    graph = Graph(network, tokenizer.resources, _EXAMPLE)

    def next_turn(conversation: tf.Tensor) -> NextTurn:
        return NextTurn(network, Talk.read(conversation[None], tokenizer))

    @graph.signature(STRINGS, INTEGERS, FLOATS, INTEGERS)
    def generate(
        conversation: tf.Tensor, beam: tf.Tensor, temperature: tf.Tensor, seed: tf.Tensor
    ) -> Outputs:
        def one(row: Any) -> tuple[tf.Tensor, tf.Tensor]:
            ids, log_probability = next_turn(row[0]).write(*row[1:])
            return tokenizer.decode(ids), log_probability

        sampled = temperature > 0  # Which NaN is not.
        beam = tf.where(sampled, 1, tf.clip_by_value(beam, 1, MAX_BEAM))
        temperature = tf.where(sampled, tf.minimum(temperature, MAX_TEMPERATURE), 0.0)
        rows = (last_items(conversation, window - 1)[0], beam, temperature, seed)
        text, log_probability = tf.map_fn(one, rows, fn_output_signature=(tf.string, tf.float32))
        return {"reply": text, "log_probability": log_probability}

    @graph.signature(STRINGS, default=True)
    def reply(conversation: tf.Tensor) -> Outputs:
        zeros = tf.zeros(tf.shape(conversation), tf.int32)
        return generate(conversation, zeros + 1, tf.cast(zeros, tf.float32), zeros)

    @graph.signature(STRINGS, STRINGS)
    def rank(conversation: tf.Tensor, candidates: tf.Tensor) -> Outputs:
        def one(row: Any) -> tf.Tensor:
            replies = Talk.read(row[1][None], tokenizer).pieces
            totals = _score(next_turn(row[0]), replies)
            both = tf.stack([totals, totals / tf.cast(replies.lengths, tf.float32)])
            return tf.pad(both, [[0, 0], [0, MAX_CANDIDATES - replies.size]], constant_values=NO_CANDIDATE)

        rows = (last_items(conversation, window - 1)[0], first_items(candidates, MAX_CANDIDATES))
        # A row at a time, so that memory does not grow with the batch.
        scores = tf.map_fn(
            one, rows, fn_output_signature=tf.TensorSpec([2, MAX_CANDIDATES]), parallel_iterations=1
        )
        return {"log_probabilities": scores[:, 0], "scores": scores[:, 1]}

    if network.parts.selection:

        @graph.signature(STRINGS)
        def attention(conversation: tf.Tensor) -> Outputs:
            conversation, first = last_items(conversation, window)
            talk = Talk.read(conversation, tokenizer)
            turns, context = talk.turns, network.remember(talk).context
            assert context is not None
            weights = turns.unpad(tf.exp(context.log_attention))[:, : turns.longest + 1]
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


def _score(next_turn: NextTurn, replies: Sequences) -> tf.Tensor:
    """`next_turn.score`, in as many parts as keep its memory small. Usual replies make one part."""
    parts = tf.cumsum(replies.lengths, exclusive=True) // _SCORED_TOGETHER

    def score_part(totals: tf.Tensor) -> list[tf.Tensor]:
        done = tf.size(totals)
        chosen = tf.equal(parts, parts[done])
        pieces = tf.where(tf.gather(chosen, replies.rows))[:, 0]
        values, rows = tf.gather(replies.values, pieces), tf.gather(replies.rows, pieces)
        part = Sequences.from_rows(values, rows - done, rows[-1] + 1 - done)
        return [tf.concat([totals, next_turn.score(part)], 0)]

    return tf.while_loop(
        lambda totals: tf.size(totals) < replies.size,
        score_part,
        [tf.zeros([0])],
        shape_invariants=[tf.TensorShape([None])],
        parallel_iterations=1,
    )[0]
