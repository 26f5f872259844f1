"""The pretrained path, on a tiny BERT with random weights."""

import re

import numpy as np
import pytest
from tiny_bert import LETTERS

import kdc
from kdc.routing.initialization.pretrained import PretrainedEncoder
from kdc.routing.settings import RouterSettings


def test_the_encoder_says_what_it_cannot_read(tiny_encoder):
    vectors, readable = PretrainedEncoder(tiny_encoder).encode(
        ["rain", "a cab", "🍕", "你好", "कुल", "drizzle", "rain"]
    )
    assert readable.tolist() == [True, True, False, False, False, True, True]
    np.testing.assert_allclose(vectors[0], vectors[6], atol=1e-6)
    assert vectors[0] @ vectors[5] > 0.98 > vectors[0] @ vectors[1]


def test_a_word_that_is_not_read_is_estimated_from_those_that_are(tiny_encoder):
    encoder, words = PretrainedEncoder(tiny_encoder), ["drizzle", "🍕", "rain", "cab", *LETTERS]
    exact, _ = encoder.encode(words)
    vectors, readable = encoder.estimate(words, np.arange(len(words)) > 1)
    assert readable[:4].tolist() == [True, False, True, True]
    np.testing.assert_allclose(vectors[2:], exact[2:], atol=1e-6)
    assert 0.95 < vectors[0] @ exact[0] < 0.9999


@pytest.mark.parametrize("recipe", ["best", "quick"])
def test_an_unseen_word_means_something_and_other_scripts_are_learnt(tiny_encoder, new_router, fit, recipe):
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
    model = fit(new_router(rows, recipe=recipe, pretrained=tiny_encoder), rows, rows)
    assert [model.route(text).domain for text in texts] == list(texts.values())
    assert model.route("drizzle").ranked[0].domain == "sky"
    assert model.route("drizzle").score > 0.9
    assert ("embedding_loss" in model.history.history) == (recipe == "best")


def test_a_folder_that_is_no_encoder_is_named(tmp_path):
    with pytest.raises(kdc.KdcError, match="cannot load"):
        PretrainedEncoder(str(tmp_path))


def test_the_default_encoder_is_downloaded_at_a_fixed_revision(tiny_encoder, monkeypatch):
    asked = []
    monkeypatch.setattr(
        "huggingface_hub.snapshot_download", lambda _, revision, **__: asked.append(revision) or tiny_encoder
    )
    PretrainedEncoder(RouterSettings.pretrained)
    assert re.fullmatch("[0-9a-f]{40}", asked[0])
