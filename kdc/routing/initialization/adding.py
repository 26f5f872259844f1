"""Finding vectors for new domains from a few examples, with none of the old training data."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

import keras
import numpy as np
import tensorflow as tf

from kdc.layers.tokenizer import UNKNOWN, Tokenizer
from kdc.records import Utterance
from kdc.routing.backbone import RouterBackbone
from kdc.routing.heads import EDGE, SHARPNESS, MatchingHead
from kdc.routing.initialization.statistics import Statistics
from kdc.routing.initialization.weights import initialize_word_vectors
from kdc.text.vocabulary import count_words, learn_pieces

_STAND_INS = 16  # For each old domain.
_OLD_WEIGHT = 3.0  # Of an old domain, beside a new one.
_ANCHOR = 0.5  # How firmly a new vector is held to the mean of its examples.
_STEPS = 100
_MOST_PIECES = 30_000


def store_centres(head: MatchingHead, examples: np.ndarray, labels: np.ndarray) -> None:
    """Keep the mean of each domain's unit utterance vectors, to stand in for its requests later."""
    head.centres.assign(tf.math.unsorted_segment_mean(examples, labels, head.domains))


def _poorly_read(tokenizer: Tokenizer, words: Iterable[str]) -> set[str]:
    """The words that the vocabulary cannot read, or can only spell out."""
    cuts = zip(listed := list(words), tokenizer(listed).numpy(), strict=True)
    return {word for word, ids in cuts if UNKNOWN in ids or 2 * np.count_nonzero(ids) >= max(len(word), 3)}


def without_rare_words(tokenizer: Tokenizer, rows: Sequence[Utterance]) -> list[Utterance]:
    """Further examples: the rows less their spelled-out words, whose letters outweigh the other words."""
    rare = _poorly_read(tokenizer, {f" {word}" for row in rows for word in row.text.split()})
    texts = (" ".join(word for word in row.text.split() if f" {word}" not in rare) for row in rows)
    return [
        replace(row, text=text) for row, text in zip(rows, texts, strict=True) if text not in ("", row.text)
    ]


def missing_pieces(tokenizer: Tokenizer, statistics: Statistics) -> list[str]:
    """Pieces for the words that are poorly read."""
    words, known = count_words(statistics.texts.items()), set(tokenizer.pieces)
    words = words._replace(
        counts=Counter({word: words.counts[word] for word in _poorly_read(tokenizer, words.counts)})
    )
    # No longer parts of words are taken, as they would change how the old domains' words are cut.
    pieces = learn_pieces(words, _MOST_PIECES)
    return [
        piece for piece in pieces if piece not in known and (piece in words.counts or len(piece.strip()) == 1)
    ]


def carry_over(old: RouterBackbone, new: RouterBackbone) -> None:
    """Copy the weights to a backbone that has more pieces and domains."""
    initialize_word_vectors(new, {})
    for source, target in zip(old.weights, new.weights, strict=True):
        grew = source.shape != target.shape
        target.assign(np.concatenate([source.numpy(), target.numpy()[source.shape[0] :]]) if grew else source)


def learn_new_domains(head: MatchingHead, examples: np.ndarray, labels: np.ndarray) -> None:
    """Fill in the last domains of a head, which `labels` numbers from 0."""
    count = labels.max() + 1
    vectors, centres, popularity = (
        weight.numpy() for weight in (head.attention.vectors, head.centres, head.popularity)
    )
    centres = np.where(centres.any(1, keepdims=True), centres, 0.7 * vectors)  # A checkpoint has none yet.
    centres[-count:] = tf.math.unsorted_segment_mean(examples, labels, count)
    vectors[-count:] = _fit_vectors(vectors[:-count], centres[:-count], examples, labels)
    popularity[-count:] = np.median(popularity[:-count])
    head.attention.vectors.assign(vectors)
    head.centres.assign(centres)
    head.popularity.assign(popularity)


def _fit_vectors(
    old: np.ndarray, centres: np.ndarray, examples: np.ndarray, labels: np.ndarray
) -> np.ndarray:
    """Return a unit vector for each new domain.

    The old domains' requests are stood in for by their centres, scattered as the new examples scatter
    about their own. The new vectors must win their examples, and leave those stand-ins alone.

    Args:
        old: The old domains' vectors.
        centres: The mean of each old domain's unit utterance vectors.
        examples: Unit utterance vectors.
        labels: Which new domain each belongs to, from 0, or a negative number for none of them.
    """
    count, random = labels.max() + 1, np.random.default_rng(0)
    means = np.stack([examples[labels == label].mean(0) for label in range(count)])
    scatter = examples[labels >= 0] - means[labels[labels >= 0]]
    stand_ins = np.repeat(centres, _STAND_INS, 0)
    stand_ins += scatter[random.integers(len(scatter), size=len(stand_ins))]
    points = SHARPNESS * keras.utils.normalize(np.concatenate([examples, stand_ins]))
    wanted = tf.one_hot(np.pad(np.maximum(labels + 1, 0), (0, len(stand_ins))), count + 1)
    # Column 0 stands for the old domains, and for "out of scope".
    sizes = np.bincount(labels[labels >= 0])
    weights = np.r_[
        1 / np.where(labels >= 0, sizes[labels.clip(0)], sizes.mean()),
        np.full(len(stand_ins), _OLD_WEIGHT / _STAND_INS),
    ]
    best_old = np.concatenate(
        [np.max(part @ old.T, 1) for part in np.array_split(points, len(points) // 4096 + 1)]
    )
    best_old = np.maximum(best_old, SHARPNESS * EDGE)[:, None]

    start = keras.utils.normalize(means - centres.mean(0))
    vectors, optimizer = keras.Variable(start, dtype="float32"), keras.optimizers.Adam(0.005)

    @tf.function(autograph=False)
    def step() -> None:
        with tf.GradientTape() as tape:
            unit = tf.math.l2_normalize(vectors, 1)
            logits = tf.concat([best_old, tf.matmul(points, unit, transpose_b=True)], 1)
            loss = tf.reduce_sum(
                weights.astype("float32") * tf.nn.softmax_cross_entropy_with_logits(wanted, logits)
            )
            loss += _ANCHOR * tf.reduce_sum(tf.square(unit - start))
        optimizer.apply(tape.gradient(loss, [vectors]), [vectors])

    for _ in range(_STEPS):
        step()
    return keras.utils.normalize(vectors.numpy())
