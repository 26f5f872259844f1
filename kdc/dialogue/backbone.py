"""All of a dialogue model's weights, and its forward pass."""

from typing import Any, NamedTuple

import keras
import tensorflow as tf

from kdc.dialogue.context import Context, ContextEncoder
from kdc.dialogue.preprocessor import Packed
from kdc.dialogue.settings import DialogueSettings
from kdc.dialogue.softmax import probability_of, softmax
from kdc.dialogue.word_attention import WordAttention, Words
from kdc.layers import PeepholeCoupledLSTMCell, SentenceEncoder
from kdc.ops.lstm import unroll
from kdc.ops.random import dropout, dropout_mask, split_seed
from kdc.ops.sequences import Sequences
from kdc.text.characters import PADDING
from kdc.training.blocks import Backbone, built, dense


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


class Readout(NamedTuple):
    """All that the distributions over some next pieces are worked out from."""

    states: tf.Tensor  # [pieces, word width]
    copying: Copying | None = None


@keras.saving.register_keras_serializable("kdc")
class DialogueBackbone(Backbone):
    """Takes what `DialoguePreprocessor` gives, and predicts every piece from those before it.

    | Output | Shape | Holds |
    |---|---|---|
    | `probabilities` | `[pieces, vocabulary]` | The distribution at each place, turn after turn |
    | `probability` | `[pieces]` | That of the piece which stands there, for less work |
    | `log_attention` | `[conversations, turns + 1, turns + 2]` | `log α`, where the variant has it |
    """

    def __init__(self, settings: Any, pieces: int, **kwargs: Any) -> None:
        super().__init__(settings := DialogueSettings.of(settings), {"pieces": pieces}, **kwargs)
        self.parts, width, units = settings.parts, settings.word_width, settings.decoder_units
        self.reads = self.parts.summary or self.parts.selection
        # The variants that encode no turns still need the word vectors, which is all that `sum` has.
        kind = "bilstm" if self.reads else "sum"
        self.encoder = SentenceEncoder(pieces, width, settings.units, kind, settings.dropout, name="encoder")
        self.encoder.word_vectors.assign(settings.embedding_scale * self.encoder.word_vectors)
        self.decoder = built(PeepholeCoupledLSTMCell(units, name="decoder"), width)
        if self.reads:
            self.context = ContextEncoder(settings, self.encoder.width, pieces)
            # Without the source loss, a context that began as noise would teach `α` to choose "none".
            start = "zeros" if self.parts.selection and not settings.source_weight else "glorot_uniform"
            self.conditioning = self.add_weight((self.context.width, 3 * units), start, name="conditioning")
        if self.parts.words:
            self.words = WordAttention(units, self.encoder.width, width, self.parts.copying)
        self.readout = dense(units + width * self.parts.words, width, "readout")
        if self.parts.copying:
            self.copy_gate = dense(units + width, 1, "copy_gate")
        self.output_bias = self.add_weight((pieces,), "zeros", name="output_bias")

    def call(
        self, inputs: dict[str, tf.Tensor], training: bool = False, seed: Any = None
    ) -> dict[str, tf.Tensor]:
        encoder_seed, word_seed, state_seed, output_seed = split_seed(seed, 4, training)
        batch, rate = Packed.of(inputs["token_ids"]), self.settings.dropout
        (context, words), stream = self.encode(batch, encoder_seed), batch.stream
        offsets = log_attention = None
        outputs = {}
        if context is not None:
            offsets = tf.matmul(batch.turns.unpad(context.condition), self.conditioning)
        if context is not None and self.parts.selection:
            outputs["log_attention"], log_attention = (
                context.log_attention,
                batch.by_piece(context.log_attention),
            )

        sequences = stream if self.parts.flat else batch.pieces
        previous, vectors = self.embed_previous(sequences)
        mask = dropout_mask([sequences.size, self.decoder.units], rate, state_seed)
        states = unroll(self.decoder, dropout(vectors, rate, word_seed), previous, mask, offsets)
        readout = self.read_out(stream._replace(values=states), log_attention, words, output_seed)
        return outputs | {
            "probabilities": self.probabilities(readout),
            "probability": self.probability_of(stream.values, readout),
        }

    def encode(self, batch: Packed, seed: Any = None) -> Memory:
        if not self.reads:
            return Memory()
        # The softmax reads the whole table too, and would copy it each time if it were ever read by rows.
        rows, vectors, _ = self.encoder.look_up(batch.pieces.padded(), dense=True)
        encoded = self.encoder(
            rows, training=seed is not None, seed=seed, embeddings=vectors, return_words=True
        )
        turns, words = (tf.cast(each, tf.float32) for each in encoded)
        return Memory(
            self.context(turns, batch), self.words.project(batch, words) if self.parts.words else None
        )

    def embed_previous(self, pieces: Sequences) -> tuple[Sequences, tf.Tensor]:
        """The piece before each, as a row of the vectors. A turn starts from the END of the one before."""
        rows, vectors, _ = self.encoder.look_up(tf.roll(pieces.values, 1, 0), dense=True)
        return pieces._replace(values=rows), vectors

    def read_out(
        self, outputs: Sequences, log_attention: tf.Tensor | None, words: Words | None, seed: Any = None
    ) -> Readout:
        """From the decoder's outputs in each conversation, and their turns' `log α`."""
        states = outputs.values
        if words is not None:
            read, weights = self.words(outputs, log_attention, words)
            read, on_words = tf.split(read, [self.settings.word_width, 1], 1)
            states = tf.concat([states, read], 1)
        written = dropout(self.readout(states), self.settings.dropout, seed)
        if words is None or not self.parts.copying:
            return Readout(written)
        gate = tf.sigmoid(self.copy_gate(states))
        left = tf.maximum(1 - gate * on_words, 1e-7)
        return Readout(written, Copying(outputs, gate[:, 0], left[:, 0], weights, words.ids))

    def probabilities(self, readout: Readout) -> tf.Tensor:
        """`[pieces, vocabulary]`"""
        written = softmax(readout.states, self.encoder.word_vectors, self.output_bias)
        if readout.copying is None:
            return written
        layout, gate, left, weights, ids = readout.copying
        ids = tf.gather(ids, layout.rows)
        cells = tf.stack([tf.broadcast_to(tf.range(tf.size(gate))[:, None], tf.shape(ids)), ids], 2)
        copied = tf.where(ids > PADDING, gate[:, None] * layout.unpad(weights), 0.0)
        return tf.tensor_scatter_nd_add(left[:, None] * written, cells, copied)

    def probability_of(self, targets: tf.Tensor, readout: Readout) -> tf.Tensor:
        """One entry of each row of `probabilities`, for less work."""
        written = probability_of(targets, readout.states, self.encoder.word_vectors, self.output_bias)
        if readout.copying is None:
            return written
        layout, gate, left, weights, ids = readout.copying
        matches = tf.cast(tf.equal(layout.pad(targets)[:, :, None], ids[:, None]), tf.float32)
        return left * written + gate * layout.unpad(tf.reduce_sum(weights * matches, 2))
