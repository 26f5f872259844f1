"""A router from tools, with its default settings, on a tiny BERT."""

import copy
import json
import sys

import numpy as np
import pytest
import tiny_bert

import kdc
from kdc.cli import main

SERVERS = {
    "sky": [{"name": "weather", "description": "rain today"}, {"name": "play", "description": "rain"}],
    "town": [{"name": "cab", "description": "a cab now"}, {"name": "play", "description": "jazz"}],
    "manners": [{"name": "thanks", "description": "thank you so much"}],
}
TEXTS = ["drizzle today", "cab now", "jazz", "thanks", "good morning, cab"]


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    return tiny_bert.write(tmp_path_factory.mktemp("encoder"))


@pytest.fixture(scope="module")
def router(encoder):
    return kdc.DomainClassifier.from_tools(kdc.read_tools(SERVERS), pretrained=encoder)


def function(name, description):
    return {"type": "function", "function": {"name": name, "description": description}}


def ranked(model, text, **options):
    return [each.domain for each in model.route(text, top=9, **options).ranked]


def matches(model, texts=TEXTS):
    """Each domain's match with each text."""
    found = model.backbone(model.preprocessor(texts))["match"].numpy()
    return dict(zip(model.domains, found.T, strict=True))


def test_it_needs_no_training_and_rejects_only_what_suits_nothing(router):
    routes = router.route_all(map(kdc.Utterance, [*TEXTS, "sorry", "?"]))
    wanted = ["sky/weather", "town/cab", "town/play", "manners/thanks", "town/cab", None, None]
    assert [route.domain for route in routes] == wanted


def test_each_tool_that_a_request_needs_is_near_the_top(router):
    assert set(ranked(router, "jazz and cab")[:2]) == {"town/play", "town/cab"}


def test_a_follow_up_goes_by_the_earlier_turn_and_a_new_request_does_not(router):
    follow_up = router.route("ok", history=["play jazz now", "weather rain today"])
    assert (follow_up.domain, follow_up.history_turn) == ("sky/weather", 1)
    assert router.route("cab now", history=["weather rain today"]).domain == "town/cab"


def test_a_server_enables_its_tools_and_a_shared_name_enables_neither(router):
    assert sorted(ranked(router, "jazz", enabled=["sky", "cab"], only_enabled=True)) == [
        "sky/play",
        "sky/weather",
        "town/cab",
    ]
    route = router.route("jazz", ["play", "manners", "mcp__town__cab"], only_enabled=True)
    assert (route.unknown_enabled, list(route.attention)) == (("play",), ["mcp__town__cab"])
    assert {each.domain for each in route.ranked} == {"manners/thanks", "town/cab"}


def test_select_tools_returns_the_callers_own_objects_new_ones_among_them(router):
    tools = [function("town__cab", "a cab now"), function("hello", "good morning"), function("weather", "")]
    before = copy.deepcopy(tools)
    for text, place in (("cab", 0), ("good morning", 1), ("drizzle today", 2)):
        [chosen] = router.select_tools([{"role": "user", "content": text}], tools, top=1)
        assert chosen is tools[place]
    assert router.select_tools("jazz", tools, top=9) == tools == before


def test_a_changed_description_counts_at_once(router):
    tools = [function("cab", "sorry"), function("thanks", "thank you so much")]
    assert router.select_tools("sorry", tools[::-1], top=1) == tools[:1]
    assert router.select_tools("a cab now", [*tools, function("now", "now")], top=1) != tools[:1]


def test_pinned_demanded_and_called_tools_stay(router):
    tools = [function(name, name) for name in ("yes", "cab", "no", "please", "sorry", "bye")]
    call = {"role": "assistant", "tool_calls": [{"id": "1", "function": {"name": "bye", "arguments": "{}"}}]}
    result = {"role": "tool", "tool_call_id": "1", "content": "yes"}
    messages = [{"role": "user", "content": "hello"}, call, result, {"role": "user", "content": "cab now"}]
    assert router.select_tools(messages, tools, top=1) == [tools[1]]
    request = {
        "messages": [*messages, call, result],
        "tools": tools,
        "tool_choice": {"type": "function", "function": {"name": "no"}},
    }
    assert router.select_tools(request, top=1, pinned=["sorry", "gone"]) == [tools[n] for n in (1, 2, 4, 5)]


def test_a_call_stays_when_the_user_speaks_beside_its_result_and_a_server_pins_its_new_tools(router):
    call = {"type": "tool_use", "id": "1", "name": "bye", "input": {}}
    result = [{"type": "tool_result", "tool_use_id": "1", "content": "ok"}, {"type": "text", "text": "yes"}]
    turns = [("user", "hello"), ("assistant", [call]), ("user", result)]
    tools = [{"name": name} for name in ("bye", "mcp__sky__new", "skyline")]
    messages = [{"role": role, "content": content} for role, content in turns]
    assert router.select_tools(messages, tools, top=0, pinned="sky") == tools[:2]


