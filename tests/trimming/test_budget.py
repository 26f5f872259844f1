import copy
from itertools import pairwise

import pytest
from pydantic import BaseModel

import kdc
from kdc.prompts import read_prompt
from kdc.trimming import cache, estimate_tokens, with_only, writing

TOPICS = ["tea", "jazz", "golf", "opera", "chess", "poetry", "sailing", "pottery"]
LOG = "first line\n" + "x = 1\n" * 2_000 + "last line"


def words(text):
    return len(text.split())


@pytest.fixture
def talk(chat):
    """Eight exchanges of 20 tokens each by `words`, and a question of 16 about the third."""
    texts = [text for topic in TOPICS for text in (f"{topic} a b c d e", f"{topic} f g h i j")]
    return chat(*texts, "please tell me once more all we said on golf and why")


def test_the_needed_exchange_comes_before_the_latest_and_others(case):
    for row in case("needed.jsonl"):
        kept = kdc.trim(row, 1_000)["messages"]
        assert len(kept) < len(row["messages"])
        assert all(any(message is row["messages"][index] for message in kept) for index in row["needed"])


def test_the_budget_is_met_to_the_token(talk):
    assert kdc.trim(talk, 4 + 160 + 16, count_tokens=words) == talk
    assert len(kdc.trim(talk, 4 + 160 + 15, count_tokens=words)) == 15
    assert kdc.trim(talk, 20, count_tokens=words) == talk[-1:]
    with pytest.raises(kdc.KdcError, match="take 20 tokens, 16 of them for message 16, and the limit is 19"):
        kdc.trim(talk, 19, count_tokens=words)


def test_recent_and_pinned_exchanges_are_reserved(talk):
    assert kdc.trim(talk, 80, count_tokens=words, recent=2, pin=[9]) == talk[8:10] + talk[12:]
    assert kdc.trim(talk, 40, count_tokens=words, pin=[-4]) == talk[12:14] + talk[16:]
    with pytest.raises(kdc.KdcError, match="take 180 tokens"):
        kdc.trim(talk, 80, count_tokens=words, recent=100)


def test_the_latest_messages_get_a_share_of_the_room(chat):
    messages = chat(*["golf is fun"] * 40, *["tea is hot"] * 8, "please tell me all we said on golf and fun")
    assert kdc.trim(messages, 18 + 14 * 12, count_tokens=words)[-7:] == messages[-7:]


@pytest.mark.parametrize(
    ("extra", "part", "tokens"),
    [
        ({}, {"type": "text", "text": "a b c"}, 3),
        (
            {"system": "a b", "tools": [{"name": "f", "description": "a b c"}]},
            {"type": "text", "text": ""},
            5,
        ),
        ({}, {"type": "image_url", "image_url": {"url": "data:image/png;base64," + "A" * 99_999}}, 1_600),
        ({}, {"type": "input_file", "file_data": "A" * 159_990}, 10_000),
        ({}, {"type": "document", "source": {"type": "text", "data": "a b c d"}}, 4),
        ({}, {"type": "thinking", "thinking": "a b", "signature": "A" * 400}, 102),
    ],
)
def test_all_that_the_model_reads_is_counted(extra, part, tokens):
    with pytest.raises(kdc.KdcError, match=f"take {tokens + 8:,} tokens"):
        kdc.trim({"messages": [{"role": "user", "content": [part]}], **extra}, 1, count_tokens=words)


# The counts are those of GPT-2's tokenizer.
@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("The quick brown fox jumps over the lazy dog.", 10),
        ('{"id": 12345, "ok": true}', 12),
        ("9f3ab12c", 6),
    ],
)
def test_the_estimate_errs_high(text, tokens):
    assert tokens <= estimate_tokens(text) <= 2 * tokens


class Message(BaseModel):
    type: str
    content: str
    tool_calls: list = []
    tool_call_id: str | None = None


