import pytest

from kdc.errors import DataError
from kdc.readers import read_utterances


def pairs(source):
    return [(row.text, row.label) for row in read_utterances(source, labelled=True)]


NLU = """\
version: "3.1"
nlu:
- intent: no
  examples: |
    - cab to [Oslo](city)
    - cab to [Oslo]{"entity": "city"}
    - [Oslo](city:oslo) to [Rome][{"entity": "a"}, {"entity": "b"}]

    - keep [this] (too): #1
- synonym: oslo
  examples: |
    - christiania
- intent: 007
  examples:
  - text: |
      bond
    metadata: {mood: calm}
"""


def test_rasa_entities_are_unwrapped_and_intents_stay_text(write):
    texts = ["cab to Oslo", "cab to Oslo", "Oslo to Rome", "keep [this] (too): #1"]
    assert pairs(write("nlu.yml", NLU)) == [*((text, "no") for text in texts), ("bond", "007")]


def test_a_rasa_project_gives_only_its_training_examples(write, tmp_path):
    write("config.yml", "language: en")
    write("data/stories.yml", "stories:\n- story: a\n  steps:\n  - intent: no")
    for index, label in enumerate(["NA", "card payment?", "faq/hours"]):
        write(f"data/nlu/{index}.yaml", f"nlu:\n- intent: {label}\n  examples: |\n    - hi")
    write("train_test_split/test_data.yml", NLU)
    assert pairs(tmp_path) == [("hi", "NA"), ("hi", "card payment?"), ("hi", "faq/hours")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("nlu:\n- intent: a\n  examples: |\n    - x\n    y", "line 5: the example 'y' must start"),
        ("nlu:\n- intent: a\n  examples: >\n    - x\n    - y", "line 3: `>` joins"),
        ("nlu:\n- intent: a\n  examples: [x]\n  intent: b", "line 4: repeats `intent:`"),
        ("nlu:\n- intent: a\n  example: [x]", "line 2: needs both"),
        ("nlu:\n\t- intent: a", "line 2: is not valid YAML"),
        ("nlu:\n  intent: a", "line 2: is not laid out"),
        pytest.param("[" * 101 + "]" * 101, "nested past the limit", id="deep"),
    ],
)
def test_a_fault_in_rasa_data_is_placed(write, content, message):
    with pytest.raises(DataError, match=message):
        pairs(write("nlu.yml", content))


@pytest.mark.parametrize(
    ("example", "text"),
    [
        ("fly to [NYC](city:New York (US))", "fly to NYC"),
        ('fly to [NYC]{"entity": "city", "value": "a } \\" b"} (soon)', "fly to NYC (soon)"),
        ("fly to [big [apple]](city)", "fly to big [apple]"),
    ],
)
def test_rasa_markup_may_hold_brackets(write, example, text):
    content = f"nlu:\n- intent: out_of_scope/other\n  examples: |\n    - {example}"
    assert pairs(write("nlu.yml", content)) == [(text, "out_of_scope")]


def test_a_rasa_project_with_json_and_intents_without_examples(write, tmp_path, caplog):
    write("config.yml", "language: en")
    examples = [{"text": "[a](b)", "intent": "x", "entities": []}, {"text": "Oslo"}]
    alone = write("data/a.json", {"rasa_nlu_data": {"common_examples": examples}})
    write("data/b.yml", "nlu:\n- intent: todo\n- intent: later\n  examples: |\n- intent: y\n  examples: [hi]")
    write("data/old.md", "## intent:z\n- ho")
    assert pairs(tmp_path) == [("[a](b)", "x"), ("hi", "y")]
    assert [message.split(": ", 1)[1] for message in caplog.messages] == [
        "other .json and .md files, not read: 1",
        "examples without an intent, skipped: 1",
        "intents without examples, such as 'todo', skipped: 2",
    ]
    assert pairs(alone) == [("[a](b)", "x")]


def test_yaml_aliases_are_followed(write):
    content = "nlu:\n- intent: a\n  examples: &both [x, y]\n- intent: b\n  examples: *both"
    assert pairs(write("nlu.yml", content)) == [("x", "a"), ("y", "a"), ("x", "b"), ("y", "b")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("nlu:\n- &a\n  intent: a\n  examples: |\n" + "    - x\n" * 1000 + "- *a\n" * 1000, "aliases"),
        ("a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60)), "aliases"),
        ("nlu: &a [*a]", "aliases"),
        (f"a: &a {'[' * 60}{']' * 60}\nb: {'[' * 60}*a{']' * 60}", "nested past"),
    ],
    ids=["wide", "doubling", "endless", "deep"],
)
def test_yaml_aliases_have_limits(write, content, message):
    with pytest.raises(DataError, match=message):
        pairs(write("nlu.yml", content))


def skill(name, samples, slots=(), types=()):
    intents = [
        {"name": "AMAZON.StopIntent", "samples": ["enough"]},
        {"name": "Ask", "samples": samples, "slots": [{"name": n, "type": t} for n, t in slots]},
    ]
    return {
        "interactionModel": {"languageModel": {"invocationName": name, "intents": intents, "types": types}}
    }


def test_alexa_slots_are_filled_from_their_types(write, caplog):
    city = {"name": "City", "values": [{"name": {"value": "Oslo", "synonyms": ["the capital"]}}]}
    slots = [("to", "City"), ("day", "AMAZON.DayOfWeek"), ("driverName", "AMAZON.Person")]
    model = skill("city cabs", ["to {to}", "on {day}", "with {driverName}", "via {Rome|to}"], slots, [city])
    texts = ["to Oslo", "to the capital", "on monday", "on saturday", "with driver name", "via Rome"]
    assert pairs(write("en-US.json", model)) == [(text, "city cabs") for text in texts]
    assert "built-in intents, skipped: 1" in caplog.text
    assert "filled with the slot's name: 1" in caplog.text


def test_a_long_list_of_slot_values_is_spread_over_the_samples(write):
    model = skill("n", ["a {x}", "b {x}"], [("x", "X")], [{"name": "X", "values": list("0123456789XYZ")}])
    assert [text[-1] for text, _ in pairs(write("a.json", model))] == list("0123456789")


def test_a_folder_of_alexa_skills(write, tmp_path):
    write("cabs/models/en-US.json", skill("cabs", ["a cab"]))
    write("cabs/package.json", {"name": "cabs"})
    write("sky.json", skill("sky", ["rain"]))
    assert pairs(tmp_path) == [("a cab", "cabs"), ("rain", "sky")]


def test_fasttext_labels_may_stand_anywhere(write):
    path = write("a.train", "__label__007 bond, james\n\nrain __label__a __label__b\n")
    assert pairs(path) == [("bond, james", "007"), ("rain", "a"), ("rain", "b")]
    with pytest.raises(DataError, match="line 2: has no label"):
        pairs(write("a.txt", "__label__a x\ny"))


@pytest.mark.parametrize("text", ["{name} wants a refund", "[[link]] is dead", '{"a"} is odd', "[] to do"])
def test_a_text_that_starts_with_a_bracket_is_not_json(write, text):
    assert pairs(write("a.txt", f"{text} __label__a\n")) == [(text, "a")]


def test_json_that_speaks_of_fasttext_is_json(write):
    assert pairs(write("a.txt", '{"text": "is __label__a it", "label": "b"}')) == [("is __label__a it", "b")]
