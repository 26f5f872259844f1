"""Writing or scoring the next turn of one conversation, a piece at a time."""

from typing import Any

import tensorflow as tf

from kdc.dialogue.batch import Talk
from kdc.dialogue.network import DialogueNetwork, Forecast, log
from kdc.layers.context_attention import NEVER
from kdc.layers.scan import Schedule, scan_states
from kdc.layers.sequences import Sequences
from kdc.layers.tokenizer import END, PADDING

MAX_REPLY = 64  # Pieces.

State = tuple[tf.Tensor, tf.Tensor]
Reply = tuple[tf.Tensor, tf.Tensor]  # Its pieces, and its log probability.


class NextTurn:
    """A decoder that has read a conversation once, for any number of replies side by side."""

    def __init__(self, network: DialogueNetwork, talk: Talk) -> None:
        self.network = network
        self.memory = network.remember(talk)
        self.condition = 0.0
        self.state = (tf.zeros([1, network.decoder.units]),) * 2
        if self.memory.context is not None:
            self.condition = tf.matmul(self.memory.context.condition[:, -1], network.conditioning)
        if network.parts.flat:
            fed = network.feed(tf.roll(talk.pieces.values, 1, 0))
            output, memory = scan_states(network.decoder, fed, Schedule.of(talk.stream).sizes, self.state)
            self.state = (
                tf.concat([self.state[0], output], 0)[-1:],
                tf.concat([self.state[1], memory], 0)[-1:],
            )

    def forecast(self, outputs: tf.Tensor) -> Forecast:
        rows = tf.zeros(tf.shape(outputs)[:1], tf.int32)
        context, words = self.memory
        log_attention = (
            None if context is None or words is None else tf.gather(context.log_attention[:, -1], rows)
        )
        return self.network.read_out(Sequences.from_rows(outputs, rows, 1), log_attention, words)

    def score(self, replies: Sequences) -> tf.Tensor:
        """The log probability of each reply, which ends in END."""
        schedule = Schedule.of(replies)
        fed = self.network.feed(tf.gather(tf.roll(replies.values, 1, 0), schedule.items)) + self.condition
        start = [tf.tile(part, [replies.size, 1]) for part in self.state]
        outputs, _ = scan_states(self.network.decoder, fed, schedule.sizes, start)
        forecast = self.forecast(tf.gather(outputs, schedule.slots))
        each = log(self.network.probability_of(replies.values, forecast))
        return tf.math.unsorted_segment_sum(each, replies.rows, replies.size)

    def _next(self, state: State, ids: tf.Tensor, written: tf.Tensor) -> tuple[State, tf.Tensor]:
        """The state after one more piece of each reply, and the log probability of each that may follow."""
        network = self.network
        projected = network.decoder.project(
            tf.gather(tf.convert_to_tensor(network.encoder.word_vectors), ids)
        )
        step = network.decoder.advance(projected + self.condition, *state)
        # No reply holds a reserved piece, and none is empty.
        barred = [
            [NEVER * (piece < least) for piece in range(network.encoder.vocabulary_size)]
            for least in (END + 1, END)
        ]
        options = log(network.probabilities(self.forecast(step.output)))
        return (step.output, step.memory), options + tf.gather(barred, tf.minimum(written, 1))

    def draw(self, temperature: tf.Tensor | None = None, seed: tf.Tensor | None = None) -> Reply:
        """Write greedily, or sample: the best of log probabilities plus Gumbel noise is a draw from them."""

        def step(written: tf.Tensor, last: tf.Tensor, ids: tf.Tensor, total: tf.Tensor, state: State) -> Any:
            state, options = self._next(state, last, written)
            merit = options = tf.reshape(options, [-1])
            if temperature is not None:
                uniform = tf.random.stateless_uniform(tf.shape(options), [seed, written], 1e-20, alg="philox")
                merit -= temperature * tf.math.log(-tf.math.log(uniform))
            best = tf.math.top_k(merit).indices
            return written + 1, best, tf.concat([ids, best], 0), total + tf.gather(options, best), state

        some, one, shapes = (
            tf.TensorShape([None]),
            tf.TensorShape([1]),
            tf.TensorShape([None, self.network.decoder.units]),
        )
        _, _, ids, total, _ = tf.while_loop(
            lambda written, last, *_: (written == 0) | (written < MAX_REPLY) & (tf.squeeze(last) > END),
            step,
            (0, tf.constant([END]), tf.zeros([0], tf.int32), tf.zeros([1]), self.state),
            shape_invariants=(tf.TensorShape([]), one, some, one, (shapes, shapes)),
        )
        return ids, total[0]

    def search(self, beam: tf.Tensor) -> Reply:
        """Beam search."""
        size = self.network.encoder.vocabulary_size
        stay = tf.one_hot(PADDING, size, 0.0, NEVER)  # A finished reply goes on with padding, for free.

        def going(ids: tf.Tensor, *_: Any) -> tf.Tensor:
            return (tf.shape(ids)[1] == 1) | (tf.shape(ids)[1] <= MAX_REPLY) & tf.reduce_any(ids[:, -1] > END)

        def step(ids: tf.Tensor, totals: tf.Tensor, state: State) -> Any:
            written = tf.shape(ids)[1] - 1
            state, options = self._next(state, ids[:, -1], written)
            options = totals[:, None] + tf.where((ids[:, -1:] <= END) & (written > 0), stay, options)
            totals, best = tf.math.top_k(tf.reshape(options, [-1]), tf.minimum(beam, size))
            ids = tf.concat([tf.gather(ids, best // size), best[:, None] % size], 1)
            return ids, totals, tuple(tf.gather(part, best // size) for part in state)

        shapes = tf.TensorShape([None, self.network.decoder.units])
        ids, totals, _ = tf.while_loop(
            going,
            step,
            (tf.constant([[END]]), tf.zeros([1]), self.state),
            shape_invariants=(tf.TensorShape([None, None]), tf.TensorShape([None]), (shapes, shapes)),
        )
        best = tf.argmax(totals / tf.math.count_nonzero(ids[:, 1:], 1, dtype=tf.float32))
        return ids[best, 1:], totals[best]