def results(text):
    call = {"id": "c", "name": "f", "args": {}}
    image = {"type": "image", "source": {"type": "base64", "data": "A" * 9_999}}
    blocks = [{"type": "tool_result", "tool_use_id": "c", "content": [{"type": "text", "text": text}, image]}]
    return {
        "chat": [
            {"role": "assistant", "tool_calls": [call]},
            {"role": "tool", "tool_call_id": "c", "content": text},
        ],
        "responses": [
            {"type": "function_call", "call_id": "c", "name": "f"},
            {"type": "function_call_output", "call_id": "c", "output": text},
        ],
        "anthropic": [
            {"role": "assistant", "content": [{"type": "tool_use", **call}]},
            {"role": "user", "content": [*blocks, {"type": "text", "text": "go on " * 50}]},
        ],
        "langchain": [
            Message(type="ai", content="", tool_calls=[call]),
            Message(type="tool", content=text, tool_call_id="c"),
        ],
        "serialised": [
            {"type": "ai", "data": {"content": "", "tool_calls": [call]}},
            {"type": "tool", "data": {"content": text, "tool_call_id": "c"}},
        ],
    }


@pytest.mark.parametrize("api", results(""))
def test_an_oversized_result_is_an_error_or_is_cut_where_allowed(api):
    messages = [{"role": "user", "content": "read the log " * 20}, *results(LOG)[api]]
    before = copy.deepcopy(messages)
    with pytest.raises(kdc.KdcError, match=r"for message 2, .* cut_results=True"):
        kdc.trim(messages, 500, image_tokens=50)
    trimmed = kdc.trim(messages, 500, image_tokens=50, cut_results=True)
    text = read_prompt(trimmed).entries[2]
    text = text.aside or text.text
    assert trimmed == [messages[0], *results(text)[api]]
    head, mark, tail = text.partition(next(line for line in text.splitlines() if "cut" in line))
    assert (head[:11], tail[-10:]) == ("first line\n", "\nlast line")
    assert mark == f"[... {len(LOG) - len(head) - len(tail) + 2:,} characters cut ...]"
    assert messages == before
    assert kdc.trim(trimmed, 500, image_tokens=50) == trimmed
    for budget, given in ((495, trimmed), (80, messages)):
        with pytest.raises(kdc.KdcError, match="must stay"):
            kdc.trim(given, budget, image_tokens=50, cut_results=given is messages)


def test_in_steps_a_request_mostly_extends_the_one_before(chat):
    messages = chat(*(f"{TOPICS[n * n % 7]} number {n} a b c" for n in range(121)))

    def changes(step):
        sent = [kdc.trim(messages[:end], 304, count_tokens=words, step=step) for end in range(41, 122, 2)]
        assert max(map(len, sent)) <= 30
        return sum(after[: len(before)] != before for before, after in pairwise(sent))

    assert changes(100) <= 8  # It grows by 800 tokens.
    assert changes(0) == 40


@pytest.mark.parametrize("name", ["anthropic.jsonl", "bedrock.jsonl", "vercel.jsonl", "bare_extra.json"])
def test_a_call_and_its_result_both_stay(case, name):
    [row] = case(name)
    assert with_only(row, [1]) == with_only(row, [2]) == row


def test_the_task_stays_and_roles_alternate(case):
    [loop], [talk] = case("tool_loop.jsonl"), case("turn_order.jsonl")
    assert with_only(loop, []) == {"messages": [loop["messages"][index] for index in (0, 1, 12, 13)]}
    for chosen in (1, 2):
        assert with_only(talk, [chosen]) == {"messages": [talk["messages"][index] for index in (0, 1, 2, 9)]}


