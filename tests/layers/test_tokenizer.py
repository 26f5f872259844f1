import unicodedata
from collections import Counter
from itertools import count

import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from kdc.layers import Tokenizer
from kdc.text.characters import RESERVED
from kdc.text.vocabulary import count_words, learn_pieces

ALPHABET = "abcÉéệß 　\n\t,!'1दिनाु्你好🍕👍🏽한ไม่"


def traced(tokenizer):
    return tf.function(tokenizer.call, input_signature=[tf.TensorSpec([None], tf.string)], autograph=False)


def adapted(texts, size, **options):
    (tokenizer := Tokenizer(**options)).adapt(texts, size)
    return tokenizer


@pytest.fixture(scope="module")
def folding():
    return traced(adapted([ALPHABET, *ALPHABET, *(f"a{c}" for c in ALPHABET)], 99))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("ÉCOLE école e\u0301cole", ["école"] * 3),
        ("Straße STRASSE", ["strasse"] * 2),
        ("दिन दान कुल कल", ["दिन", "दान", "कुल", "कल"]),
        ("我要点pizza。", ["我", "要", "点", "pizza", "。"]),
        ("ไม่ดี", ["ไ", "ม่", "ดี"]),
        ("hi🍕❤️!", ["hi", "🍕", "❤", "!"]),
        ("it’s\u00a0ＯＫ\r\n\u200bnow", ["it", "'", "s", "ok", "now"]),
        ("Vie\u0302\u0323t Vie\u0323\u0302t", ["việt"] * 2),
        (" \t ", []),
    ],
)
def test_words(text, words):
    assert count_words([(text, 0)]).counts == Counter(
        " " + unicodedata.normalize("NFD", word) for word in words
    )


def test_words_are_cut_greedily_and_unknown_characters_stand_alone():
    pieces = [" rain", " r", "a", "ing", "in", "g", "s"]
    ids = Tokenizer(pieces)(tf.constant(["rainings ra", "Жa rain", "rЖg"])).numpy().tolist()
    spelled = [[[None, "?", None, *pieces][number] for number in row if number] for row in ids]
    assert spelled == [[" rain", "ing", "s", " r", "a"], ["?", "a", " rain"], [" r", "?", "g"]]


def test_a_long_or_broken_text_is_cut_and_leaves_its_neighbours_alone():
    ids = Tokenizer([" a", "a"], limit=4)(tf.constant([b"a " * 50_000, b"\xff\xfe a", b"a" * 100_000, b"a"]))
    assert ids.numpy().tolist() == [[3, 3, 3, 3], [1, 1, 3, 0], [3, 4, 4, 4], [3, 0, 0, 0]]


@given(st.text(ALPHABET, max_size=20), st.text(max_size=10))
def test_spelling_case_and_neighbours_change_no_ids(folding, text, neighbour):
    [alone] = folding([text]).numpy().tolist()
    spellings = [unicodedata.normalize("NFD", text), text.upper(), f"  {text}\n"]
    for row in folding([neighbour, *spellings]).numpy().tolist()[1:]:
        assert [number for number in row if number] == alone


def test_without_folding_the_pieces_join_up_to_the_text():
    texts = ["Table for 2 at Zaoh's, 11:30?", "你看过【纵横四海】吗？ OK", "École 🍕!", ""]
    tokenizer = adapted(texts, 200, fold=False)
    decoded = tokenizer.decode(tokenizer(tf.constant(texts))).numpy()
    assert [unicodedata.normalize("NFC", text.decode()) for text in decoded] == texts


def test_the_vocabulary_keeps_every_character_and_then_the_commonest_words():
    pieces = learn_pieces(count_words(zip(["ab"] * 5 + ["ba"] * 9 + ["abb", "abb", "c"], count())), size=8)
    assert pieces[:2] == [" ba", " ab"]
    assert {" a", " b", " c", "a", "b"} <= set(pieces)
    assert len(pieces) <= 8
    assert Tokenizer.from_config(Tokenizer(pieces).get_config()).size == len(pieces) + len(RESERVED)


@pytest.mark.parametrize(
    "given", [list, tf.constant, lambda texts: tf.data.Dataset.from_tensor_slices(texts).batch(2)]
)
def test_adapt_learns_from_texts_or_a_dataset(given):
    tokenizer = adapted(given(["rain today", "rain now", "snow"]), 100)
    assert tokenizer.pieces[0] == " rain"
    assert tokenizer(["Rain"]).numpy().tolist() == [[3]]
