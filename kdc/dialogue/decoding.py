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
            output, memory = scan_states(network.decoder, fed, Schedule.of(talk.stream).sizes)
            self.state = (
                tf.concat([self.state[0], output], 0)[-1:],
                tf.concat([self.state[1], memory], 0)[-1:],
            )

    def start(self, replies: tf.Tensor) -> State:
        return tf.tile(self.state[0], [replies, 1]), tf.tile(self.state[1], [replies, 1])

    def advance(self, state: State, ids: tf.Tensor) -> State:
        step = self.network.decoder.advance(self.network.feed(ids) + self.condition, *state)
        return step.output, step.memory

    def forecast(self, outputs: tf.Tensor) -> Forecast:
        rows = tf.zeros(tf.shape(outputs)[:1], tf.int32)
        context, words = self.memory
        log_attention = (
            None if context is None or words is None else tf.gather(context.log_attention[:, -1], rows)
        )
        return self.network.read_out(Sequences.from_rows(outputs, rows, 1), log_attention, words)

    def score(self, replies: Sequences) -> tf.Tensor:
        """The log probability of each reply, which ends in END."""
        fed = tf.transpose(replies.pad(tf.roll(replies.values, 1, 0), tf.maximum(replies.longest, 1)))
        outputs, _ = tf.scan(self.advance, fed, self.start(replies.size))
        forecast = self.forecast(replies.unpad(tf.transpose(outputs, [1, 0, 2])))
        each = log(self.network.probability_of(replies.values, forecast))
        return tf.math.unsorted_segment_sum(each, replies.rows, replies.size)

    def write(self, beam: tf.Tensor, temperature: tf.Tensor, seed: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Beam search, which returns a reply's pieces and its log probability.

        A beam of one is greedy, and with a temperature it samples: the best of log probabilities plus
        Gumbel noise is a draw from them.
        """
        size = self.network.encoder.vocabulary_size
        stay = tf.one_hot(PADDING, size, 0.0, NEVER)  # A finished reply goes on with padding, for free.

        def going(ids: tf.Tensor, *_: Any) -> tf.Tensor:
            return (tf.shape(ids)[1] == 1) | (tf.shape(ids)[1] <= MAX_REPLY) & tf.reduce_any(ids[:, -1] > END)

        def step(ids: tf.Tensor, totals: tf.Tensor, state: State) -> Any:
            written = tf.shape(ids)[1] - 1
            state = self.advance(state, ids[:, -1])
            options = log(self.network.probabilities(self.forecast(state[0])))
            options = tf.where(tf.range(size) < END + tf.cast(written == 0, tf.int32), NEVER, options)
            options = totals[:, None] + tf.where((ids[:, -1:] <= END) & (written > 0), stay, options)
            options = tf.reshape(options, [-1])

            def noisy() -> tf.Tensor:
                uniform = tf.random.stateless_uniform(
                    [tf.size(options)], [seed, written], 1e-20, alg="philox"
                )
                return options - temperature * tf.math.log(-tf.math.log(uniform))

            best = tf.math.top_k(
                tf.cond(temperature > 0, noisy, lambda: options), tf.minimum(beam, size)
            ).indices
            ids = tf.concat([tf.gather(ids, best // size), best[:, None] % size], 1)
            return ids, tf.gather(options, best), tuple(tf.gather(part, best // size) for part in state)

        shapes = tf.TensorShape([None, self.network.decoder.units])
        ids, totals, _ = tf.while_loop(
            going,
            step,
            (tf.constant([[END]]), tf.zeros([1]), self.state),
            shape_invariants=(tf.TensorShape([None, None]), tf.TensorShape([None]), (shapes, shapes)),
        )
        best = tf.argmax(totals / tf.math.count_nonzero(ids[:, 1:], 1, dtype=tf.float32))
        return ids[best, 1:], totals[best]
