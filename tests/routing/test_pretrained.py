"""Reading and choosing a pretrained encoder, on a tiny BERT with random weights."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file
from tiny_bert import LETTERS

import kdc
from kdc.hub import ENGLISH, MULTILINGUAL
from kdc.routing.initialization.encoding import TextEncoder
from kdc.routing.initialization.pretrained import PretrainedEncoder, choose_encoder


@pytest.fixture
def hub(tiny_encoder, monkeypatch):
    """The tiny encoder under any name. It notes each file and revision that is asked for."""
    asked = []

    def download(_, file, revision, local_files_only):
        asked.append((file, revision))
        return Path(tiny_encoder, file)

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    return asked


def test_the_transformer_gives_keras_hubs_vectors_whatever_is_in_the_batch(tiny_encoder):
    import keras_hub

    texts = ["Rain", "a cab " * 20, "drizzle today", *["cab rain"] * 40, "x"]
    theirs = keras_hub.models.TextEmbedder.from_preset(tiny_encoder)
    theirs.preprocessor.sequence_length = 70
    expected = theirs.predict(texts, verbose=0)
    vectors, _ = TextEncoder.pretrained(tiny_encoder).encode(texts)
    np.testing.assert_allclose(vectors, expected / np.linalg.norm(expected, axis=1, keepdims=True), atol=3e-4)


def test_the_encoder_says_what_it_cannot_read(tiny_encoder):
    vectors, readable = TextEncoder.pretrained(tiny_encoder).encode(
        ["rain", "a cab", "🍕", "你好", "कुल", "drizzle"]
    )
    assert readable.tolist() == [True, True, False, False, False, True]
    assert vectors[0] @ vectors[5] > 0.98 > vectors[0] @ vectors[1]


def test_a_word_that_is_not_read_is_estimated_from_those_that_are(tiny_encoder):
    encoder, words = TextEncoder.pretrained(tiny_encoder), ["drizzle", "🍕", "rain", "cab", *LETTERS]
    exact, _ = encoder.encode(words)
    vectors, readable = encoder.estimate(words, np.arange(len(words)) > 1)
    assert readable[:4].tolist() == [True, False, True, True]
    np.testing.assert_allclose(vectors[2:], exact[2:], atol=1e-6)
    assert 0.95 < vectors[0] @ exact[0] < 0.9999


def test_a_sentencepiece_vocabulary_is_spelled_as_kdc_spells(tiny_encoder):
    tokens = ["<s>", "</s>", "▁", "▁Rain", "▁rain", "▁Wien", "▁?", "?", "天气", "▁é"]
    vocabulary = {"model": {"vocab": [[token, -1.0] for token in tokens]}}
    Path(tiny_encoder, "tokenizer.json").write_text(json.dumps(vocabulary))
    encoder = TextEncoder.pretrained(tiny_encoder)
    assert encoder.tokenizer.pieces == [" rain", " wien", "?", "天气", " e\u0301"]
    assert encoder.tokenizer(["RAIN? 天气 É"]).numpy().tolist() == [[3, 5, 6, 7]]
    words = encoder.transformer.word_vectors.numpy()
    original = load_file(Path(tiny_encoder, "model.safetensors"))
    np.testing.assert_allclose(words[3], original["embeddings.word_embeddings.weight"][4], atol=2e-3)


def test_a_folder_that_is_no_encoder_is_named(tmp_path):
    with pytest.raises(kdc.KdcError, match="cannot load"):
        PretrainedEncoder(str(tmp_path))


def test_an_unsupported_encoder_is_refused_before_its_weights_are_fetched(hub, tiny_encoder):
    Path(tiny_encoder, "config.json").write_text('{"model_type": "mpnet"}')
    with pytest.raises(kdc.KdcError, match="type mpnet"):
        kdc.DomainClassifier.from_examples([kdc.Utterance("rain", "sky")], pretrained="some/mpnet")
    assert hub == [("config.json", None)]


@pytest.mark.parametrize("name", [ENGLISH, MULTILINGUAL])
def test_a_default_encoder_is_downloaded_at_a_fixed_revision(hub, name):
    PretrainedEncoder(name)
    assert re.fullmatch("[0-9a-f]{40}", hub[0][1])


@pytest.mark.parametrize(
    ("others", "expected"),
    [
        (["thx", "🍕", "<@U02AB3CD4EF> rain rain rain", "cab https://example.com/somewhere"] * 9, ENGLISH),
        (["regnet es heute"], ENGLISH),
        (["regnet es heute"] * 4, MULTILINGUAL),
        (["天气", "ฝน", "कल"], MULTILINGUAL),
    ],
)
def test_the_data_chooses_the_encoder(hub, others, expected):
    assert choose_encoder(["rain drizzle cab"] * 12 + others) == expected
