"""A dialogue model's functions from text to text, which Python calls and an export holds."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from kdc.dialogue.backbone import DialogueBackbone
from kdc.dialogue.decoding import NextTurn, Reply
from kdc.dialogue.predictor import MAX_BEAM, MAX_CANDIDATES
from kdc.dialogue.preprocessor import DialoguePreprocessor, Packed
from kdc.ops.sequences import STRINGS, Sequences
from kdc.serving.graph import Graph
from kdc.serving.lists import first_items, last_items

INTEGERS, FLOATS = tf.TensorSpec([None], tf.int32), tf.TensorSpec([None], tf.float32)

MAX_TEMPERATURE = 100.0
NO_CANDIDATE = -1e9
_LEAD = 3.0  # A parent weighs so many times the mean of the other choices. Even weights give none.
_SCORED_TOGETHER = 2048  # Pieces of candidates. Each has a weight for every word of the conversation.
_EXAMPLE = {
    "conversation": "Where is the café?\nBy the station.",
    "candidates": "Thanks.\nIs it open?",
    "beam": 2,
    "temperature": 0.0,
    "seed": 0,
}

Outputs = dict[str, tf.Tensor]


def dialogue_graph(backbone: DialogueBackbone, preprocessor: DialoguePreprocessor) -> Graph:
    window, tokenizer = backbone.settings.window, preprocessor.tokenizer
    graph = Graph(backbone, tokenizer.resources, _EXAMPLE)

    def read(lists: tf.Tensor) -> Packed:
        return Packed.of(preprocessor.tokenize(Sequences.split(lists)))

    def next_turn(conversation: tf.Tensor) -> NextTurn:
        return NextTurn(backbone, read(conversation[None]))

    def replies(write: Callable[..., Reply], conversation: tf.Tensor, *options: tf.Tensor) -> Outputs:
        def one(row: Any) -> tuple[tf.Tensor, tf.Tensor]:
            ids, log_probability = write(next_turn(row[0]), *row[1:])
            return tokenizer.decode(ids), log_probability

        rows = (last_items(conversation, window - 1)[0], *options)
        text, log_probability = tf.map_fn(one, rows, fn_output_signature=(tf.string, tf.float32))
        return {"reply": text, "log_probability": log_probability}

    @graph.signature(STRINGS, default=True)
    def reply(conversation: tf.Tensor) -> Outputs:
        return replies(NextTurn.draw, conversation)

    @graph.signature(STRINGS, INTEGERS, FLOATS, INTEGERS)
    def generate(
        conversation: tf.Tensor, beam: tf.Tensor, temperature: tf.Tensor, seed: tf.Tensor
    ) -> Outputs:
        def write(turn: NextTurn, beam: tf.Tensor, temperature: tf.Tensor, seed: tf.Tensor) -> Reply:
            return tf.cond(temperature > 0, lambda: turn.draw(temperature, seed), lambda: turn.search(beam))

        temperature = tf.where(temperature > 0, tf.minimum(temperature, MAX_TEMPERATURE), 0.0)  # Not for NaN.
        return replies(write, conversation, tf.clip_by_value(beam, 1, MAX_BEAM), temperature, seed)

    @graph.signature(STRINGS, STRINGS)
    def rank(conversation: tf.Tensor, candidates: tf.Tensor) -> Outputs:
        def one(row: Any) -> tf.Tensor:
            replies = read(row[1][None]).pieces
            totals = _score(next_turn(row[0]), replies)
            both = tf.stack([totals, totals / tf.cast(replies.lengths, tf.float32)])
            return tf.pad(both, [[0, 0], [0, MAX_CANDIDATES - replies.size]], constant_values=NO_CANDIDATE)

        rows = (last_items(conversation, window - 1)[0], first_items(candidates, MAX_CANDIDATES))
        # A row at a time, so that memory does not grow with the batch.
        scores = tf.map_fn(
            one, rows, fn_output_signature=tf.TensorSpec([2, MAX_CANDIDATES]), parallel_iterations=1
        )
        return {"log_probabilities": scores[:, 0], "scores": scores[:, 1]}

    if backbone.parts.selection:

        @graph.signature(STRINGS)
        def attention(conversation: tf.Tensor) -> Outputs:
            conversation, first = last_items(conversation, window)
            batch = read(conversation)
            turns, context = batch.turns, backbone.encode(batch).context
            assert context is not None
            weights = turns.unpad(tf.exp(context.log_attention))[:, : turns.longest + 1]
            best, others = tf.reduce_max(weights, 1), tf.cast(turns.places, tf.float32)
            choice = tf.where(best * others > _LEAD * (1 - best), tf.argmax(weights, 1, tf.int32), 0)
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
    """`next_turn.score`, two parts at a time, and in as many as keep its memory small."""
    size = tf.clip_by_value(tf.size(replies.values) // 2 + 1, _SCORED_TOGETHER // 16, _SCORED_TOGETHER)
    numbers, parts = tf.unique(tf.cumsum(replies.lengths, exclusive=True) // size)

    def score_part(number: tf.Tensor) -> tf.Tensor:
        pieces = tf.where(tf.gather(parts, replies.rows) == number)[:, 0]
        values, rows = tf.gather(replies.values, pieces), tf.gather(replies.rows, pieces)
        totals = next_turn.score(Sequences.from_rows(values, rows - rows[0], rows[-1] + 1 - rows[0]))
        return tf.pad(totals, [[rows[0], replies.size - 1 - rows[-1]]])

    return tf.while_loop(
        lambda number, _: number < tf.size(numbers),
        lambda number, totals: (number + 1, totals + score_part(number)),
        (0, tf.zeros([replies.size])),
        parallel_iterations=2,
    )[1]
