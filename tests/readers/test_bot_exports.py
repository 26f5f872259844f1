import json
import zipfile

import pytest

from kdc.errors import DataError
from kdc.readers import read_records, read_utterances


def pairs(source):
    return [(row.text, row.label) for row in read_utterances(source, labelled=True)]


def said(*parts, **rest):
    return {"data": [{"text": part} for part in parts], **rest}


AGENT = {
    "agent.json": {"description": "Cabs", "language": "en"},
    "entities/city_entries_en.json": [{"value": "Oslo"}],
    "intents/Other.json": {"name": "Other", "fallbackIntent": True},
    "intents/Other_usersays_en.json": [said("sing")],
    "intents/cab_book.json": {"name": "cab/book", "priority": 500000},
    "intents/cab_book_usersays_en.json": [
        said("to ", "Oslo"),
        said("@sys.geo-city:city, @car", isTemplate=True),
    ],
    "intents/cab_book_usersays_zh-cn.json": [said("去", "北京")],
    "intents/greet.json": {"name": "greet", "userSays": [said("hello @ann")]},
    "intents/retired.json": {"name": "retired", "priority": -1},
    "intents/retired_usersays_en.json": [said("fax it")],
    "intents/welcome.json": {"name": "welcome", "events": [{"name": "WELCOME"}]},
}
CABS = [("to Oslo", "cab/book"), ("city, car", "cab/book"), ("去北京", "cab/book")]


def test_a_dialogflow_agent_as_a_folder_or_a_zip(write, tmp_path, caplog):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        for name, content in AGENT.items():
            write(f"cabs/{name}", content)
            archive.writestr(f"cabs/{name}", json.dumps(content))
        archive.writestr("__MACOSX/._a_usersays_en.json", b"\0\5")
    for source in "a.zip", "cabs", "cabs/intents":
        caplog.clear()
        assert pairs(tmp_path / source) == [("sing", "oos"), *CABS, ("hello @ann", "greet")]
        assert [note.split(": ", 1)[1] for note in caplog.messages] == [
            "intents whose priority is Ignore, skipped: 1",
            "intents without examples, such as 'welcome', skipped: 1",
        ]
    assert pairs(tmp_path / "cabs/intents/cab_book_usersays_zh-cn.json") == CABS[2:]


def test_older_dialogflow_intents_without_their_agent(write, tmp_path):
    write("a.json", {"name": "greet", "userSays": [said("hello")]})
    write("b.json", {"name": "b", "events": [{}] * 60, "fallbackIntent": True, "userSays": [said("sing")]})
    assert pairs(tmp_path) == [("hello", "greet"), ("sing", "oos")]


UTTERANCES = [
    {"text": "hello", "intent": "greet", "entities": []},
    {"text": "sing", "intent": "None", "entities": []},
]
SKILL = {
    "intents": [{"intent": "greet", "examples": [{"text": "hello"}]}],
    "counterexamples": [{"text": "sing"}],
}
ACTIONS = {
    "actions": [
        {"title": "greet", "condition": {"intent": "action_1_intent_2"}},
        {"title": "Fallback", "condition": {"intent": "fallback_connect_to_agent"}},
        {"title": "No action matches", "condition": {"expression": "anything_else"}},
    ],
    "intents": [
        {"intent": "action_1_intent_2", "examples": [{"text": "hello"}]},
        {"intent": "fallback_connect_to_agent", "examples": [{"text": "sing"}]},
    ],
}


@pytest.mark.parametrize(
    "export",
    [
        {"luis_schema_version": "7.0.0", "intents": [{"name": "greet"}], "utterances": UTTERANCES},
        {
            "projectFileVersion": "2023-04-01",
            "assets": {"intents": [{"category": "a"}], "utterances": UTTERANCES},
        },
        UTTERANCES,
        SKILL,
        {"type": "dialog", "workspace": SKILL},
        {"type": "action", "workspace": ACTIONS},
        {"rasa_nlu_data": {"intent_examples": [UTTERANCES[0], {"text": "sing", "intent": "oos"}]}},
    ],
)
def test_each_platform_gives_the_same_rows(write, export):
    assert pairs(write("a.json", export)) == [("hello", "greet"), ("sing", "oos")]


def test_watson_entities_become_their_values_in_turn(write):
    texts = ["a @size tea", "@size, @size:(very small)", "mail bo@size.example or @ann"]
    skill = {
        "intents": [{"intent": "tea", "examples": [{"text": text} for text in texts]}],
        "entities": [{"entity": "size", "values": [{"value": "small"}, {"value": "large"}]}],
    }
    assert [text for text, _ in pairs(write("a.json", skill))] == [
        "a small tea",
        "large, very small",
        texts[2],
    ]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a_usersays_en.json", [{"text": "hi"}], "lacks 'data', which a Dialogflow intent has"),
        ("a.json", {"luis_schema_version": "7.0.0"}, "lacks 'utterances'"),
        ("a.json", {"intents": [{"intent": "a", "examples": ["hi"]}]}, "not laid out as a Watson"),
        ("a.json", {"name": "a", "userSays": [said(), said("x" * 100_001)]}, "intent 'a', example 2: `text`"),
        ("a.csv", "Question,Team\nhi,x", "line 1: has no text column.*--column text=1"),
        ("a.csv", "Frage,Ziel\nhi,x\nho,x", "line 1: has no text column"),
        ("a.csv", "greet,hi\ngreet,hello\nbye,later", "line 1: has no text column"),
        ("a.csv", "".join(f"问题{n},回答{n}\n" for n in range(11)), "line 1: has no text column"),
        ("a.csv", "Open today?,Until six\nClosed?,Not yet", "line 1: has no text column"),
        ("a.csv", "hi,x\nho,x\nwell, yes,x\n", "line 1: has no text column"),
        ("a.csv", "hi,x\n" * 10 + "well, yes,x\n", "line 11: has more cells than the first row's 2"),
    ],
    ids=range(11),
)
def test_a_doubtful_export_gets_its_cause(write, name, content, message):
    with pytest.raises(DataError, match=message):
        pairs(write(name, content))


@pytest.mark.parametrize(
    "content", ['\n"hi, you",greet\nwhat is it,query\n', "hi, you;greet\nwhat is it;query"]
)
def test_watsons_csv_has_no_header(write, content):
    path = write("a.csv", content)
    assert pairs(path) == [("hi, you", "greet"), ("what is it", "query")]
    assert read_records(path) == read_utterances(path)
