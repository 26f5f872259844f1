"""The dialogue model's losses, each with a value for every word piece.

The paper's is the log loss of each turn, given the earlier ones through the selected context `C_t`:

    L = −Σ_t Σ_k log p(w_t,k | w_t,1 … w_t,k−1, C_t)
"""

import tensorflow as tf

DEPENDENCE_WEIGHT = 0.02


def log(probability: tf.Tensor) -> tf.Tensor:
    return tf.math.log(probability + 1e-20)


def piece_loss(probability: tf.Tensor) -> tf.Tensor:
    """`L`, from the probability of each piece that was written."""
    return -log(probability)


# kdc's own term, for the variant that copies.


def dependence_loss(log_attention: tf.Tensor, has_earlier: tf.Tensor) -> tf.Tensor:
    """A prior that a turn depends on some earlier one: `−log(1 − α_0)`.

    Without it the attention settles on "none" for every turn, as word attention can make up for that.
    """
    return -tf.where(has_earlier, tf.reduce_logsumexp(log_attention[:, 1:], 1), 0.0)
