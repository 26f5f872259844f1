"""A linker that starts from pretrained word vectors, and selects beyond its window."""

import json
from pathlib import Path

import pytest
import tiny_bert

import kdc
from kdc.linking.lookback import Lookback


def test_synonyms_that_the_data_lacks_match_by_content(chats, new_linker, tiny_encoder):
    vocabulary = {token: row for row, token in enumerate(tiny_bert.TOKENS)}
    Path(tiny_encoder, "tokenizer.json").write_text(json.dumps({"model": {"vocab": vocabulary}}))
    model = new_linker(chats[1], pretrained=tiny_encoder)
    token_ids = model.tokenizer(["rain", "jazz", "drizzle"])
    measures = model.backbone._match_content(token_ids, Lookback(token_ids[:, 0] * 0 + [0, 1, 2], 2))
    with_jazz, with_rain = measures[-2:, 0] / 2
    assert with_rain > 0.95 > 0.5 > with_jazz


def test_only_the_default_encoder_may_be_missing(chats, new_linker, monkeypatch, caplog):
    def offline(*_, **__):
        raise OSError

    monkeypatch.setattr("huggingface_hub.hf_hub_download", offline)
    assert kdc.ReplyLinker.from_examples(chats[1]).settings.pretrained is None
    assert "could not be downloaded" in caplog.text
    with pytest.raises(kdc.KdcError, match="nobody/nothing"):
        new_linker(chats[1], pretrained="nobody/nothing")


def test_a_fact_from_before_the_window_is_selected(linker):
    filler = [f"{word} number {n}" for n in range(40) for word in ("question", "answer")]
    texts = ["hello", "the staging database is on port 6543", *filler, "which port has the staging database?"]
    assert 1 in linker.select(texts, 2)
