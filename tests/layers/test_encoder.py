import numpy as np
import pytest
import reference

from kdc.layers import SentenceEncoder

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
