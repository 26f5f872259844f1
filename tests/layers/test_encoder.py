import numpy as np
import pytest
import reference
import tensorflow as tf

from kdc.kinds import ENCODERS
from kdc.layers import SentenceEncoder
from kdc.ops.gradients import forward_only
from kdc.ops.plain import plain_ops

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
def test_inference_equals_the_training_pass_for_few_texts_and_for_many(kind, scramble):
    encoder = scramble(SentenceEncoder(8, 5, 3, kind))

    def encode(ids):
        return encoder(ids, return_words=True)

    answer = tf.function(forward_only()(encode), input_signature=[tf.TensorSpec([None, None], tf.int32)])
    for ids in (IDS[2:3, :0], IDS[:1], IDS, np.tile(IDS, [3, 1])):
        for found, wanted in zip(answer(ids), encode(ids), strict=True):
            np.testing.assert_allclose(found, wanted, atol=1e-6)


@pytest.mark.parametrize("kind", ["bilstm", "bilstm-mean", "bilstm-max"])
def test_the_padded_path_under_xla_gives_the_packed_paths_outputs_and_gradients(kind, scramble):
    encoder = scramble(SentenceEncoder(8, 5, 3, kind))

    def differentiate(ids):
        with tf.GradientTape() as tape:
            outputs = tf.sin(3 * encoder(ids))
        return [outputs, *map(tf.convert_to_tensor, tape.gradient(outputs, encoder.trainable_weights))]

    ids = tf.constant([*IDS, [0, 3, 0, 6, 0]], tf.int32)  # Padding may stand anywhere.
    compiled = tf.function(differentiate, jit_compile=True, autograph=False)
    for found, wanted in zip(compiled(ids), differentiate(ids), strict=True):
        np.testing.assert_allclose(found, wanted, atol=1e-5)


@pytest.mark.parametrize("kind", ENCODERS)
def test_plain_ops_give_the_same_vectors(kind, scramble):
    encoder, ids = scramble(SentenceEncoder(9, 6, 4, kind)), tf.constant([[3, 4, 5], [6, 0, 0], [0, 0, 0]])
    wanted, embeddings = encoder(ids), tf.convert_to_tensor(encoder.word_vectors)
    with plain_ops():
        np.testing.assert_allclose(encoder(ids, embeddings=embeddings), wanted, atol=1e-5)
