"""A training batch, and the losses on it."""

from typing import NamedTuple

import tensorflow as tf

from kdc.layers.noise import Noise
from kdc.layers.sequences import Sequences
from kdc.routing.batch import NO_DOMAIN, UNKNOWN_DOMAIN, Requests, randomise_enabled
from kdc.routing.guide import Guide
from kdc.routing.network import RouterNetwork
from kdc.routing.verdict import Verdict, label_ranks
from kdc.training.snapshot import Teacher
from kdc.training.tally import Tally

TERMS = (
    "loss",
    "main_loss",
    "attention_loss",
    "distillation_loss",
    "meaning_loss",
    "rival_loss",
    "nonsense_loss",
    "beta",
)
RANKING = ("top1", "top3", "mrr")


class Lesson(NamedTuple):
    requests: Requests
    label: tf.Tensor
    beta: tf.Tensor | None = None
    taught: tf.Tensor | None = None  # The teacher's softened attention.
    meanings: tf.Tensor | None = None
    nonsense: Sequences | None = None


def for_training(
    lesson: Lesson, network: RouterNetwork, teacher: Teacher | None, guide: Guide | None, noise: Noise
) -> Lesson:
    """Add the random enablement, and what the teacher and the guide say."""
    settings, requests = network.settings, lesson.requests
    if settings.random_enablement:
        enabled = randomise_enabled(requests.enabled, network.head.domains, settings.random_enablement, noise)
        lesson = lesson._replace(requests=(requests := requests._replace(enabled=enabled)))
    if settings.distilled and teacher:

        def ask() -> tf.Tensor:
            return teacher.network.judge(requests)[1].attention_logits / settings.teacher_temperature

        beta, pairs = tf.convert_to_tensor(teacher.beta), tf.size(requests.enabled.rows)
        softened = tf.cond((beta > 0) & (pairs > 0), ask, lambda: tf.zeros([pairs]))
        lesson = lesson._replace(beta=beta, taught=tf.sigmoid(softened))
    if guide and settings.meaning_weight:
        lesson = lesson._replace(meanings=guide.meanings(requests.strings))
    if guide and settings.nonsense:
        lesson = lesson._replace(nonsense=guide.nonsense(tf.size(lesson.label), settings.nonsense, noise))
    return lesson


def attention_loss(logits: tf.Tensor, targets: tf.Tensor, enabled: Sequences) -> tf.Tensor:
    """The binary log loss of each row's attention weights, summed over its enabled domains."""
    return tf.math.unsorted_segment_sum(tf.nn.softplus(logits) - targets * logits, enabled.rows, enabled.size)


def tallies(network: RouterNetwork, lesson: Lesson, noise: Noise) -> dict[str, Tally]:
    """`L = L_m + α((1 − β) L_a + β L_d)`, the `best` recipe's further terms, and the ranking figures."""
    settings, requests, label = network.settings, lesson.requests, lesson.label
    pieces = requests.pieces
    if noise and settings.word_dropout:
        short = tf.gather(pieces.lengths, pieces.rows) < 3
        pieces = pieces.keep(short | (noise.uniform(tf.shape(pieces.rows)) >= settings.word_dropout))
    every, vectors = network.look_up(
        pieces if lesson.nonsense is None else pieces.followed_by(lesson.nonsense)
    )
    if noise and settings.adversarial:
        vectors += settings.adversarial * _worst_nudge(network, lesson, every, tf.stop_gradient(vectors))
    texts, nonsense = tf.split(network.embed(every, vectors, noise), [pieces.size, -1])
    verdict = network.head.judge(network.read(requests, texts, noise).utterance, requests.enabled)

    terms = {"main_loss": network.head.loss(verdict, label)}
    loss, beta = terms["main_loss"], 0.0 if lesson.beta is None else lesson.beta
    if settings.supervised:
        wanted = tf.cast(
            tf.equal(requests.enabled.values, tf.gather(label, requests.enabled.rows)), tf.float32
        )
        terms["attention_loss"] = attention_loss(verdict.attention_logits, wanted, requests.enabled)
        loss += settings.alpha * (1 - beta) * terms["attention_loss"]
    if lesson.taught is not None:
        terms["distillation_loss"] = attention_loss(verdict.attention_logits, lesson.taught, requests.enabled)
        loss += settings.alpha * beta * terms["distillation_loss"]
        terms["beta"] = tf.ones_like(loss) * beta
    if lesson.meanings is not None:
        cosines = tf.reduce_sum(tf.math.l2_normalize(texts, 1, epsilon=1e-6) * lesson.meanings, 1)
        terms["meaning_loss"] = tf.gather(
            tf.reduce_sum(tf.square(lesson.meanings), 1) - cosines, requests.text
        )
        loss += settings.meaning_weight * terms["meaning_loss"]
    if noise and settings.rival_weight and settings.head == "matching":
        terms["rival_loss"] = tf.ones_like(loss) * network.head.rival_distance()
        loss += settings.rival_weight * terms["rival_loss"]

    known = tf.not_equal(label, UNKNOWN_DOMAIN)
    figures = {name: Tally.of(values, known) for name, values in {"loss": loss, **terms}.items()}
    if lesson.nonsense is not None:
        figures["nonsense_loss"] = Tally.of(tf.nn.softplus(network.head.scope(network.head.match(nonsense))))
        figures["loss"] = Tally(figures["loss"].sum + figures["nonsense_loss"].sum, figures["loss"].items)
    return figures | _ranking(verdict, label)


def _worst_nudge(network: RouterNetwork, lesson: Lesson, pieces: Sequences, vectors: tf.Tensor) -> tf.Tensor:
    """For each word vector, a step as long as itself in the direction that most raises the loss."""
    with tf.GradientTape(watch_accessed_variables=False) as tape:
        tape.watch(vectors)
        utterance = network.read(lesson.requests, network.embed(pieces, vectors)).utterance
        loss = network.head.loss(network.head.judge(utterance, lesson.requests.enabled), lesson.label)
    direction = tf.math.l2_normalize(tape.gradient(loss, vectors), 1, epsilon=1e-20)
    return tf.stop_gradient(direction * tf.norm(vectors, axis=1, keepdims=True))


def _ranking(verdict: Verdict, label: tf.Tensor) -> dict[str, Tally]:
    ranks, counted = label_ranks(verdict.logits, label), tf.not_equal(label, NO_DOMAIN)
    return {
        "top1": Tally.of(tf.equal(ranks, 1), counted),
        "top3": Tally.of((ranks >= 1) & (ranks <= 3), counted),
        "mrr": Tally.of(tf.math.divide_no_nan(1.0, tf.cast(ranks, tf.float32)), counted),
    }
