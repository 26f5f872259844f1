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
