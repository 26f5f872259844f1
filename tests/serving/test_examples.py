import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from kdc.ops.sequences import STRINGS
from kdc.serving.examples import MAX_EXAMPLE, MAX_FEATURES, example_of, read_examples

NAMES = ["text", "enabled"]
GOOD = example_of({"text": ["rain?"], "enabled": ["a", "b"]})
traced = tf.function(
    lambda examples: read_examples(examples, NAMES), input_signature=[STRINGS], autograph=False
)

items = st.lists(
    st.text("ab \n\0é", max_size=5) | st.sampled_from(["x" * 127, "x" * 128, "x" * 2**14]), max_size=4
)
features = st.dictionaries(st.sampled_from([*NAMES, "other", ""]), items)


def read(*examples):
    columns = traced(tf.constant(examples))
    return list(zip(*(columns[name].numpy().tolist() for name in NAMES), strict=True))


def numbers_under(name):
    example = tf.train.Example.FromString(GOOD)
    example.features.feature[name].int64_list.value.append(7)
    return example.SerializeToString()


@given(st.lists(st.lists(features, max_size=2), min_size=1, max_size=4))
def test_it_reads_what_protobuf_reads(rows):
    """A server joins a request's shared context and each example end to end."""
    examples = [b"".join(map(example_of, parts)) for parts in rows]
    expected = [
        tuple(
            b"\n".join(item.replace(b"\n", b" ") or b" " for item in parsed[name].bytes_list.value)
            for name in NAMES
        )
        for parsed in (tf.train.Example.FromString(example).features.feature for example in examples)
    ]
    assert read(*examples) == expected


@given(st.integers(0, len(GOOD)), st.integers(0, 3), st.binary(max_size=6))
def test_damage_to_one_example_reaches_no_other(at, lost, added):
    before, _, after = read(GOOD, GOOD[:at] + added + GOOD[at + lost :], GOOD)
    assert before == after == (b"rain?", b"a\nb")


@pytest.mark.parametrize(
    "example",
    [
        GOOD[:-1],
        GOOD + b"\x0a",
        GOOD + b"\x0a\xff\xff\xff\xff\x0f",
        numbers_under("text"),
        numbers_under("enabled"),
        example_of({"text": ["x" * MAX_EXAMPLE]}),
        example_of({"text": ["rain?"]} | {f"z{number}": [] for number in range(MAX_FEATURES)}),
    ],
    ids=["cut", "no length", "huge length", "numeric text", "numeric list", "large", "many features"],
)
def test_a_bad_example_is_an_empty_request(example):
    assert read(example) == [(b"", b"")]


def test_numbers_under_other_names_are_ignored():
    assert read(numbers_under("user")) == [(b"rain?", b"a\nb")]
