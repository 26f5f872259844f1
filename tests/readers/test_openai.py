import json

import pytest

from kdc.limits import MAX_TEXT
from kdc.readers import iter_messages, read_conversations
from kdc.records import Message
from kdc.trimming import with_only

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
    [([], [0, 8]), ([1], [0, 1, 7, 8]), ([3], [0, 1, 2, 3, 4, 7, 8]), ([6], [0, 1, 5, 6, 7, 8])],
)
def test_trimming_keeps_instructions_and_whole_tool_exchanges(keep, kept):
    [chat] = read_conversations([{"model": "m", "messages": MESSAGES}])
    assert with_only(chat, keep) == {"model": "m", "messages": [MESSAGES[i] for i in kept]}


def test_a_last_message_that_is_a_result_brings_its_call_and_task():
    assert with_only(read_conversations([MESSAGES[:5]])[0], []) == MESSAGES[:5]


@pytest.mark.parametrize("content", [MESSAGES, json.dumps(MESSAGES), "\n".join(map(json.dumps, MESSAGES))])
def test_a_bare_list_is_written_back_as_one(write, content):
    [chat] = read_conversations(write("a.json", content))
    assert with_only(chat, range(9)) == MESSAGES


def test_a_very_long_message_is_cut_for_the_model_only(caplog):
    source = [{"role": "user", "content": "a" * (MAX_TEXT + 1)}]
    [chat] = read_conversations(source)
    assert (len(chat.messages[0].text), with_only(chat, [])) == (MAX_TEXT, source)
    assert "read only to character 100,000: 1" in caplog.text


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
    source = [asking, {"role": "tool", "content": content}]
    [chat] = read_conversations(source)
    assert (chat.messages[1].text, chat.messages[1].parents) == (text, (0,))
    assert with_only(chat, []) == source


def part(role, content):
    return {"role": role, "content": [content]}


def test_trimming_takes_plain_extras_and_langchains_calls():
    source = [
        part("user", {"text": "rain?"}) | {"id": "m1", "metadata": {"page": 1}, "toolInvocations": []},
        {"role": "assistant", "content": "", "tool_calls": [{"name": "sky", "args": {"at": 1}, "id": "a"}]},
        {"role": "tool", "tool_call_id": "a", "content": {"type": "dry"}},
    ]
    [chat] = read_conversations([{"messages": source}])
    assert (chat.messages[1].text, with_only(chat, [])) == ('sky {"at":1}', {"messages": source})


def test_a_result_in_a_users_message_is_a_tools():
    call = part("assistant", {"type": "tool_use", "id": "t", "name": "sky", "input": {}})
    [chat] = read_conversations(
        [[call, part("user", {"type": "tool_result", "tool_use_id": "t", "content": "dry"})]]
    )
    assert chat.messages[1] == Message("dry", "tool", parents=(0,), role="tool")


def test_rows_with_replies_are_a_table_and_those_with_ids_alone_a_prompt():
    rows = [{"role": "user", "content": "a", "id": "1"}, {"role": "assistant", "content": "b", "id": "2"}]
    assert read_conversations(rows)[0].source == rows
    assert read_conversations([rows[0], rows[1] | {"reply_to": "1"}])[0].messages[1].parents == (0,)
