"""The linker's losses, each with a value for every message.

    q = (1 − β) softmax over the allowed parents of (prior + fit) + β · the teacher's attention
    L = −Σ_j q_j log α¹_j − Σ_j q_j log α²_j + L_text

`α¹` is the first pass's attention, and `α²` the reranker's. A label may allow only one parent.
"""

import tensorflow as tf

from kdc.layers.context_attention import NEVER
from kdc.linking.features.chat import Features
from kdc.linking.lookback import Lookback

_MOST_CONTRASTED = 768  # Messages of a batch in the text loss, whose time grows with their cube.
_TEXT_IN_A_CROWD = 0.25  # The weight of the texts' evidence where names and turns already tell much.


def pseudo_labels(inputs: Features, fit: tf.Tensor, allowed: tf.Tensor) -> tf.Tensor:
    """The prior and the texts choose among whatever the label allows: one parent, a thread, or anything."""
    # Notices come in runs, so one makes the next likelier without being its parent.
    trust = tf.where(inputs["both_spoken"], tf.where(inputs["alone"], 1.0, _TEXT_IN_A_CROWD), 0.0)
    odds = tf.where(allowed, inputs["unmasked_prior"] + tf.pad(trust * fit, [[0, 0], [1, 0]]), NEVER)
    return tf.nn.softmax(tf.ensure_shape(odds, [None, 1 + fit.shape[1]]))


def link_loss(targets: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
    return -tf.reduce_sum(targets * tf.nn.log_softmax(logits), 1)


def text_loss(inputs: Features, outputs: Features, back: Lookback) -> tf.Tensor:
    """The log loss of telling which text was sent at each place, among texts from elsewhere in the batch.

        p(text | window) ∝ α_0 + Σ_j α_j exp(fit(text, j))

    where `α` is the heuristic prior. That makes `fit` the log ratio by which a parent makes a text likelier,
    and so the text's own evidence for that parent.
    """
    size = tf.minimum(back.size, _MOST_CONTRASTED)
    places, chats = tf.range(size), inputs["chat"][:size]
    prior = tf.nn.softmax(back.by_choice(inputs["unmasked_prior"][:size]))
    slots = tf.where(inputs["both_spoken"][:size], places[:, None] * (size + 1) - back.distance, -1)
    mixture = tf.reshape(tf.math.unsorted_segment_sum(prior[:, 1:], slots, size**2), [size, size])
    fit = tf.matmul(outputs["as_parent"][:size], outputs["as_reply"][:size], transpose_b=True)
    likelihood = prior[:, :1] + tf.matmul(mixture, tf.exp(tf.minimum(fit, 30.0))) + 1e-12
    elsewhere = (chats[:, None] != chats) | (tf.abs(places[:, None] - places) > back.window)
    own, others = tf.linalg.diag_part(likelihood), tf.reduce_sum(tf.where(elsewhere, likelihood, 0.0), 1)
    return tf.pad(tf.math.log(own + others) - tf.math.log(own), [[0, back.size - size]])
