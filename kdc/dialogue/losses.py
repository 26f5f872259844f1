"""The dialogue model's losses, each with a value for every word piece.

The paper's is the log loss of each turn, given the earlier ones through the selected context `C_t`:

    L = −Σ_t Σ_k log p(w_t,k | w_t,1 … w_t,k−1, C_t)
"""

import tensorflow as tf

from kdc.dialogue.preprocessor import Packed


def log(probability: tf.Tensor) -> tf.Tensor:
    return tf.math.log(probability + 1e-20)


def piece_loss(probability: tf.Tensor) -> tf.Tensor:
    """`L`, from the probability of each piece that was written."""
    return -log(probability)


# kdc's own term.


def source_loss(batch: Packed, surprise: tf.Tensor, log_attention: tf.Tensor, power: float) -> tf.Tensor:
    """`−log Σ_i α_i^power exp(e_i − max e)`, shared among a turn's pieces.

    `e_i` sums the log loss, in turn `i`, of the pieces that this turn repeats, so it is greatest for the turn
    that brought a name or a number. `L` alone lets the attention stay even, as a mean of turns holds each.
    A `power` below 1 keeps `α` from saturating on the question, where only word attention could undo that.
    """
    has, brought = (batch.by_turn(each)[1] for each in (tf.ones_like(surprise), tf.stop_gradient(surprise)))
    places = tf.range(tf.shape(has)[1])
    evidence = tf.where(places[:, None] > places, tf.matmul(has, brought, transpose_b=True), 0.0)
    evidence = tf.pad(evidence, [[0, 0], [0, 0], [1, 0]])  # Nothing is repeated of `D_0`.
    loss = tf.reduce_max(evidence, 2) - tf.reduce_logsumexp(power * log_attention + evidence, 2)
    return batch.by_piece(loss) / tf.cast(tf.gather(batch.pieces.lengths, batch.pieces.rows), tf.float32)
