"""Reading texts without TensorFlow gives what the graph's ops give."""

import pytest
import tensorflow as tf
from hypothesis import example, given, settings
from hypothesis import strategies as st

from kdc.layers import Tokenizer
from kdc.routing.litert.text import TextReader
from kdc.routing.litert.tokenizer_file import to_tokenizers
from kdc.routing.preprocessor import RouterPreprocessor
from kdc.routing.settings import RECIPES

WORDS = ["rain", "today", "weather", "in", "and", "a"]
PIECES = [
    *(
        f" {word}"
        for word in (*WORDS, "ra", "s", "天", "天气", "ฝ", "!", "'", "#", "🍕", "σ", "द", "Ꭰ", "ᄀ")
    ),
    *("ing", "ss", "s", "xy", "x", "e", "気", "น", "\u0e48", "\u0301", "ि", "ι", "ᅡ", "1", ",", "#"),
]
TRICKY = [
    *(
        "Rain",
        "RAINING",
        "straße",
        "ΟΔΟΣ",
        "天气",
        "ฝน่",
        "दिन",
        "é",
        "e\u0323\u0301",
        "가",
        "ﬁ",
        "１",
        "ꭰ",
        "xyz",
    ),
    *(
        " ",
        " ",
        "\u3000",
        "\u200d",
        "\ufe0f",
        "’",
        "##s",
        "🍕",
        "👍🏽",
        "!",
        ". ",
        ", ",
        "。",
        "x" * 70,
        "\x02",
    ),
    *("todya", "weathertoday", " and ", "<@U1> ", "@wren ", "www.a.b ", ":tada: ", "rain in a today " * 5),
]
# Characters that are newer than Python's tables may have a case or a decomposition in the library's.
texts = st.lists(st.sampled_from(TRICKY) | st.characters(exclude_categories=["Cs", "Cn"]), max_size=12).map(
    "".join
)


@pytest.mark.parametrize("runs", [False, True])
def test_the_tokenizer_file_gives_the_graphs_ids_in_every_script(runs):
    tokenizer = Tokenizer(PIECES, runs=runs)
    converted, encode = to_tokenizers(tokenizer).compile(), tf.function(tokenizer, reduce_retracing=True)

    @settings(max_examples=150)
    @given(st.lists(texts, min_size=1, max_size=8))
    @example(["rain " * 200, *TRICKY])
    def check(batch):
        wanted = [[each for each in ids if each] for ids in encode(tf.constant(batch)).numpy().tolist()]
        assert [converted.encode(text).ids for text in batch] == wanted

    check()


def test_noise_typos_and_parts_come_out_alike(tmp_path):
    recipe, dictionary = RECIPES["best"].but(word_match=0.2), [f" {word}" for word in WORDS]
    preprocessor = RouterPreprocessor(PIECES, ["a"], ["text"], recipe, dictionary, "🍕y")
    to_tokenizers(preprocessor.tokenizer).save(str(tmp_path / "tokenizer.json"))
    reader = TextReader(tmp_path / "tokenizer.json", preprocessor.text_settings)
    preprocess = tf.function(preprocessor, input_signature=[tf.TensorSpec([None], tf.string)])

    @settings(max_examples=300)
    @given(texts.map(lambda text: " ".join(text.split())))
    @example("a'")
    @example("y")
    @example("rain " * 500 + "天")
    def check(text):
        found = {name: value.numpy() for name, value in preprocess([text]).items()}
        pieces, own = [tuple(ids[ids > 0]) for ids in found["token_ids"]], reader.filtered(text)
        assert tuple(reader.token_ids(own)) == pieces[found["text"][0]]
        parts = [tuple(reader.token_ids(part)) for part in reader.parts(own)]
        assert set(parts) == {pieces[number] for number in found["parts"][0]}

    check()
