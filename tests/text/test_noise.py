import string

import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from kdc.text.noise import NoiseFilter, SpellingCorrector, meaningful_signs
from kdc.text.parts import find_parts, has_parts
from kdc.text.words import WordSplitter

WORDS = [" the", " next", " time", " timer", " track", " weather"]
CORRECTOR, SPLITTER = SpellingCorrector(WORDS), WordSplitter(True)


def filtered(text, signs=""):
    return " ".join(NoiseFilter(signs)(tf.constant([text]))[0].numpy().decode().split())


def corrected(*texts, vocabulary=(" item",)):
    words = SPLITTER(tf.constant(texts), 128)
    found = CORRECTOR(words, tf.reduce_any(words.values[:, None] == tf.constant(vocabulary), 1))
    return [b"".join(row).decode().strip() for row in found.padded().numpy()]


def parts(*texts):
    return [
        {part.decode() for part in row if part} for row in find_parts(tf.constant(texts)).padded().numpy()
    ]


@pytest.mark.parametrize(
    "text",
    [
        "<@U02AB3CD4EF> pay €5",
        "<!here> pay €5 <#C1|general>",
        "@help.desk pay €5",
        "pay €5 https://example.com/a?b=1",
        "pay <https://example.com|this page> €5",
        "WWW.example.com pay €5",
        "pay €5 👍🏽🙂",
        "pay €5 :slightly_smiling_face:",
    ],
)
def test_mentions_links_and_emoji_are_left_out(text):
    assert filtered(text) == "pay €5"


@pytest.mark.parametrize(
    "text", ["🍕", "https://example.com", "@bot", "mail ann@example.com at 10:30:15", "a < b > c", "ok", "好"]
)
def test_other_texts_and_those_with_nothing_else_stay(text):
    assert filtered(text) == text


def test_what_stands_beside_a_mention_or_link_is_read_as_it_is_alone():
    texts = ("<@U02AB3CD4EF> 👍", "<@U02AB3CD4EF> ?", "请看https://a.example/x然后取消")
    assert list(map(filtered, texts)) == ["👍", "", "请看 然后取消"]


def test_signs_stay_where_the_examples_use_them():
    signs = meaningful_signs(["I feel 😢", "🍕", "Y!", "??", "a cab"])
    assert signs == "?y😢"
    assert [filtered(text, signs) for text in ("so 😢 🍕", "y", "Y.", "?", "a", "!", " n. ")] == [
        "so 😢",
        "y",
        "Y.",
        "?",
        "",
        "",
        "",
    ]


def test_typos_and_joined_words_are_corrected_in_their_own_rows():
    assert corrected("the tiemr", "", "nexttrack wether", "item zebra tre") == [
        "the timer",
        "",
        "next track weather",
        "item zebra tre",
    ]


@given(st.integers(0, 5), st.sampled_from(string.ascii_lowercase))
def test_any_one_typo_is_corrected(at, letter):
    head, here, after, tail = "weather"[:at], "weather"[at], "weather"[at + 1], "weather"[at + 2 :]
    middles = (after, letter + after, letter + here + after, after + here)
    assert corrected(*(head + middle + tail for middle in middles)) == ["weather"] * 4


def test_parts_are_sentences_and_clauses():
    assert parts("Hi, it is 3.50 now. Pay it\nplease", "", "你好。今天下雨吗？") == [
        {"Hi, it is 3.50 now.", "Hi,", "it is 3.50 now.", "Pay it", "please"},
        set(),
        {"你好。", "今天下雨吗？"},
    ]


@given(st.integers(19, 200), st.data())
def test_any_seven_words_of_a_long_clause_stand_in_one_window(count, data):
    words, first = [f"wo{n}" for n in range(count)], data.draw(st.integers(0, count - 7))
    assert has_parts(" ".join(words))
    windows = [part.split() for part in parts(" ".join(words))[0]]
    assert any(len(window) <= 12 and set(words[first : first + 7]) <= set(window) for window in windows)


def test_a_long_text_without_spaces_has_windows():
    assert any(
        part.endswith("取消订单") and len(part) <= 48 for part in parts("天气很好" * 50 + "取消订单")[0]
    )


def test_one_short_sentence_has_no_parts():
    assert has_parts(tf.constant(["will it rain at 3.30 today?", "no. Stop"])).numpy().tolist() == [
        False,
        True,
    ]
