"""A training batch, and the losses on it."""

from typing import NamedTuple

import tensorflow as tf

from kdc.layers.context_attention import NEVER
from kdc.layers.noise import Noise
from kdc.layers.tokenizer import Tokenizer
from kdc.linking.batch import Chat
from kdc.linking.lookback import Lookback
from kdc.linking.network import LinkerNetwork, Verdict
from kdc.linking.observing import Observed
from kdc.linking.settings import LinkerSettings
from kdc.training.snapshot import Teacher
from kdc.training.tally import Tally

TERMS = ("loss", "link_loss", "text_loss", "beta")
_TOLD_APART = 768  # The most messages of a batch in the text loss, whose time grows with their cube.
_TEXT_IN_A_CROWD = 0.25  # The weight of the texts' evidence where names and turns already tell much.


class Lesson(NamedTuple):
    seen: Observed
    allowed: tf.Tensor  # [messages, 1 + window] The choices that the label leaves open.
    chats: tf.Tensor  # [messages]
    beta: tf.Tensor | None = None
    taught: tf.Tensor | None = None  # The teacher's attention.


def prepare(
    chat: Chat,
    label: tf.Tensor,
    tokenizer: Tokenizer,
    settings: LinkerSettings,
    teacher: Teacher | None,
    noise: Noise,
) -> Lesson:
    messages, hidden = chat.messages, None
    back = Lookback(messages, settings.window)
    if noise:
        chat = chat.forgetting(settings.forgetting, noise)
        hidden = noise.uniform([back.size]) < settings.hiding
    seen = Observed.of(chat, back, tokenizer, hidden)
    allowed = messages._replace(places=messages.places + tf.gather(chat.first, messages.rows)).unpad(label)
    lesson = Lesson(seen, allowed, messages.rows)
    if not (noise and teacher and settings.distillation):
        return lesson
    beta = tf.convert_to_tensor(teacher.beta)
    taught = tf.cond(
        beta > 0, lambda: tf.nn.softmax(teacher.network.judge(seen).scores), lambda: tf.zeros_like(seen.guess)
    )
    return lesson._replace(beta=beta, taught=taught)


def tallies(network: LinkerNetwork, lesson: Lesson, noise: Noise) -> dict[str, Tally]:
    settings, verdict = network.settings, network.judge(lesson.seen, noise)
    scored = tf.reduce_any(lesson.allowed, 1)
    known = scored & ~tf.reduce_all(lesson.allowed, 1)

    # The cues and the texts choose among whatever the label allows: one parent, a thread, or anything.
    # Notices come in runs, so one makes the next likelier without being its parent.
    ties = lesson.seen.ties
    trust = tf.where(ties.both_spoken, tf.where(ties.alone, 1.0, _TEXT_IN_A_CROWD), 0.0)
    odds = lesson.seen.informed_guess + tf.pad(trust * verdict.fit, [[0, 0], [1, 0]])
    weight = tf.where(known, 1.0, settings.guessing)[:, None]
    target = weight * tf.nn.softmax(lesson.seen.back.by_choice(tf.where(lesson.allowed, odds, NEVER)))
    terms = {}
    if lesson.beta is not None:
        share = settings.distillation * lesson.beta
        target = (1 - share) * target + share * lesson.taught
        terms["beta"] = tf.ones_like(weight[:, 0]) * lesson.beta
    first, second = (-tf.reduce_sum(target * tf.nn.log_softmax(each), 1) for each in verdict[:2])
    terms |= {"link_loss": second, "text_loss": text_loss(verdict, lesson)}
    terms["loss"] = first + second + terms["text_loss"]

    right = tf.gather(lesson.allowed, tf.argmax(verdict.scores, 1), batch_dims=1)
    return {name: Tally.of(values, scored) for name, values in terms.items()} | {
        "accuracy": Tally.of(right, known)
    }


def text_loss(verdict: Verdict, lesson: Lesson) -> tf.Tensor:
    """The log loss of telling which text was sent at each place, among texts from elsewhere in the batch.

        p(text | window) ∝ α_0 + Σ_j α_j exp(fit(text, j))

    where `α` is the cues' guess. That makes `fit` the log ratio by which a parent makes a text likelier, and
    so the text's own evidence for that parent.
    """
    back = lesson.seen.back
    size = tf.minimum(back.size, _TOLD_APART)
    places, chats, prior = (
        tf.range(size),
        lesson.chats[:size],
        tf.nn.softmax(back.by_choice(lesson.seen.informed_guess[:size])),
    )
    slots = tf.where(lesson.seen.ties.both_spoken[:size], places[:, None] * (size + 1) - back.distance, -1)
    mixture = tf.reshape(tf.math.unsorted_segment_sum(prior[:, 1:], slots, size**2), [size, size])
    fit = tf.matmul(verdict.invites[:size], verdict.says[:size], transpose_b=True)
    likelihood = prior[:, :1] + tf.matmul(mixture, tf.exp(tf.minimum(fit, 30.0))) + 1e-12
    elsewhere = (chats[:, None] != chats) | (tf.abs(places[:, None] - places) > back.window)
    own, others = tf.linalg.diag_part(likelihood), tf.reduce_sum(tf.where(elsewhere, likelihood, 0.0), 1)
    return tf.pad(tf.math.log(own + others) - tf.math.log(own), [[0, back.size - size]])