def test_an_answer_to_the_assistants_question_goes_by_that_question(router):
    turns = [("user", "hello"), ("assistant", "a cab now?"), ("user", "yes")]
    tools = kdc.read_tools(SERVERS)
    [chosen] = router.select_tools([{"role": role, "content": text} for role, text in turns], tools, top=1)
    assert chosen.domain == "town/cab"


def test_an_edit_changes_no_other_tools_match(router):
    before = matches(router)
    edited = router.add([function("greet", "good morning"), kdc.Tool("cab", "bye", server="town")])
    edited = edited.remove("manners").add([kdc.Utterance("please", "weather")]).rename("sky/play", "drops")
    after = matches(edited)
    assert list(after) == ["sky/weather", "drops", "town/cab", "town/play", "greet"]
    assert np.allclose(after["drops"], before["sky/play"], atol=1e-5)
    assert np.allclose(after["town/play"], before["town/play"], atol=1e-5)
    assert (after["sky/weather"] >= before["sky/weather"] - 1e-5).all()
    found = matches(edited, ["good morning", "bye", "please"])
    assert [max(found, key=lambda name: found[name][n]) for n in range(3)] == [
        "greet",
        "town/cab",
        "sky/weather",
    ]
    assert router.domains == list(before)


def test_a_logged_name_is_the_servers_tool_and_the_same_examples_add_no_second_vector(router):
    rows, offered = [kdc.Utterance("please", "town__cab")], [function("town__cab", "a cab now")]
    twice = router.add(rows, tools=offered).add(rows, tools=offered)
    assert (twice.domains, twice.extra_vectors, twice.metadata["used"]) == (router.domains, 1, ["town/cab"])
    assert router.add([function("cab", "another server's")]).domains == [*router.domains, "cab"]


def test_a_merged_tool_matches_all_that_either_did(router):
    before, after = matches(router), matches(router.rename("cab", "sky/weather"))
    assert "town/cab" not in after
    assert (after["sky/weather"] >= np.maximum(before["sky/weather"], before["town/cab"]) - 1e-3).all()


def test_an_export_answers_alike_and_takes_in_new_tools(router, tmp_path):
    exported = kdc.load(kdc.export(router, tmp_path))
    rows = [kdc.Utterance(text, enabled=["sky"], history=["jazz"]) for text in TEXTS]
    assert list(exported.route_all(rows, only_enabled=True)) == list(
        router.route_all(rows, only_enabled=True)
    )
    tools = [function("cab", "a cab now"), function("hello", "good morning")]
    assert exported.select_tools("good morning", tools, top=1) == tools[1:]


def test_the_commands_learn_from_a_log_and_leave_an_unused_tool_as_it_was(encoder, tmp_path, monkeypatch):
    def run(words):
        monkeypatch.setattr(sys, "argv", ["kdc", *words.split(), "-o", "router.keras"])
        with pytest.raises(SystemExit) as stopped:
            main()
        assert not stopped.value.code
        return kdc.load("router.keras")

    monkeypatch.chdir(tmp_path)
    tools = [function("cab", "a cab now"), function("weather", "rain today"), function("music", "jazz")]
    calls = [{"id": name, "function": {"name": name, "arguments": "{}"}} for name in ("cab", "weather")]
    messages = [{"role": "user", "content": "goodbye"}, {"role": "assistant", "tool_calls": calls}]
    (tmp_path / "log.jsonl").write_text(f"{json.dumps({'messages': messages, 'tools': tools})}\n" * 100)
    (tmp_path / "tools.json").write_text(json.dumps(tools))
    (tmp_path / "more.csv").write_text("name,description\ngreet,hello\n")

    before = matches(run(f"train domains tools.json --pretrained {encoder}"), ["goodbye", "jazz"])
    after = matches(run(f"train domains log.jsonl --pretrained {encoder}"), ["goodbye", "jazz"])
    assert all(after[name][0] > before[name][0] + 1 for name in ("cab", "weather"))
    assert np.allclose(after["music"], before["music"], atol=1e-4)
    assert run("add router.keras more.csv").domains == ["cab", "weather", "music", "greet"]
    assert run("remove router.keras cab music").domains == ["weather", "greet"]
    assert run("rename router.keras greet weather").domains == ["weather"]


def test_mistakes_name_their_remedy(router):
    for mistake, message in [
        (lambda: router.remove("play"), "did you mean 'sky/play' or 'town/play'"),
        (lambda: router.remove("sky", "town", "manners"), "needs at least one"),
        (lambda: router.rename("cab", "OOS"), "cannot be named"),
        (lambda: router.add([{"name": "OutOfScope"}]), "cannot be named"),
        (lambda: router.add([]), "nothing to add"),
        (lambda: router.select_tools("hi"), "Give `tools`"),
        (lambda: router.select_tools([{"role": "system", "content": "hi"}], []), "no text from a user"),
        (lambda: kdc.DomainClassifier.from_tools([]), "no tools"),
        (lambda: kdc.DomainClassifier.from_tools(SERVERS, pretrained=None), "need a pretrained encoder"),
    ]:
        with pytest.raises(kdc.KdcError, match=message):
            mistake()
