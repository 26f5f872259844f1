"""All of a dialogue model's weights, and its forward pass."""

from typing import NamedTuple

import keras
import tensorflow as tf

from kdc.dialogue.batch import Talk
from kdc.dialogue.context import Context, ContextReader
from kdc.dialogue.settings import DialogueSettings
from kdc.dialogue.softmax import probability_of, softmax
from kdc.dialogue.word_attention import WordAttention, Words
from kdc.layers.cell import PeepholeCoupledLSTMCell
from kdc.layers.encoder import SentenceEncoder
from kdc.layers.gradients import take
from kdc.layers.noise import SILENCE, Noise
from kdc.layers.scan import Schedule, scan
from kdc.layers.sequences import Sequences
from kdc.layers.tokenizer import PADDING


class Memory(NamedTuple):
    """What a variant keeps of the turns that it has read."""

    context: Context | None = None
    words: Words | None = None


class Copying(NamedTuple):
    """How the next pieces may be copied: word `k` with the chance `gate · weight_k`."""

    layout: Sequences  # The pieces of each conversation.
    gate: tf.Tensor  # [pieces]
    left: tf.Tensor  # [pieces] The chance that no word is copied.
    weights: tf.Tensor  # [conversations, pieces, words]
    ids: tf.Tensor  # [conversations, words]


class Forecast(NamedTuple):
    """All that the distributions over some next pieces are worked out from."""

    states: tf.Tensor  # [pieces, word width]
    copying: Copying | None = None
    log_attention: tf.Tensor | None = (
        None  # [pieces, turns + 2] Of each piece's turn, where words are copied.
    )


class DialogueNetwork(keras.layers.Layer):
    def __init__(self, settings: DialogueSettings, pieces: int) -> None:
        super().__init__()
        self.settings, self.parts = settings, settings.parts
        width, units = settings.word_width, settings.decoder_units
        self.reads = self.parts.summary or self.parts.selection
        # The variants that encode no turns still need the word vectors, which is all that `sum` has.
        self.encoder = SentenceEncoder(
            pieces, width, settings.units, "bilstm" if self.reads else "sum", settings.dropout
        )
        self.decoder = PeepholeCoupledLSTMCell(units)
        self.decoder.build((None, width))
        if self.reads:
            self.context = ContextReader(settings, self.encoder.width)
            # A context that began as noise would teach the attention to choose "none", for good.
            start = "zeros" if self.parts.selection and settings.pace < 1 else "glorot_uniform"
            self.conditioning = self.add_weight((self.context.width, 3 * units), start, name="conditioning")
        if self.parts.words:
            self.words = WordAttention(units, self.encoder.width, width, self.parts.copying)
        self.readout = keras.layers.Dense(width)
        self.readout.build((None, units + width * self.parts.words))
        if self.parts.copying:
            self.copy_gate = keras.layers.Dense(1)
            self.copy_gate.build((None, units + width))
        self.output_bias = self.add_weight((pieces,), "zeros", name="output_bias")
        self.built = True

    def look_up(self, ids: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Each piece's row among the distinct ones, and their vectors.

        The softmax reads the whole table too, and would copy it each time if it were ever read by rows.
        """
        distinct, which = tf.unique(ids)
        return which, take(tf.convert_to_tensor(self.encoder.word_vectors), distinct)

    def remember(self, talk: Talk, noise: Noise = SILENCE) -> Memory:
        if not self.reads:
            return Memory()
        which, vectors = self.look_up(talk.pieces.values)
        turns, words = self.encoder.read(talk.pieces._replace(values=which), vectors, noise)
        return Memory(
            self.context.read(talk, turns), self.words.remember(talk, words) if self.parts.words else None
        )

    def feed(self, ids: tf.Tensor, noise: Noise = SILENCE) -> tf.Tensor:
        """The decoder's `project` of some pieces, worked out once for each distinct one."""
        which, vectors = self.look_up(ids)
        return take(self.decoder.project(noise.dropout(vectors, self.settings.dropout)), which)

    def forecast(self, talk: Talk, noise: Noise = SILENCE) -> Forecast:
        """Forecast every piece from those before it. A turn starts from the END of the one before."""
        memory, stream = self.remember(talk, noise), talk.stream
        sequences = stream if self.parts.flat else talk.pieces
        schedule = Schedule.of(sequences)
        projected = self.feed(tf.gather(tf.roll(stream.values, 1, 0), schedule.items), noise)
        log_attention = None
        if memory.context is not None:
            conditions = tf.matmul(talk.turns.unpad(memory.context.condition), self.conditioning)
            projected += take(conditions, tf.gather(talk.pieces.rows, schedule.items))
        if memory.context is not None and memory.words is not None:
            log_attention = talk.by_piece(memory.context.log_attention)
        mask = noise.mask([sequences.size, self.decoder.units], self.settings.dropout)
        outputs = take(scan(self.decoder, projected, schedule.sizes, mask), schedule.slots)
        return self.read_out(stream._replace(values=outputs), log_attention, memory.words, noise)

    def read_out(
        self, outputs: Sequences, log_attention: tf.Tensor | None, words: Words | None, noise: Noise = SILENCE
    ) -> Forecast:
        """Forecast from the decoder's outputs in each conversation, and their turns' `log α`."""
        states = outputs.values
        if words is not None:
            read, weights = self.words.attend(outputs.pad(self.words.ask(states, log_attention)), words)
            read, on_words = tf.split(outputs.unpad(read), [self.settings.word_width, 1], 1)
            states = tf.concat([states, read], 1)
        written = noise.dropout(self.readout(states), self.settings.dropout)
        if words is None or not self.parts.copying:
            return Forecast(written)
        gate = tf.sigmoid(self.copy_gate(states))
        left = tf.maximum(1 - gate * on_words, 1e-7)
        return Forecast(written, Copying(outputs, gate[:, 0], left[:, 0], weights, words.ids), log_attention)

    def probabilities(self, forecast: Forecast) -> tf.Tensor:
        """`[pieces, vocabulary]`"""
        written = softmax(forecast.states, self.encoder.word_vectors, self.output_bias)
        if forecast.copying is None:
            return written
        layout, gate, left, weights, ids = forecast.copying
        ids = tf.gather(ids, layout.rows)
        cells = tf.stack([tf.broadcast_to(tf.range(tf.size(gate))[:, None], tf.shape(ids)), ids], 2)
        copied = tf.where(ids > PADDING, gate[:, None] * layout.unpad(weights), 0.0)
        return tf.tensor_scatter_nd_add(left[:, None] * written, cells, copied)

    def probability_of(self, targets: tf.Tensor, forecast: Forecast) -> tf.Tensor:
        """One entry of each row of `probabilities`, for less work."""
        written = probability_of(targets, forecast.states, self.encoder.word_vectors, self.output_bias)
        if forecast.copying is None:
            return written
        layout, gate, left, weights, ids = forecast.copying
        matches = tf.cast(tf.equal(layout.pad(targets)[:, :, None], ids[:, None]), tf.float32)
        return left * written + gate * layout.unpad(tf.reduce_sum(weights * matches, 2))


def log(probability: tf.Tensor) -> tf.Tensor:
    return tf.math.log(probability + 1e-20)