def test_what_the_provider_holds_or_wrote_stays(chat):
    output = {"type": "function_call_output", "call_id": "c", "output": "1"}
    items = [output, {"type": "compaction", "encrypted_content": "AA"}, *chat("a", "b", "c")]
    assert with_only({"previous_response_id": "r", "input": items}, [])["input"] == items[:2] + items[4:]
    summary = chat("a", [{"type": "compaction", "content": "So far."}], "b", "c", "d")
    assert with_only(summary, []) == summary[:2] + summary[4:]
    assert kdc.trim({"input": "hi"}, 50) == {"input": "hi"}


def test_a_hosted_call_keeps_all_up_to_its_result(chat):
    def block(kind, key, value):
        return {"type": kind, key: value, "name": "f"}

    messages = chat(
        "add them up",
        [block("server_tool_use", "id", "s"), block("tool_use", "id", "a")],
        [block("tool_result", "tool_use_id", "a")],
        [block("tool_use", "id", "b")],
        [block("tool_result", "tool_use_id", "b")],
        [block("code_execution_tool_result", "tool_use_id", "s")],
        "thanks",
    )
    assert with_only(messages[:5], []) == messages[:5]
    assert with_only(messages, [0]) == messages


def test_moving_a_thinking_block_is_warned_of_once(chat, caplog):
    writing._warn_of_thinking.cache_clear()
    messages = chat("a", "b", "c", [{"type": "thinking", "thinking": "", "signature": "AA"}], "d")
    with_only(messages, [0, 2])
    with_only(
        {"messages": messages, "thinking": {"block_binding": {"prefix_mismatch_behavior": "drop_block"}}}, [2]
    )
    assert not caplog.text
    with_only(messages, [2]), with_only(messages, [2])
    assert caplog.text.count("drop_block") == 1


def part(role, content):
    return {"role": role, "content": [content]}


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        (part("model", {"functionCall": {"name": "f", "args": {}}}), "'functionCall'"),
        (part("user", "<tool_response>1</tool_response>"), "result in its text"),
        ({"role": "model", "content": "", "parts": [{"functionCall": {"name": "f"}}]}, "'parts'"),
        ({"role": "assistant", "content": "", "toolCalls": [{"id": "t"}]}, "'toolCalls'"),
        ({"role": "user", "content": "1", "call_id": "t"}, "'call_id'"),
        ({"role": "observation", "content": "1"}, "'observation'"),
        ({"type": "item_reference", "id": "fc"}, "'item_reference'"),
        ({"role": "tool", "content": "1", "tool_call_id": "t"}, "no earlier call"),
        ({"role": "function", "content": "1", "name": "f"}, "no earlier call"),
        (part("user", {"type": "tool_result", "tool_use_id": "t"}), "no earlier call"),
        (part("assistant", {"type": "tool_use", "id": "t", "name": "f"}), "without a result"),
    ],
)
def test_what_cannot_be_kept_valid_is_refused(chat, entry, cause):
    with pytest.raises(kdc.KdcError, match=f"cannot trim: message 1 has .*{cause}"):
        kdc.trim([*chat("a"), entry, *chat("b")], 1_000)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"max_tokens": "9"}, "`max_tokens` must be a whole number"),
        ({"step": 99}, "`step` must be less"),
        ({"pin": [1]}, "among the 1 messages"),
        ({"pin": 0}, "`pin` must be a list"),
        ({"count_tokens": str.split}, "`count_tokens` must return"),
        ({"messages": kdc.Conversation([kdc.Message("a")])}, "only OpenAI-style"),
    ],
)
def test_a_wrong_argument_is_named(options, cause):
    with pytest.raises(kdc.KdcError, match=cause):
        kdc.trim(**{"messages": ["a"], "max_tokens": 99} | options)


def test_the_cache_forgets_only_what_is_no_longer_asked_for(monkeypatch):
    monkeypatch.setattr(cache, "_CAPACITY", 0)
    seen, texts = [], cache.TextCache()

    def compute(text):
        seen.append(text)
        return text.upper()

    assert [texts.map(compute, each) for each in ("ab", "ab", "a", "a", "ab")][-1] == ["A", "B"]
    assert seen == ["a", "b", "b"]
