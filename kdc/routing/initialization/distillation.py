"""Made-up texts, on which a BiLSTM learns to give a fine-tuned transformer's vectors."""

from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from kdc.ops.sequences import Sequences
from kdc.routing.initialization.encoding import TextEncoder
from kdc.routing.preprocessor import RouterPreprocessor
from kdc.splitting import sample
from kdc.text.characters import RESERVED, UNSPACED

_LENGTH = 32  # The most pieces that are taken from a training text.
_NEIGHBOURS = 20
_DROPPED, _REPLACED, _RANDOM = 0.1, 0.2, 0.04  # Shares of the pieces.
_OFF_TOPIC = 0.1  # The share of the texts in which most pieces are random, as in a request out of scope.


def make_up_texts(
    teacher: TextEncoder, preprocessor: RouterPreprocessor, texts: Sequence[str], count: int
) -> np.ndarray:
    """The pieces of texts that each join the start of a training text to the end of another, with noise."""
    random = np.random.default_rng(preprocessor.settings.seed)
    ids = preprocessor(sample(texts, count, 0), split=False)["token_ids"].numpy()[:, :_LENGTH]
    starts, ends = ids[random.integers(len(ids), size=(2, count))]
    places, cuts = np.arange(ids.shape[1]), random.uniform(0, 1.5, (count, 1))
    made = np.c_[
        np.where(places < cuts * np.count_nonzero(starts, 1)[:, None], starts, 0),
        np.where(places >= cuts * np.count_nonzero(ends, 1)[:, None], ends, 0),
    ]

    words = len(RESERVED) + np.flatnonzero([piece[0] == " " for piece in preprocessor.tokenizer.pieces])
    vectors = teacher.input_vectors([*[""] * len(RESERVED), *preprocessor.tokenizer.pieces])
    used, which = np.unique(made, return_inverse=True)
    count_near = min(_NEIGHBOURS, len(words) - 1)
    nearest = np.concatenate(
        [
            words[np.argpartition(-vectors[block] @ vectors[words].T, count_near)[:, :count_near]]
            for block in np.array_split(used, len(used) // 256 + 1)
        ]
    )
    draws, off_topic = random.random(made.shape), random.random((count, 1)) < _OFF_TOPIC
    # Rank 0 is the commonest word, and the draw favours low ranks as language does.
    anything = words[(len(words) * random.random(made.shape) ** 3).astype(int)]
    noisy = np.select(
        [
            made == 0,
            draws < _DROPPED,
            draws < _DROPPED + _REPLACED,
            draws > np.where(off_topic, 0.5, 1 - _RANDOM),
        ],
        [0, 0, nearest[which.reshape(made.shape), random.integers(count_near, size=made.shape)], anything],
        made,
    )
    return Sequences.from_padded(noisy[noisy.any(1)].astype(np.int32)).padded().numpy()


def teacher_vectors(teacher: TextEncoder, preprocessor: RouterPreprocessor, ids: np.ndarray) -> np.ndarray:
    """The teacher's unit vectors for texts that are given as the student's pieces."""
    texts = tf.strings.regex_replace(preprocessor.tokenizer.decode(ids), f" ([{UNSPACED}])", r"\1")
    return teacher.encode([text.decode() for text in texts.numpy()])[0]
