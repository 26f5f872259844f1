"""The router's losses, each with a value for every row.

The paper's are binary log losses, `ℓ(y, p) = −y log p − (1 − y) log(1 − p)`:

    L_m = Σ_d ℓ([d is the label], σ(logit_d))           over all domains
    L_a = Σ_e ℓ([e is the label], σ(u · v_e))           over the enabled ones
    L_d = Σ_e ℓ(σ(ũ · ṽ_e / T), σ(u · v_e))             where ũ and ṽ are the teacher's
    L   = L_m + α((1 − β) L_a + β L_d)
"""

from typing import Any

import tensorflow as tf
from tensorflow import Tensor

from kdc.routing.heads import MatchingHead, Outputs
from kdc.routing.preprocessor import NO_DOMAIN

_SOFTENING = 2.0


def log_loss(targets: Tensor, logits: Tensor) -> Tensor:
    return tf.nn.softplus(logits) - tf.cast(targets, logits.dtype) * logits


def main_loss(logits: Tensor, targets: Tensor) -> Tensor:
    """`L_m`. `targets` is 1 for each domain that is a row's label, and 0 for the others."""
    return tf.reduce_sum(log_loss(targets, logits), 1)


def attention_loss(logits: Tensor, enabled: Tensor, targets: Tensor) -> Tensor:
    """`L_a`"""
    targets = tf.gather(targets, tf.maximum(enabled, 0), batch_dims=1)
    return tf.reduce_sum(tf.where(enabled >= 0, log_loss(targets, logits), 0.0), 1)


def distillation_loss(logits: Tensor, enabled: Tensor, teacher_logits: Tensor, temperature: float) -> Tensor:
    """`L_d`"""
    targets = tf.sigmoid(teacher_logits / temperature)
    return tf.reduce_sum(tf.where(enabled >= 0, log_loss(targets, logits), 0.0), 1)


# kdc's own terms, for the matching head.


def choice_loss(logits: Tensor, targets: Tensor) -> Tensor:
    """The cross-entropy of the choice of domain. With `scope_loss`, it stands for `L_m`."""
    count = tf.reduce_sum(targets, 1)
    loss = tf.nn.softmax_cross_entropy_with_logits(targets / tf.maximum(count, 1.0)[:, None], logits)
    return tf.where(count > 0, loss, 0.0)


def scope_loss(match: Tensor, label: Tensor | int) -> Tensor:
    """The log loss of whether any domain is meant."""
    return log_loss(tf.not_equal(label, NO_DOMAIN), MatchingHead.scope(match))


def embedding_loss(vectors: Tensor, targets: Tensor) -> Tensor:
    """The cosine distance from the pretrained encoder's unit vector, or 0 where that is zero."""
    return tf.reduce_sum((targets - tf.math.l2_normalize(vectors, 1, epsilon=1e-6)) * targets, 1)


def soft_label_loss(head: MatchingHead, vectors: Tensor, targets: Tensor) -> Tensor:
    """The cross-entropy with the softened choice that a teacher's vectors lead to."""
    wanted = tf.stop_gradient(tf.nn.softmax(head.match(targets) / _SOFTENING))
    return tf.nn.softmax_cross_entropy_with_logits(wanted, head.match(vectors) / _SOFTENING)


def cluster_loss(head: MatchingHead) -> Tensor:
    """How far the domains' vectors lie from the mean of their duplicates', squared and summed."""
    vectors, clusters = tf.convert_to_tensor(head.attention.vectors), tf.convert_to_tensor(head.clusters)
    means = tf.gather(tf.math.unsorted_segment_mean(vectors, clusters, head.domains), clusters)
    return tf.reduce_sum(tf.square(vectors - tf.stop_gradient(means)))


def head_loss(head: Any, outputs: Outputs, label: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
    """A head's main loss, as the part that `compile` may replace and the rest."""
    if isinstance(head, MatchingHead):
        scope = scope_loss(outputs["match"], label)
        if head.settings.transformer_shape and not head.settings.transformer_rate:
            # Where only the domains' vectors can move, raising a match blurs the choice among them.
            scope = tf.where(label == NO_DOMAIN, scope, 0.0)
        return choice_loss(outputs["logits"], targets), scope
    return main_loss(outputs["logits"], targets), 0.0


def adversarial_perturbation(
    backbone: Any, inputs: Outputs, label: Tensor, targets: Tensor, seed: Any
) -> Tensor:
    """For each embedding, a step as long as itself in the direction that most raises the loss."""
    embeddings = tf.stop_gradient(inputs["embeddings"])
    if "synthetic" in inputs:  # They come last, and have no label.
        inputs = inputs | {"token_ids": inputs["token_ids"][: -tf.size(inputs["synthetic"])]}
    with tf.GradientTape(watch_accessed_variables=False) as tape:
        tape.watch(embeddings)
        # A transformer has a quick gradient only in training, and a BiLSTM is quicker without dropout.
        training = bool(backbone.settings.transformer_shape)
        outputs = backbone(inputs | {"embeddings": embeddings}, training=training, seed=seed)
        loss = tf.add(*head_loss(backbone.head, outputs, label, targets))
    direction = tf.math.l2_normalize(tape.gradient(loss, embeddings), 1, epsilon=1e-20)
    return tf.stop_gradient(direction * tf.norm(embeddings, axis=1, keepdims=True))
