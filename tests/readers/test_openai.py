import json

import pytest

from kdc.errors import KdcError
from kdc.limits import MAX_TEXT
from kdc.readers import iter_messages, read_conversations
from kdc.readers.openai import trim
from kdc.records import Conversation, Message

CALLS = [{"id": key, "type": "function", "function": {"name": "sky", "arguments": key}} for key in "ab"]
MESSAGES = [
    {"role": "developer", "content": "Be brief."},
    {"role": "user", "name": "ann", "content": [{"type": "text", "text": "rain?"}, {"type": "image_url"}]},
    {"role": "assistant", "content": None, "tool_calls": CALLS},
    {"role": "tool", "tool_call_id": "a", "content": "dry"},
    {"role": "tool", "tool_call_id": "b", "content": "wet"},
    {"role": "assistant", "function_call": {"name": "cab", "arguments": "{}"}},
    {"role": "function", "name": "cab", "content": "booked"},
    {"role": "assistant"},
    {"role": "user", "content": "thanks"},
]
TEXTS = ["Be brief.", "rain?", "sky a sky b", "dry", "wet", "cab {}", "booked", "", "thanks"]


def test_content_may_be_null_absent_or_parts():
    [chat] = read_conversations([{"messages": MESSAGES}])
    assert [m.text for m in chat.messages] == [m.text for m in iter_messages(MESSAGES)] == TEXTS
    assert {i: m.parents for i, m in enumerate(chat.messages) if m.parents} == {3: (2,), 4: (2,), 6: (5,)}
    assert (chat.messages[1].speaker, chat.messages[1].role) == ("ann", "user")


@pytest.mark.parametrize(
    ("keep", "kept"),
    [([], [0, 8]), ([1], [0, 1, 8]), ([3], [0, 2, 3, 4, 8]), ([2], [0, 2, 3, 4, 8]), ([6], [0, 5, 6, 8])],
)
def test_trimming_keeps_instructions_and_whole_tool_exchanges(keep, kept):
    [chat] = read_conversations([{"model": "m", "messages": MESSAGES}])
    assert trim(chat, keep) == {"model": "m", "messages": [MESSAGES[i] for i in kept]}


def test_a_last_message_that_is_a_result_brings_its_call():
    assert trim(read_conversations([MESSAGES[:5]])[0], []) == [MESSAGES[0], *MESSAGES[2:5]]


@pytest.mark.parametrize("content", [MESSAGES, json.dumps(MESSAGES), "\n".join(map(json.dumps, MESSAGES))])
def test_a_bare_list_is_written_back_as_one(write, content):
    [chat] = read_conversations(write("a.json", content))
    assert trim(chat, range(9)) == MESSAGES


def test_a_very_long_message_is_cut_for_the_model_only(caplog):
    source = [{"role": "user", "content": "a" * (MAX_TEXT + 1)}]
    [chat] = read_conversations(source)
    assert (len(chat.messages[0].text), trim(chat, [])) == (MAX_TEXT, source)
    assert "read only to character 100,000: 1" in caplog.text


def test_other_conversations_cannot_be_written_back():
    with pytest.raises(KdcError, match="only OpenAI-style"):
        trim(Conversation([Message("a")]), [])


@pytest.mark.parametrize(
    ("content", "text"),
    [
        ([{"type": "text", "text": "dry"}], "dry"),
        ({"rain": False}, '{"rain":false}'),
        (0, "0"),
        ([1, 2], "1 2"),
    ],
)
def test_a_result_may_be_any_value_and_name_no_call(content, text):
    asking = {"role": "assistant", "content": None, "tool_calls": CALLS[:1], "annotations": [], "audio": None}
    source = [asking, {"role": "tool", "content": content}, {"role": "user", "content": "thanks"}]
    [chat] = read_conversations(source)
    assert (chat.messages[1].text, chat.messages[1].parents) == (text, (0,))
    assert trim(chat, [1]) == source


def part(role, content):
    return {"role": role, "content": [content]}


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        (part("assistant", {"type": "tool_use", "id": "t", "name": "f", "input": {}}), "'tool_use'"),
        (part("user", {"type": "tool_result", "tool_use_id": "t", "content": "1"}), "'tool_result'"),
        (part("user", {"toolResult": {"toolUseId": "t", "content": [{"text": "1"}]}}), "'toolResult'"),
        (part("assistant", {"type": "tool-call", "toolCallId": "t", "toolName": "f"}), "'tool-call'"),
        (part("model", {"functionCall": {"name": "f", "args": {}}}), "'functionCall'"),
        (part("user", "<tool_response>1</tool_response>"), "result in its text"),
        ({"role": "model", "content": "", "parts": [{"functionCall": {"name": "f"}}]}, "'parts'"),
        ({"role": "assistant", "content": "", "toolCalls": [{"id": "t"}]}, "'toolCalls'"),
        ({"role": "ai", "content": "", "additional_kwargs": {"tool_calls": CALLS}}, "'additional_kwargs'"),
        ({"role": "user", "content": "1", "call_id": "t"}, "'call_id'"),
        ({"role": "observation", "content": "1"}, "'observation'"),
        ({"role": "tool", "content": "1", "tool_call_id": "t"}, "no earlier call"),
        ({"role": "function", "content": "1", "name": "f"}, "no earlier call"),
    ],
)
def test_trimming_refuses_tool_calls_that_it_cannot_keep_whole(entry, cause):
    [chat] = read_conversations([{"messages": [MESSAGES[1], entry, MESSAGES[-1]]}])
    with pytest.raises(KdcError, match=f"cannot trim: message 1 has .*{cause}"):
        trim(chat, [1])


def test_trimming_takes_plain_extras_and_langchains_calls():
    source = [
        part("user", {"text": "rain?"}) | {"id": "m1", "metadata": {"page": 1}, "toolInvocations": []},
        {"role": "assistant", "content": "", "tool_calls": [{"name": "sky", "args": {"at": 1}, "id": "a"}]},
        {"role": "tool", "tool_call_id": "a", "content": {"type": "dry"}},
    ]
    [chat] = read_conversations([{"messages": source}])
    assert (chat.messages[1].text, trim(chat, [])) == ("sky {'at': 1}", {"messages": source[1:]})
