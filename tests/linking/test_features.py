"""What the graph makes of a chat before any weight is used."""

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

from kdc import Message
from kdc.layers.tokenizer import Tokenizer
from kdc.linking.features.chat import Chat
from kdc.linking.features.mentions import find_mentions
from kdc.linking.features.overlap import shared_words
from kdc.linking.lookback import Lookback, key_of
from kdc.linking.predictor import features_of
from kdc.linking.preprocessor import LinkerPreprocessor
from kdc.linking.settings import LinkerSettings

WINDOW = 6


@pytest.fixture(scope="module")
def tokenizer():
    return Tokenizer([" the", " help", " disk", " will", *"abcdefghijklmnopqrstuvwxyz"])


def extract(chat, back, tokenizer):
    return LinkerPreprocessor(tokenizer.pieces, LinkerSettings()).extract(chat, back)


def chat_of(*lines):
    messages = [line if isinstance(line, Message) else Message(line[1], line[0]) for line in lines]
    chat = Chat.of(**{name: tf.constant([column]) for name, column in features_of(messages).items()})
    return chat, Lookback(chat.messages.places, WINDOW)


@pytest.mark.parametrize(
    ("name", "text", "named", "rest"),
    [
        ("ann", "ann: try it", True, "try it"),
        ("ann", "ANN,try it", True, "try it"),
        ("ann", "thanks Ann!", True, "thanks"),
        ("ann", "that is ann's disk", True, "that is disk"),
        ("[ann_]", "ann : try it", True, "try it"),
        ("Ann Lee", "@Ann try it", True, "try it"),
        ("heron42", "herron: try it", True, "try it"),
        ("Élodie", "merci élodie", True, "merci"),
        ("张三", "@张三 你好", True, "你好"),
        ("ann", "try it, annoying as it is", False, "try it, annoying as it is"),
        ("Will Smith", "it will work", False, "it will work"),
        ("Will", "Will it work? I will see", False, "Will it work? I will see"),
        ("Will", "will: try it", True, "try it"),
        ("Will", "Will, try it", True, "try it"),
        ("Will", "thanks Will", True, "thanks"),
        ("A", "A disk is a disk", False, "A disk is a disk"),
        ("helper", "help me", False, "help me"),
        ("bob", "bob is my own name", False, "bob is my own name"),
    ],
)
def test_a_name_is_found_as_people_type_it_and_taken_out_of_the_text(tokenizer, name, text, named, rest):
    people, texts = find_mentions(*chat_of((name, "hi"), ("cy", "hi"), ("bob", text)), tokenizer)
    assert people.addressee[2] == (key_of(tf.constant(name)) if named else 0)
    assert texts[2].numpy().decode().split() == rest.split()


@settings(max_examples=15)
@given(st.lists(st.lists(st.sampled_from(["xx", "yy", "zz", "ww"]), max_size=5), min_size=1, max_size=10))
def test_shared_words_are_those_that_comparing_every_pair_finds(tokenizer, texts):
    chat, back = chat_of(*(("ann", " ".join(words)) for words in texts))
    shared, total = shared_words(tokenizer.splitter(chat.messages.values, 48), back, tokenizer)
    wanted = [
        [len(set(own) & set(texts[i - d])) if d <= i else 0 for d in range(1, WINDOW + 1)]
        for i, own in enumerate(texts)
    ]
    np.testing.assert_allclose(shared[0], wanted, atol=1e-5)  # A word that is not in the vocabulary weighs 1.
    np.testing.assert_allclose(total, [len(set(words)) for words in texts], atol=1e-5)


@settings(max_examples=15)
@given(st.lists(st.integers(0, WINDOW), min_size=2, max_size=30), st.integers(1, 29))
def test_threads_reach_the_first_ancestor_wherever_the_chat_is_cut(steps, cut):
    steps, wanted, found, memory = (
        [min(step, i) for i, step in enumerate(steps)],
        [],
        [],
        tf.zeros([0], tf.int32),
    )
    for i, step in enumerate(steps):
        wanted.append(wanted[i - step] if step else i)
    for part in filter(None, (steps[:cut], steps[cut:])):
        back = Lookback(len(found) + tf.range(len(part)), WINDOW, memory)
        found += back.threads(tf.constant(part)).numpy().tolist()
        memory = back.memory
    assert found == wanted


def test_the_prior_follows_the_habits_of_chat(tokenizer):
    chat, back = chat_of(
        ("ann", "my laptop hangs"),
        ("bob", "any good editors?"),
        Message("cy has joined", role="system"),
        ("cy", "ann: since when?"),
        ("dee", "!editors"),
        ("robot", "Popular editors are listed online"),
        ("ann", "since today"),
    )
    assert extract(chat, back, tokenizer)["prior"].numpy().argmax(1).tolist()[2:] == [0, 3, 0, 1, 3]


def test_times_and_lists_that_make_no_sense_are_unknown():
    chat = Chat.of(
        *(tf.constant([each]) for each in ("a\nb\nc", "ann", "60\nnoon\n1e99\n5", "user\ndeveloper"))
    )
    assert chat.speaker.numpy().tolist() == [b"ann", b"", b""]
    np.testing.assert_equal(chat.minutes.numpy(), [1.0, np.nan, np.nan])
    assert chat.system.numpy().tolist() == [False, True, False]


def test_a_tool_is_no_third_party_and_a_role_is_no_name(tokenizer):
    roles = ("system", "user", "assistant", "tool", "assistant", "user")
    chat, back = chat_of(
        *(Message(f"the system and the user {n}", role, role=role) for n, role in enumerate(roles))
    )
    inputs = extract(chat, back, tokenizer)
    assert inputs["alone"].numpy().all() and not inputs["named"].numpy().any()
    assert inputs["prior"][-1].numpy().argmax() == 1
