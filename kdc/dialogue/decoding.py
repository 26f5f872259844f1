"""Writing or scoring the next turn of one conversation, a piece at a time."""

from typing import Any

import tensorflow as tf

from kdc.dialogue.backbone import DialogueBackbone, Readout
from kdc.dialogue.losses import log
from kdc.dialogue.preprocessor import Packed
from kdc.layers.context_attention import NEVER
from kdc.ops.packed_lstm import Schedule, scan_states
from kdc.ops.sequences import Sequences
from kdc.text.characters import END, PADDING

MAX_REPLY = 64  # Pieces.

State = tuple[tf.Tensor, tf.Tensor]
Reply = tuple[tf.Tensor, tf.Tensor]  # Its pieces, and its log probability.


class NextTurn:
    """A decoder that has read a conversation once, for any number of replies side by side."""

    def __init__(self, backbone: DialogueBackbone, batch: Packed) -> None:
        self.backbone = backbone
        self.memory = backbone.encode(batch)
        self.condition = tf.zeros([])
        self.state = (tf.zeros([1, backbone.decoder.units]),) * 2
        if self.memory.context is not None:
            self.condition = tf.matmul(self.memory.context.condition[:, -1], backbone.conditioning)
        if backbone.parts.flat:
            output, memory = self._unroll(batch.stream, self.state)
            self.state = (
                tf.concat([self.state[0], output], 0)[-1:],
                tf.concat([self.state[1], memory], 0)[-1:],
            )

    def _unroll(self, pieces: Sequences, start: Any) -> State:
        """The decoder's output and memory as it is about to write each piece."""
        (previous, vectors), schedule = self.backbone.embed_previous(pieces), Schedule.of(pieces)
        fed = tf.gather(
            self.backbone.decoder.project(vectors) + self.condition,
            tf.gather(previous.values, schedule.items),
        )
        output, memory = scan_states(self.backbone.decoder, fed, schedule.sizes, start)
        return tf.gather(output, schedule.slots), tf.gather(memory, schedule.slots)

    def read_out(self, outputs: tf.Tensor) -> Readout:
        rows = tf.zeros(tf.shape(outputs)[:1], tf.int32)
        context, words = self.memory
        log_attention = (
            None if context is None or words is None else tf.gather(context.log_attention[:, -1], rows)
        )
        return self.backbone.read_out(Sequences.from_rows(outputs, rows, 1), log_attention, words)

    def score(self, replies: Sequences) -> tf.Tensor:
        """The log probability of each reply, which ends in END."""
        outputs, _ = self._unroll(replies, [tf.tile(part, [replies.size, 1]) for part in self.state])
        each = log(self.backbone.probability_of(replies.values, self.read_out(outputs)))
        return tf.math.unsorted_segment_sum(each, replies.rows, replies.size)

    def _next(self, state: State, ids: tf.Tensor, written: tf.Tensor) -> tuple[State, tf.Tensor]:
        """The state after one more piece of each reply, and the log probability of each that may follow."""
        backbone = self.backbone
        vectors = tf.gather(tf.convert_to_tensor(backbone.encoder.word_vectors), ids)
        output, memory = (
            tf.cast(each, tf.float32)
            for each in backbone.decoder(vectors, list(state), offset=self.condition)[1]
        )
        # No reply holds a reserved piece, and none is empty.
        barred = [
            [NEVER * (piece < least) for piece in range(backbone.encoder.vocabulary_size)]
            for least in (END + 1, END)
        ]
        options = log(backbone.probabilities(self.read_out(output)))
        return (output, memory), options + tf.gather(barred, tf.minimum(written, 1))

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
            tf.TensorShape([None, self.backbone.decoder.units]),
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
        size = self.backbone.encoder.vocabulary_size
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

        shapes = tf.TensorShape([None, self.backbone.decoder.units])
        ids, totals, _ = tf.while_loop(
            going,
            step,
            (tf.constant([[END]]), tf.zeros([1]), self.state),
            shape_invariants=(tf.TensorShape([None, None]), tf.TensorShape([None]), (shapes, shapes)),
        )
        best = tf.argmax(totals / tf.math.count_nonzero(ids[:, 1:], 1, dtype=tf.float32))
        return ids[best, 1:], totals[best]
