"""The conversations of the trimming benchmark, each with the messages that its last one needs."""

import csv
import gzip
import json
import random
from pathlib import Path
from typing import NamedTuple

from benchmarks.common import built

DEPTHS = (2, 8, 30, 100)  # Exchanges between a fact and the question.
FOLLOW_UPS = (
    "Make that shorter.",
    "Can you translate it into French?",
    "Why?",
    "Are you sure?",
    "Please rewrite this in a more formal tone.",
    "Give me an example of that.",
    "Go on.",
    "Explain the second point in more detail.",
    "Thanks, that is great! Can you make a list out of it?",
    "Sorry, I did not understand. Say it again in simple words.",
)


class Case(NamedTuple):
    messages: list
    needed: set
    held_out: bool  # From choosing the weights.


def rows(data, corpus):
    with gzip.open(built(data, corpus) / "dev.jsonl.gz") as lines:
        return list(map(json.loads, lines))


def locomo(data):
    """Each question is asked after the whole conversation. The last two conversations are held out."""
    return [
        Case([*chat["messages"], {"text": question["text"]}], set(question["needed"]), number >= 3)
        for number, chat in enumerate(rows(data, "locomo"))
        for question in chat["questions"]
    ]


def cast(data):
    """The questions that need an earlier one. Every second topic is held out."""
    topics, cases = {}, []
    for row in rows(data, "cast2020"):
        topic = topics.setdefault(row["messages"][0]["text"], len(topics))
        if row["needed"]:
            cases.append(Case(row["messages"], set(row["needed"]), topic % 2 == 1))
    return cases


def facts(data):
    """Each fact of trimming_facts.tsv at each depth, among other exchanges. Every second fact is held out."""
    with (Path(__file__).parent / "trimming_facts.tsv").open(encoding="utf-8") as lines:
        table = list(csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE))
    other, cases = Filler(data), []
    for number, row in enumerate(table):
        for depth in DEPTHS:
            before, (exchange, place) = other.exchanges(1 + depth // 2), _told(row, other)
            messages = [*before, *exchange, *other.exchanges(depth), said("user", row["question"])]
            cases.append(Case(messages, {len(before) + place}, number % 2 == 1))
    return cases


def follow_ups(data):
    """Each needs the last reply. Every second one is held out."""
    other = Filler(data)
    return [
        Case([*other.exchanges(depth), said("user", text)], {2 * depth - 1}, number % 2 == 1)
        for number, text in enumerate(FOLLOW_UPS)
        for depth in DEPTHS
    ]


def _told(row, other):
    """An exchange that holds the fact, and the fact's place in it."""
    if row["kind"] == "user":
        return [said("user", row["fact"]), said("assistant", "Noted.")], 0
    asking = said("user", "Look it up for me.")
    if row["kind"] == "long":
        return [asking, said("assistant", f"{other.words(300)} {row['fact']} {other.words(100)}")], 1
    call = {"id": "c1", "type": "function", "function": {"name": "lookup", "arguments": "{}"}}
    result = said("tool", row["fact"]) | {"tool_call_id": "c1"}
    return [asking, said("assistant", None) | {"tool_calls": [call]}, result, said("assistant", "Done.")], 2


def said(role, content):
    return {"role": role, "content": content}


class Filler:
    """Exchanges from sgd-chat, from a seeded place."""

    def __init__(self, data):
        self.texts = [message["text"] for chat in rows(data, "sgd-chat") for message in chat["messages"]]
        self.random = random.Random(0)

    def exchanges(self, count):
        start = 2 * self.random.randrange(len(self.texts) // 2 - count)
        return [said(("user", "assistant")[n % 2], self.texts[start + n]) for n in range(2 * count)]

    def words(self, count):
        start = self.random.randrange(len(self.texts) - count)
        return " ".join(" ".join(self.texts[start : start + count]).split()[:count])
