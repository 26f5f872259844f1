import json

import pytest

from kdc.errors import KdcError
from kdc.readers import read_records, read_utterances
from kdc.records import Conversation, Utterance

TOOLS = [{"type": "function", "function": {"name": name}} for name in ("sky", "cab", "jazz")]
NAMES = ("sky", "cab", "jazz")


def said(role, text):
    return {"role": role, "content": text}


def chat_step(name):
    call = {"id": name, "type": "function", "function": {"name": name, "arguments": "{}"}}
    return [{"role": "assistant", "tool_calls": [call]}, said("tool", "ok") | {"tool_call_id": name}]


def anthropic_step(name):
    return [
        said("assistant", [{"type": "tool_use", "id": name, "name": name, "input": {}}]),
        said("user", [{"type": "tool_result", "tool_use_id": name, "content": "ok"}]),
    ]


def responses_step(name):
    call = {"type": "function_call", "call_id": name, "name": name, "arguments": "{}"}
    return [call, {"type": "function_call_output", "call_id": name, "output": "ok"}]


def langchain_step(name):
    call = {"type": "ai", "data": {"content": "", "tool_calls": [{"id": name, "name": name, "args": {}}]}}
    return [call, {"type": "tool", "data": {"content": "ok", "tool_call_id": name}}]


def log(step):
    first = [
        said("user", "rain, and a cab"),
        *step("sky"),
        *step("cab"),
        *step("sky"),
        said("assistant", "Done."),
    ]
    return [
        said("system", "Be brief."),
        *first,
        said("user", "thanks"),
        said("assistant", "Bye."),
        said("user", "oh"),
    ]


@pytest.mark.parametrize(
    ("key", "step"),
    [
        ("messages", chat_step),
        ("messages", anthropic_step),
        ("input", responses_step),
        ("messages", langchain_step),
    ],
)
def test_each_turn_is_labelled_with_the_tools_that_were_called(write, caplog, key, step):
    path = write("log.jsonl", json.dumps({"id": "a", key: log(step), "tools": TOOLS}))
    answered = [
        Utterance("rain, and a cab", None, NAMES, (), "a", ["sky", "cab"]),
        Utterance("thanks", None, NAMES, ["rain, and a cab"], "a", []),
    ]
    assert read_utterances(path) == [
        *answered,
        Utterance("oh", None, NAMES, ["rain, and a cab", "thanks"], "a"),
    ]
    assert read_utterances(path, labelled=True) == answered
    assert "without an answer, skipped: 1" in caplog.text
    assert [type(record) for record in read_records(path)] == [Conversation]


def test_conversations_without_ids_are_groups_and_may_be_bare_lists():
    talk = [said("user", "hello"), said("assistant", "Hi.")]
    rows = read_utterances([talk, log(chat_step)], labelled=True)
    assert [row.labels for row in rows] == [(), ("sky", "cab"), ()]
    assert rows[0].group != rows[1].group == rows[2].group
    assert [row.text for row in read_utterances(log(responses_step), labelled=True)] == [
        "rain, and a cab",
        "thanks",
    ]


def test_history_is_the_last_sixteen_turns():
    messages = [said(role, f"{number}") for number in range(20) for role in ("user", "assistant")]
    assert read_utterances({"messages": messages, "tools": TOOLS})[-1].history == tuple(
        map(str, range(3, 19))
    )


@pytest.mark.parametrize("messages", [[said("user", "a"), said("assistant", "b")], [{"text": "a"}]])
def test_conversations_without_tools_cannot_train_a_router(messages):
    with pytest.raises(KdcError, match="holds conversations, and a router reads utterances"):
        read_utterances([{"messages": messages}], labelled=True)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"tools": [{"description": "Rain"}]}, "has no name"),
        ({"messages": [said("user", "a"), said("observation", "b")]}, "message 1 has the role 'observation'"),
    ],
)
def test_a_fault_is_named_with_its_conversation(changes, cause):
    with pytest.raises(KdcError, match=f"conversation 1: .*{cause}"):
        read_utterances([{"messages": log(chat_step), "tools": TOOLS} | changes])
