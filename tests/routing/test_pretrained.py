"""The pretrained path, on a tiny BERT with random weights."""

import json
import string

import numpy as np
import pytest
from safetensors.numpy import save_file

import kdc
from kdc.routing.pretrained import PretrainedEncoder

LETTERS = [*string.ascii_lowercase, "क", "ल"]
TOKENS = [
    "[PAD]",
    "[UNK]",
    "[CLS]",
    "[SEP]",
    "[MASK]",
    "rain",
    "drizzle",
    "cab",
    *LETTERS,
    *(f"##{c}" for c in LETTERS),
]
WIDTH = 48


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("encoder"), np.random.default_rng(0)
    tables = {"word": len(TOKENS), "position": 80, "token_type": 2}
    weights = {
        f"embeddings.{name}_embeddings.weight": random.normal(size=(rows, WIDTH)) * (name == "word")
        for name, rows in tables.items()
    }
    words = weights["embeddings.word_embeddings.weight"]
    words[TOKENS.index("drizzle")] = words[TOKENS.index("rain")] + random.normal(0, 0.1, WIDTH)
    parts = [
        "attention.self.query",
        "attention.self.key",
        "attention.self.value",
        "attention.output.dense",
        "intermediate.dense",
        "output.dense",
    ]
    for name in ["pooler.dense", *(f"encoder.layer.0.{part}" for part in parts)]:
        weights |= {f"{name}.weight": random.normal(0, 0.02, (WIDTH, WIDTH)), f"{name}.bias": np.zeros(WIDTH)}
    for name in ("embeddings", "encoder.layer.0.attention.output", "encoder.layer.0.output"):
        weights |= {f"{name}.LayerNorm.weight": np.ones(WIDTH), f"{name}.LayerNorm.bias": np.zeros(WIDTH)}
    save_file(
        {name: value.astype("float32") for name, value in weights.items()}, folder / "model.safetensors"
    )
    sizes = {
        "vocab_size": len(TOKENS),
        "hidden_size": WIDTH,
        "intermediate_size": WIDTH,
        "max_position_embeddings": 80,
    }
    config = {
        "model_type": "bert",
        "architectures": ["BertModel"],
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
    }
    (folder / "config.json").write_text(json.dumps(config | sizes))
    (folder / "tokenizer_config.json").write_text(json.dumps({"do_lower_case": True}))
    (folder / "vocab.txt").write_text("\n".join(TOKENS), encoding="utf-8")
    return str(folder)


def test_the_encoder_says_what_it_cannot_read(folder):
    vectors, readable = PretrainedEncoder(folder).encode(
        ["rain", "a cab", "🍕", "你好", "कुल", "drizzle", "rain"]
    )
    assert readable.tolist() == [True, True, False, False, False, True, True]
    np.testing.assert_allclose(vectors[0], vectors[6], atol=1e-6)
    assert vectors[0] @ vectors[5] > 0.98 > vectors[0] @ vectors[1]


def test_a_word_that_is_not_read_is_estimated_from_those_that_are(folder):
    encoder, words = PretrainedEncoder(folder), ["drizzle", "🍕", "rain", "cab", *LETTERS]
    exact, _ = encoder.encode(words)
    vectors, readable = encoder.estimate(words, np.arange(len(words)) > 1)
    assert readable[:4].tolist() == [True, False, True, True]
    np.testing.assert_allclose(vectors[2:], exact[2:], atol=1e-6)
    assert 0.95 < vectors[0] @ exact[0] < 0.9999


@pytest.mark.parametrize("recipe", ["best", "quick"])
def test_an_unseen_word_means_something_and_other_scripts_are_learnt(folder, new_router, fit, recipe):
    texts = {
        "rain": "sky",
        "rain now": "sky",
        "cab": "cabs",
        "cab now": "cabs",
        "कुल": "total",
        "कल": "tomorrow",
        "🍕": "pizza",
        "⏰": "alarm",
    }
    rows = [kdc.Utterance(*pair) for pair in texts.items()] * 4
    model = fit(new_router(rows, recipe=recipe, pretrained=folder), rows, rows)
    assert [model.route(text).domain for text in texts] == list(texts.values())
    assert model.route("drizzle").ranked[0].domain == "sky"
    assert model.route("drizzle").score > 0.9
    assert ("meaning_loss" in model.history.history) == (recipe == "best")


def test_a_folder_that_is_no_encoder_is_named(tmp_path):
    with pytest.raises(kdc.KdcError, match="cannot load"):
        PretrainedEncoder(str(tmp_path))
