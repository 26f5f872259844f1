import gzip

import numpy as np
import pytest
import tensorflow as tf

import kdc
from kdc.routing.initialization.vectors import read_vectors

GLOVE = "Rain 1 2 3\nrain 9 9 9\ndrizzle 1 2 4\nÉcole 0 -1 5e-1\n"


@pytest.mark.parametrize(
    "text", [GLOVE, "4 3\n" + GLOVE.replace("\n", " \n"), "\ufeff" + GLOVE.replace("\n", "\r\n\r\n")]
)
def test_glove_and_word2vec_set_the_width_and_words_that_training_lacks(text, tmp_path):
    (path := tmp_path / "vectors.txt").write_bytes(text.encode())
    model = kdc.DomainClassifier.from_examples(
        [kdc.Utterance("rain now", "sky")], "paper", vectors=path, units=4
    )
    ids = model.tokenizer(tf.constant(["rain drizzle école"])).numpy()[0]
    np.testing.assert_array_equal(
        model.backbone.encoder.word_vectors.numpy()[ids], [[1, 2, 3], [1, 2, 4], [0, -1, 0.5]]
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a 1 2\nb 1\n", "line 2"),
        ("a 1 2\nb 1 x\n", "line 2"),
        ("a 0.1 0.2\nb 0.1 0.2 0.3\n", "line 2"),
        ("a 1 nan\n", "line 1"),
        ("", "no word vectors"),
    ],
)
def test_a_bad_file_names_its_line(text, message, tmp_path):
    (path := tmp_path / "vectors.txt").write_text(text)
    with pytest.raises(kdc.KdcError, match=message):
        read_vectors(path, ())


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.vec.gz", gzip.compress(b"a 1 2\n. . 3 4\n")),
        ("a.txt", "a 1 2\n. . 3 4\n".encode("utf-16")),
        ("a.txt", b" a  1\t 2\n. .  3  4\n"),
    ],
)
def test_a_file_may_be_packed_wide_or_aligned(name, content, tmp_path):
    (tmp_path / name).write_bytes(content)
    found = {piece: vector.tolist() for piece, vector in read_vectors(tmp_path / name, ()).items()}
    assert found == {" a": [1, 2], " . .": [3, 4]}
