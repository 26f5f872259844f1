import json

import pytest
from bag_router import BagRouter
from pytest import approx

import kdc
from kdc import Utterance
from kdc.inspection.explaining import MAX_SPANS

ROUTER = BagRouter("rain", "taxi")
EXAMPLES = [Utterance("rain today", "rain"), Utterance("a taxi", "taxi"), Utterance("sing a song", "oos")]


def explain(text, *context, examples=EXAMPLES):
    return kdc.Explainer(ROUTER, examples).explain(text, *context)


def test_the_nearest_examples_come_once_with_their_files_and_lines(tmp_path):
    (tmp_path / "train-00.csv").write_text("text,label\na taxi,taxi\n\nrain today,rain\n")
    (tmp_path / "train-01.csv").write_text("text,label\nrain today,rain\nrain in the hills,rain\n")
    found = explain("rain today", examples=tmp_path).examples
    assert [(each.text, each.labels, each.file, each.place) for each in found] == [
        ("rain today", ("rain",), str(tmp_path / "train-00.csv"), 4),
        ("rain in the hills", ("rain",), str(tmp_path / "train-01.csv"), 3),
        ("a taxi", ("taxi",), str(tmp_path / "train-00.csv"), 2),
    ]
    assert [each.similarity for each in found] == approx([1, 8**-0.5, 0])


def test_an_example_of_the_best_domain_is_shown_however_far_it_is():
    near = [Utterance(f"please do call {number}", "rain") for number in range(9)]
    found = explain("please do call taxi", examples=[*near, Utterance("a cab", "taxi")]).examples
    assert [each.labels for each in found] == [("rain",)] * 5 + [("taxi",)]


def test_tools_are_their_own_examples(tmp_path):
    path = tmp_path / "tools.json"
    path.write_text(json.dumps({"tools": [{"name": "taxi", "description": "book taxi", "inputSchema": {}}]}))
    [found] = explain("taxi", examples=path).examples
    assert (found.text, found.labels, found.place) == ("book taxi", ("taxi",), "tool 'taxi'")


def test_each_word_weighs_what_it_adds():
    found = explain("my taxi now")
    assert (found.route.domain, found.shortfall, found.enabled, found.history) == ("taxi", None, None, None)
    assert [(word.part, word.without) for word in found.words] == [
        ("taxi", None),
        ("my", "taxi"),
        ("now", "taxi"),
    ]
    assert [word.weight for word in found.words] == approx([2, 0, 0])
    assert [word.in_scope for word in found.words] == approx([1 / 3, -1 / 6, -1 / 6])


@pytest.mark.parametrize(("part", "context"), [("enabled", [["taxi"]]), ("history", [[], ["my taxi"]])])
def test_what_settled_a_tie(part, context):
    found = explain("rain taxi", *context)
    effect = getattr(found, part)
    assert (found.route.domain, effect.without, effect.weight) == ("taxi", "rain", approx(1))


@pytest.mark.parametrize(("text", "shortfall"), [("what is this taxi", 0.05), ("", 0.3)])
def test_a_rejection_says_how_far_it_fell_short(text, shortfall):
    assert explain(text).shortfall == approx(shortfall)


def test_a_long_text_is_left_out_in_a_few_runs_of_words():
    words = explain("so " * 3199 + "taxi").words
    assert len(words) == MAX_SPANS
    assert words[0].part == "so " * 99 + "taxi"


def test_a_script_without_spaces_goes_by_character():
    assert {word.part for word in explain("天气ok").words} == {"天", "气", "ok"}


def test_examples_are_needed():
    with pytest.raises(kdc.KdcError, match="no examples"):
        explain("taxi", examples=[])
    with pytest.raises(kdc.KdcError, match="has no label"):
        explain("taxi", examples=[Utterance("a taxi")])
