"""Generated conversations, written for each API, and that API's rules, which share no code with kdc."""

import copy
from itertools import count, pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel

import kdc
from kdc.trimming import with_only

texts = st.lists(st.sampled_from(["lima", "cab", "rain", "disk", "price " * 30]), min_size=1, max_size=3).map(
    " ".join
)
steps = st.fixed_dictionaries(
    {
        "thinks": st.booleans(),
        "says": st.none() | texts,
        "results": st.lists(texts, min_size=1, max_size=2),
        "adds": st.sampled_from([None, None, "and hurry"]),  # What the user says beside the results.
    }
)
turns = st.fixed_dictionaries(
    {
        "asks": texts,
        "notice": st.sampled_from([False, False, False, True]),  # A system message follows it.
        "steps": st.lists(steps, max_size=3),
        "thinks": st.booleans(),
        "answer": texts,
    }
)
conversations = st.fixed_dictionaries(
    {"greets": st.booleans(), "turns": st.lists(turns, min_size=1, max_size=5)}
)


class Api:
    """Writes a conversation, in which each call has an id of its own and the last turn has no answer yet."""

    key, opening = "messages", ({"role": "system", "content": "Be brief."},)

    def write(self, conversation):
        ids, messages = count(), copy.deepcopy(list(self.opening))
        messages += [self.say("assistant", "Hello!")] * conversation["greets"]
        for turn in conversation["turns"]:
            messages.append(task := self.say("user", turn["asks"]))
            messages += [self.say("system", "Use metres.")] * turn["notice"]
            for step in turn["steps"]:
                messages += self.step(step, {f"c{next(ids)}": result for result in step["results"]})
            if turn is not conversation["turns"][-1]:
                messages += self.answer(turn)
        return messages, task

    def say(self, role, text):
        return {"role": role, "content": text}

    def answer(self, turn):
        return [self.say("assistant", turn["answer"])]

    def role(self, message):
        return message.get("role")


class Chat(Api):
    def step(self, step, results):
        calls = [{"id": i, "type": "function", "function": {"name": "f", "arguments": "{}"}} for i in results]
        asking = {"role": "assistant", "content": step["says"], "tool_calls": calls}
        return [
            asking,
            *({"role": "tool", "tool_call_id": i, "content": text} for i, text in results.items()),
        ]

    def check(self, kept, _):
        """Each call's result follows it, with only other results between. Otherwise, roles alternate."""
        waiting, speaker = set(), "assistant"
        for message in kept:
            if message["role"] == "tool":
                waiting.remove(message["tool_call_id"])
                continue
            assert not waiting
            if message["role"] != "system":
                assert message["role"] != speaker
                waiting = {call["id"] for call in message.get("tool_calls", ())}
                speaker = "user" if waiting else message["role"]
        assert not waiting


class LangChainMessage(BaseModel):
    type: str
    content: str
    additional_kwargs: dict = {}
    tool_calls: list = []
    tool_call_id: str | None = None


ROLES = {"human": "user", "ai": "assistant", "system": "system", "tool": "tool"}


class LangChain(Chat):
    opening = (LangChainMessage(type="system", content="Be brief."),)

    def say(self, role, text):
        return LangChainMessage(type={theirs: own for own, theirs in ROLES.items()}[role], content=text)

    def step(self, step, results):
        calls = [{"id": i, "name": "f", "args": {}, "type": "tool_call"} for i in results]
        answers = [LangChainMessage(type="tool", content=text, tool_call_id=i) for i, text in results.items()]
        return [LangChainMessage(type="ai", content=step["says"] or "", tool_calls=calls), *answers]

    def role(self, message):
        return ROLES[message.type]

    def check(self, kept, given):
        super().check([{**message.model_dump(), "role": self.role(message)} for message in kept], given)


class Anthropic(Api):
    opening = ()

    def step(self, step, results):
        blocks = [{"type": "thinking", "thinking": "Hm.", "signature": "c2ln"}] * step["thinks"]
        blocks += [{"type": "text", "text": step["says"]}] * bool(step["says"])
        blocks += [{"type": "tool_use", "id": i, "name": "f", "input": {}} for i in results]
        answers = [{"type": "tool_result", "tool_use_id": i, "content": text} for i, text in results.items()]
        answers += [{"type": "text", "text": step["adds"]}] * bool(step["adds"])
        return [self.say("assistant", blocks), self.say("user", answers)]

    def ids(self, message, kind, key):
        blocks = message["content"] if isinstance(message["content"], list) else []
        return {block[key] for block in blocks if block["type"] == kind}

    def check(self, kept, _):
        """The next message has a message's results. A system message stands between a user's and a reply."""
        edge = {"role": "assistant", "content": ""}
        for before, after in pairwise([edge, *kept, edge]):
            assert self.ids(before, "tool_use", "id") == self.ids(after, "tool_result", "tool_use_id")
            assert (before["role"], after["role"]) in {
                ("assistant", "user"),
                ("user", "assistant"),
                ("user", "system"),
                ("system", "assistant"),
            }


