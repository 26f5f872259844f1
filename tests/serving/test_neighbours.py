"""A server puts several users' rows in one batch. Whatever one sends, the others get their answers.

`served` also checks the memory that each batch takes.
"""

import numpy as np
import pytest

from kdc.serving.examples import example_of
from kdc.serving.warm_up import read_warm_up

SIGNATURES = {
    "historian": ["serving_default", "only_enabled", "classify"],
    "transformer": ["serving_default", "only_enabled", "classify"],
    "speaker": ["serving_default", "reply", "generate", "rank", "attention"],
    "linker": ["serving_default", "link", "select"],
}
TEXTS = [
    b"",
    b"\n",
    b"\xff\xfe caf\xc3\n\x00\xed\xa0\x80 \xf4\x90\x80\x80",
    "\u0301\u0323\n\u200d\nnan\n1e999".encode(),  # Marks with no letter, and numbers that are no times.
    "é rain ".encode() * 400_000,
    b"sky_a\nwill it rain\n" * 150,
    b"\n" * 1_000_000,
]
GOOD = example_of({"text": ["will it rain"], "enabled": ["sky_a"]})
EXAMPLES = [
    *TEXTS,
    GOOD[:-1],
    GOOD.replace(b"\x0a\x0e\x0a\x0c", b"\x1a\x0e\x0a\x0c"),  # The text is marked as a list of integers.
    example_of({"text": ["rain"], "enabled": ["\n" * 400_000], "history": ["\n" * 400_000]}),
    example_of({"text": ["rain"], "enabled": [""] * 400_000}),
]
NUMBERS = {"int32": [-(2**31), -1, 0, 2**31 - 1], "float32": [np.nan, np.inf, -np.inf, 1e38, 1e-38]}


def odd_rows(usual):
    """The usual row with one input spoiled, and then with every text spoiled."""
    texts = [key for key, tensor in usual.items() if tensor.dtype == "string"]
    row = {key: tensor.numpy().tolist()[0] for key, tensor in usual.items()}
    for key, tensor in usual.items():
        values = EXAMPLES if key == "inputs" else NUMBERS.get(tensor.dtype.name, TEXTS)
        yield from (row | {key: value} for value in values)
    if len(texts) > 1:
        yield from (row | dict.fromkeys(texts, value) for value in TEXTS)


def assert_same(actual, expected):
    assert actual.shape == expected.shape
    if actual.dtype.kind == "f":
        np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-5, equal_nan=False)
    else:
        np.testing.assert_array_equal(actual, expected)


@pytest.mark.parametrize(("model", "name"), [(m, name) for m, names in SIGNATURES.items() for name in names])
def test_each_row_of_a_batch_gets_the_answer_that_it_gets_alone(served, exported, signatures, model, name):
    assert set(signatures(model)) == set(SIGNATURES[model])
    usual = read_warm_up(exported(model))[name]
    good = {key: tensor.numpy().tolist()[0] for key, tensor in usual.items()}
    is_alias = name == "serving_default" and model in ("speaker", "linker")
    odd = list(odd_rows(usual))[: 3 if is_alias else None]

    def send(rows):
        return served(model, name, **{key: [row[key] for row in rows] for key in usual})

    rows = [good, *odd, good]
    together = send(rows)
    for place, row in enumerate(rows):
        for key, alone in send([row]).items():
            assert_same(together[key][place : place + 1], alone)
            assert alone.dtype.kind != "f" or np.isfinite(alone).all()


@pytest.mark.parametrize(
    ("model", "name", "inputs"),
    [
        ("historian", "only_enabled", ["text", "enabled", "history"]),
        ("speaker", "attention", ["conversation"]),
        ("speaker", "rank", ["conversation", "candidates"]),
        ("linker", "link", ["text", "speaker", "time", "role"]),
    ],
)
def test_memory_does_not_follow_the_number_of_line_breaks(served, model, name, inputs):
    many = served(model, name, **dict.fromkeys(inputs, (b"\n" * 25_000_000,)))  # Over 1 GiB when split.
    for key, few in served(model, name, **dict.fromkeys(inputs, (b"\n" * 600,))).items():
        if key == "first":
            assert many[key] - few == 25_000_000 - 600
        elif few.dtype.kind != "i":
            assert_same(many[key], few)


def test_the_longest_candidates_are_ranked_in_bounded_memory_and_as_they_are_alone(served):
    longest = ["I am going to Lima . " * 30, "you go to Oslo ? " * 30]
    talk = ["\n".join(longest * 16)]
    scores = served("speaker", "rank", conversation=talk, candidates=["\n".join(longest * 200)])["scores"]
    alone = served("speaker", "rank", conversation=talk, candidates=["\n".join(longest)])["scores"]
    assert_same(scores[0], np.tile(alone[0, :2], 128))


def test_one_long_word_does_not_multiply_the_cost_of_many_short_ones(served):
    unknown = "\n".join(["`" * 2_000 + " " + "qz" * 20] * 256)
    scores = served("speaker", "rank", conversation=["hello"], candidates=["q" * 64 + unknown])["scores"]
    assert_same(scores[0, 2:], scores[0, 1:-1])
