import numpy as np
import pytest
import reference
import tensorflow as tf

from kdc.layers import SentenceEncoder
from kdc.layers.gradients import forward_only
from kdc.layers.sequences import Sequences

IDS = np.array([[4, 2, 7, 7, 1], [3, 0, 0, 0, 0], [0, 0, 0, 0, 0], [5, 6, 0, 0, 0]])


def convolved(encoder, ids):
    words = np.pad(encoder.word_vectors.numpy()[ids], [(1, 1), (0, 0)])
    return np.max(
        [reference.dense(encoder.filters, words[n : n + 3].ravel()).clip(0) for n in range(len(ids))], 0
    )


EXPECTED = {
    "bilstm": lambda encoder, ids: reference.bilstm(encoder, ids)[1],
    "bilstm-mean": lambda encoder, ids: reference.bilstm(encoder, ids)[0].mean(0),
    "bilstm-max": lambda encoder, ids: reference.bilstm(encoder, ids)[0].max(0),
    "cnn": convolved,
    "sum": lambda encoder, ids: encoder.word_vectors.numpy()[ids].sum(0),
}


@pytest.mark.parametrize("kind", EXPECTED)
def test_each_text_in_a_padded_batch_is_encoded_as_on_its_own(kind, scramble):
    encoder = scramble(SentenceEncoder(8, 5, 3, kind, dropout=0.5))
    expected = [
        EXPECTED[kind](encoder, ids[ids > 0]) if ids.any() else np.zeros(encoder.width) for ids in IDS
    ]
    np.testing.assert_allclose(encoder(IDS), expected, atol=1e-6)
    assert not np.allclose(encoder(IDS, training=True), expected, atol=1e-3)


@pytest.mark.parametrize("kind", ["bilstm", "bilstm-max"])
def test_an_answer_equals_the_training_pass_for_few_texts_and_for_many(kind, scramble):
    encoder = scramble(SentenceEncoder(8, 5, 3, kind))

    def encode(lengths):
        rows = tf.repeat(tf.range(tf.size(lengths)), lengths)
        return encoder.encode(Sequences.from_rows(tf.range(tf.size(rows)) % 7, rows, tf.size(lengths)))

    answer = tf.function(forward_only()(encode), input_signature=[tf.TensorSpec([None], tf.int32)])
    for lengths in ([0], [4], [2, 0, 5], [3, 1, 0, 2] * 3):
        for found, wanted in zip(answer(lengths), encode(tf.constant(lengths)), strict=True):
            np.testing.assert_allclose(found, wanted, atol=1e-6)
