import math
from html.parser import HTMLParser
from types import SimpleNamespace

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from kdc.answers import Dependencies, Link, Route, Scored
from kdc.records import Conversation, Message, Utterance
from kdc.reports import dialogue, links, routing
from kdc.workflows.evaluate import DialogueScores

MARKUP = """</script><script>alert("x")</script><img src=x onerror='y'> $\\frac$ {{ 7 }} &lt; 天气 दिन"""


class Page(HTMLParser):
    """A page's elements, as (tag, attributes), and the text that it shows."""

    def __init__(self, html):
        super().__init__()
        self.elements, self.pieces = [], []
        self.feed(html)
        self.text = " ".join(" ".join(self.pieces).split())

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def handle_data(self, data):
        if not self.cdata_elem:
            self.pieces.append(data)

    def styles(self, kind):
        return [attributes["style"] for _, attributes in self.elements if attributes.get("class") == kind]


def route(domain, score=0.9, **fields):
    return Route(domain, score, score, (Scored(domain or "a", score),), fields.pop("attention", {}), **fields)


def chat(text="hello", length=3):
    return Conversation((Message(text, speaker=text),) * length, id=text)


def routing_page(text):
    row = Utterance(text, text, enabled=(text,), history=(text,))
    answer = route(text + "2", attention={text: 0.5}, history_turn=0)
    return routing.routing_page([row], [answer], [2], 0.5)


def dialogue_page(text):
    found = Dependencies(((), (0.25,), (0.7, 0.2)), (0, 1, 0))
    return dialogue.dialogue_page([chat(text)], [found], {"ppl": 12.345, "wer_last": 40})


def links_page(text):
    found = [Link(0, 0, 0, 1), Link(1, 1, 1, 1), Link(2, 0, 0, 0.5)]
    return links.links_page([chat(text)], [found], None)


@pytest.mark.parametrize("make", [routing_page, dialogue_page, links_page])
def test_markup_stays_text_and_the_page_needs_no_other_file(make):
    page = Page(make(MARKUP))
    assert MARKUP in page.text
    assert page.elements == Page(make("plain")).elements
    addresses = [
        value
        for _, attributes in page.elements
        for name, value in attributes.items()
        if name.endswith(("src", "href"))
    ]
    assert all(address.startswith("#") for address in addresses)


@settings(derandomize=True, deadline=None, max_examples=15)
@given(st.text("<>/&;'\"{}%!-ai ", min_size=1))
@example("<!--")
def test_no_text_changes_a_page_s_elements(text):
    assert Page(links_page(text)).elements == Page(links_page("plain")).elements


def test_the_router_page_breaks_the_figures_down():
    rows = [
        Utterance("fine", "a", ("a",)),
        Utterance("unsure", "a", ("a",)),
        Utterance("confused", "b", ("a",)),
        Utterance("nonsense", "oos"),
    ]
    routes = [route("a"), route(None, 0.1), route("a", attention={"a": 0.75}), route("b", 0.6)]
    text = Page(routing.routing_page(rows, routes, [1, 1, 2, 0], 0.5)).text
    assert "2 domains. Handled rightly 25.0% Top-1 66.7%" in text
    assert "Domain Precision Sent here Out of scope Recall Rows Top-1" in text
    assert "a 50.0 2 0 50.0 2 100.0 100.0 100.0 b 0.0 1 1 0.0 1 0.0 100.0 50.0" in text
    assert "Label enabled 2 100.0 100.0 100.0 Label not enabled 1 0.0 100.0 50.0" in text
    assert "Taken for Rows b a 1 3 mistakes" in text
    assert text.endswith(
        "confused b ranked 2, not enabled a 0.90 0.90 a 0.75 nonsense oos b 0.60 0.60 "
        "unsure a ranked 1 rejected 0.10 0.10"
    )


def test_the_router_page_has_no_empty_columns():
    answer = Route("sink", 0.9, 0.55, (Scored("sink", 0.9),), {})
    text = Page(routing.routing_page([Utterance("nonsense", "oos")], [answer], [0], 0.5)).text
    assert "Domain Precision Sent here Out of scope Rows sink 0.0 1 1 0" in text
    assert text.endswith("Request Label Sent to Score in_scope nonsense oos sink 0.90 0.55")


@pytest.mark.parametrize("labels", [[], ["oos"], ["a"]])
def test_a_router_page_without_mistakes_or_a_threshold(labels):
    rows = [Utterance("text", label) for label in labels]
    routes = [route(None if label == "oos" else label) for label in labels]
    page = routing.routing_page(rows, routes, [int(label == "a") for label in labels], -math.inf)
    assert "0 mistakes" in Page(page).text


def test_the_dialogue_page_draws_the_tree_and_the_weights():
    page = Page(dialogue_page("hello"))
    assert page.styles("arc") == ["grid-row: 1 / 3; --span: 2"]
    assert [attributes["title"] for _, attributes in page.elements if "title" in attributes] == [
        *["none: 1.00"],
        *["turn 0: 0.25", "none: 0.75"],
        *["turn 0: 0.70", "turn 1: 0.20", "none: 0.10"],
    ]
    assert "Perplexity 12.35 Word error rate, last turn 40.0%" in page.text


def test_a_thread_shares_a_colour_and_wrong_links_are_marked():
    conversation = Conversation(tuple(Message("text", parents=p) for p in [(0,), None, (1,), (3,)]))
    found = [Link(0, 0, 0, 1), Link(1, 1, 1, 1), Link(2, 0, 0, 1), Link(3, 1, 1, 1)]
    page = Page(links.links_page([conversation], [found], {"link_f1": 50}))
    colours = [style.split(";")[1] for style in page.styles("message")]
    assert colours[0] == colours[2] != colours[1] == colours[3]
    assert page.text.count("should") == 2
    assert "should reply to 1" in page.text and "should start a thread" in page.text


def test_each_page_states_what_it_left_out(monkeypatch):
    monkeypatch.setattr(routing, "MAX_MISTAKES", 1)
    rows = [Utterance("doubted", "a"), Utterance("surest", "a")]
    text = Page(routing.routing_page(rows, [route("b", 0.6), route("b", 0.9)], [2, 2], 0.5)).text
    assert "2 mistakes" in text and "holds the first 1." in text
    assert "surest" in text and "doubted" not in text

    found = Dependencies(tuple((0.0,) * turn for turn in range(31)), tuple(range(31)))
    monkeypatch.setattr(dialogue, "MAX_CONVERSATIONS", 2)
    page = Page(dialogue.dialogue_page([chat(length=31)] * 3, [found] * 3, {}))
    assert "3 conversations, of which the first 2 are drawn" in page.text
    assert "31 messages; the first 30 are drawn" in page.text
    assert len(page.styles("message")) == 60

    monkeypatch.setattr(links, "MAX_MESSAGES", 4)
    page = Page(links.links_page([chat()] * 3, [[Link(i, 0, 0, 1) for i in range(3)]] * 3, None))
    assert "9 messages in 3 conversations, of which the first 2 are drawn" in page.text
    assert len(page.styles("message")) == 4


def test_a_model_without_attention_gets_its_figure_and_its_count():
    scored = SimpleNamespace(text="abc", log_probability=-6 * math.log(2))
    model = SimpleNamespace(metadata={"window": 8}, runtime=(), rank=lambda *_: [scored])
    page = Page(DialogueScores(model, [Conversation([Message("abc")])] * 2).page())
    assert "2 conversations. This variant has no attention" in " ".join(page.text.split())
    assert "Bits per character 1.500" in page.text