class Responses(Api):
    key = "input"

    def step(self, step, results):
        items = [{"type": "reasoning", "id": "rs", "summary": []}] * step["thinks"]
        searching = [{"type": "tool_search_call", "id": "ts"}, {"type": "tool_search_output", "id": "tso"}]
        items += searching * bool(step["adds"])
        items += self.answer({"thinks": False, "answer": step["says"]}) * bool(step["says"])
        items += [{"type": "function_call", "call_id": i, "name": "f", "arguments": "{}"} for i in results]
        return items + [
            {"type": "function_call_output", "call_id": i, "output": r} for i, r in results.items()
        ]

    def answer(self, turn):
        searching = [
            {"type": "reasoning", "id": "rs", "summary": []},
            {"type": "web_search_call", "id": "ws"},
        ]
        content = [{"type": "output_text", "text": turn["answer"], "annotations": []}]
        return [*searching * turn["thinks"], {"type": "message", "role": "assistant", "content": content}]

    def check(self, kept, given):
        """Each call has its output, later. Reasoning is followed by all that its response went on with."""
        calls = [item["call_id"] for item in kept if item.get("type") == "function_call"]
        assert calls == [item["call_id"] for item in kept if item.get("type") == "function_call_output"]
        stays, follows_reasoning = set(map(id, kept)), False
        for before, item in pairwise(given):
            is_output = item.get("role") == "assistant" or item.get("type", "").endswith(
                ("_call", "search_output")
            )
            follows_reasoning = is_output and (follows_reasoning or before.get("type") == "reasoning")
            assert not follows_reasoning or (id(before) in stays) == (id(item) in stays)
        assert ("user", "user") not in pairwise(map(self.role, kept))


APIS = pytest.mark.parametrize(
    "api", [Chat(), Responses(), Anthropic(), LangChain()], ids=lambda a: type(a).__name__
)


def check(api, kept, given, task):
    places = {id(message): index for index, message in enumerate(given)}
    indices = [places[id(message)] for message in kept]
    assert indices == sorted(set(indices))
    assert {places[id(task)], len(given) - 1} <= set(indices)
    assert {index for index, message in enumerate(given) if api.role(message) == "system"} <= set(indices)
    assert next(role for role in map(api.role, kept) if role != "system") == "user"
    api.check(kept, given)


@APIS
@given(conversation=conversations, data=st.data())
def test_any_choice_of_messages_becomes_a_valid_request(api, conversation, data):
    messages, task = api.write(conversation)
    chosen = data.draw(st.sets(st.sampled_from(range(len(messages))), max_size=4))
    kept = with_only({api.key: messages}, chosen)[api.key]
    check(api, kept, messages, task)
    greeting = len(api.opening) if conversation["greets"] else None
    assert {id(messages[index]) for index in chosen - {greeting}} <= set(map(id, kept))


@APIS
@given(
    conversation=conversations,
    share=st.floats(0.1, 1),
    step=st.sampled_from([0, 0, 30]),
    recent=st.integers(0, 1),
)
def test_any_budget_gives_a_valid_request_that_fits_or_an_error(api, conversation, share, step, recent):
    messages, task = api.write(conversation)
    request = {"model": "m", api.key: messages}
    before, budget = copy.deepcopy(request), 40 + int(share * len(str(messages)) / 3)
    try:
        trimmed = kdc.trim(request, budget, step=step, recent=recent)
    except kdc.KdcError as error:
        assert "must stay take" in str(error)
        least = with_only(request, [])
        assert recent or not fits(least, budget)
        return
    assert request == before
    assert trimmed.keys() == request.keys()
    assert fits(trimmed, budget)
    if trimmed != request:
        check(api, trimmed[api.key], messages, task)


def fits(request, budget):
    """With all its messages pinned, a request comes back only if it fits."""
    try:
        return bool(kdc.trim(request, budget, pin=range(len(request.get("input") or request["messages"]))))
    except kdc.KdcError:
        return False


@APIS
def test_the_rules_refuse_a_result_without_its_call(api):
    step = {"thinks": True, "says": None, "results": ["dry"], "adds": None}
    messages, task = api.write(
        {"greets": False, "turns": [{"asks": "rain?", "notice": False, "steps": [step]}]}
    )
    check(api, messages, messages, task)
    with pytest.raises((AssertionError, KeyError)):
        check(api, [*messages[:-2], messages[-1]], messages, task)
