import pytest
from pydantic import BaseModel, ConfigDict

import kdc
from kdc.prompts import read_prompt


class Object(BaseModel):
    model_config = ConfigDict(extra="allow")


def as_objects(value):
    if isinstance(value, list):
        return list(map(as_objects, value))
    return (
        Object(**{key: as_objects(item) for key, item in value.items()}) if isinstance(value, dict) else value
    )


CITY = {"city": "Lima"}
CALL = {"id": "c", "type": "function", "function": {"name": "sky", "arguments": '{"city":"Lima"}'}}
PARSED = {"id": "c", "name": "sky", "args": CITY}
BLOCK = {"type": "tool_use", "id": "c", "name": "sky", "input": CITY}
STEPS = {
    "chat": [
        {"role": "assistant", "tool_calls": [CALL]},
        {"role": "tool", "tool_call_id": "c", "content": "dry"},
    ],
    "responses": [
        {"type": "function_call", "id": "fc", "call_id": "c", **CALL["function"]},
        {"type": "function_call_output", "id": "fco", "call_id": "c", "output": "dry"},
    ],
    "anthropic": [
        {"role": "assistant", "content": [{"type": "thinking", "thinking": "Hm."}, BLOCK]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c", "content": "dry"}]},
    ],
    "langchain": [
        {"type": "AIMessageChunk", "content": [BLOCK], "tool_calls": [PARSED]},
        {"type": "tool", "content": "dry", "tool_call_id": "c", "status": "success"},
    ],
    "langchain, serialised": [
        {"type": "ai", "data": {"content": "", "additional_kwargs": {"tool_calls": [CALL]}}},
        {"lc": 1, "type": "constructor", "kwargs": {"type": "tool", "content": "dry", "tool_call_id": "c"}},
    ],
    "bedrock": [
        {"role": "assistant", "content": [{"toolUse": {"toolUseId": "c", "name": "sky", "input": CITY}}]},
        {"role": "user", "content": [{"toolResult": {"toolUseId": "c", "content": [{"text": "dry"}]}}]},
    ],
    "vercel": [
        {
            "role": "assistant",
            "content": [{"type": "tool-call", "toolCallId": "c", "toolName": "sky", "input": CITY}],
        },
        {"role": "tool", "content": [{"type": "tool-result", "toolCallId": "c", "output": "dry"}]},
    ],
}


@pytest.mark.parametrize(
    "step", [*STEPS.values(), *(as_objects(STEPS[api]) for api in ("chat", "responses", "anthropic"))]
)
def test_a_call_and_its_result_read_alike_for_each_api(step):
    call, result = read_prompt(step).entries
    assert (call.role, call.text, call.calls, call.call_ids) == (
        "assistant",
        'sky {"city":"Lima"}',
        ("sky",),
        ("c",),
    )
    assert (result.role, result.text, result.result_ids) == ("tool", "dry", ("c",))
    assert (call.unknown, result.unknown) == (None, None)


@pytest.mark.parametrize(
    "source",
    [
        "hi",
        ["hi"],
        [("human", "hi")],
        [{"text": "hi", "speaker": "ann"}],
        kdc.Conversation([kdc.Message("hi")]),
        {"input": "hi"},
        {
            "Messages": [
                {"role": "user", "content": [{"type": "input_text", "text": "hi"}, {"type": "image"}]}
            ]
        },
    ],
)
def test_a_users_words_come_in_many_shapes(source):
    assert [(entry.role, entry.text) for entry in read_prompt(source).entries] == [("user", "hi")]


def test_a_users_words_stay_apart_from_the_results_beside_them():
    blocks = [
        {"type": "tool_result", "tool_use_id": "c", "content": "dry"},
        {"type": "text", "text": "go on"},
    ]
    [entry] = read_prompt([{"role": "user", "content": blocks}]).entries
    assert (entry.role, entry.text, entry.aside) == ("user", "go on", "dry")


def test_a_request_has_its_tools():
    assert read_prompt({"input": "hi", "tools": [CITY]}).tools == [CITY]
    assert read_prompt({"messages": [], "toolConfig": {"tools": [CITY]}}).tools == [CITY]
    assert read_prompt(["hi"]).tools == ()


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (None, "Give a list of messages"),
        ({"contents": []}, "under `messages` or `input`"),
        ([{"type": "function_call", "call_id": "c"}], "message 0 has a tool call without a `name`"),
        (["a", 7], "message 1 must be a dict"),
        ([{"content": "a"}], "message 0 has no `role`"),
        ([{"role": "assistant", "tool_calls": 7}], "message 0 is not laid out"),
        ([{"role": "tool", "content": "a", "tool_call_id": ["c"]}], "message 0 .* id"),
    ],
)
def test_a_mistake_is_named(source, cause):
    with pytest.raises(kdc.KdcError, match=cause):
        read_prompt(source)
