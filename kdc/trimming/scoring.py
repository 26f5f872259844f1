"""How much the current turn needs each earlier message. The weights are log odds, and are added up."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from kdc.limits import MAX_NAME, MAX_TEXT
from kdc.prompts import Entry, Prompt
from kdc.records import Message
from kdc.trimming.matching import match
from kdc.trimming.terms import Analyzer, words

_NAMED = 3.0  # For a speaker whom the task names.
_ASKS = -1.0  # A question holds less than an answer.
_OPENING = 7.0  # The first message sets the subject. This is divided by the root of the number of messages.
_REPLY = 3.0  # For the assistant's reply right before the task.
# Recency, which is divided by a message's distance. A follow-up is short, or has a pronoun.
_BREVITY, _PRONOUN, _LOOP = 16.0, 1.5, 6.0
_PRONOUNS = {"it", "its", "this", "that", "these", "those", "there", "one", "ones"}
_PRONOUNS |= {"he", "him", "his", "she", "her", "they", "them", "their"}
_LINK, _LINKED = 8.0, 256  # For a parent that a linker is sure of, and how many messages the linker reads.
_ENDS, _MINOR = 24, 0.4  # Words at each end of a task, where its request is, and the weight of all others.


def scores(prompt: Prompt, analyzer: Analyzer, linker: Any = None) -> np.ndarray:
    """A score for each entry: infinity for the task and the last one, and minus infinity for system ones."""
    found = np.full(len(prompt.entries), -np.inf)
    places = [index for index, entry in enumerate(prompt.entries) if entry.role != "system"]
    if not places:
        return found
    entries = [prompt.entries[index] for index in places]
    last = len(entries) - 1
    users = [index for index, entry in enumerate(entries) if entry.role == "user"] or [last]
    # What a user says beside a tool's results adds to the task, and does not replace it.
    task = next((index for index in reversed(users) if not entries[index].result_ids), users[-1])
    if last > 0:
        asked = [word for index in sorted({task, users[-1]}) for word in words(entries[index].text)]
        found[places[:-1]] = _by_content(entries, task, asked, analyzer) + _by_position(entries, task)
        if linker is not None:
            found[places] += _by_links(linker, [prompt.items[index] for index in places], entries, task)
    found[[places[task], places[last]]] = np.inf
    return found


def _by_content(entries: Sequence[Entry], task: int, asked: list[str], analyzer: Analyzer) -> np.ndarray:
    earlier = entries[:-1]
    # A tool's name is what its result is about, and a speaker's name says only who spoke.
    speakers = [entry.speaker if entry.role != "tool" else None for entry in earlier]
    spelled = {word.casefold() for word in asked}
    names = {speaker: spelled.intersection(words(speaker.casefold())) for speaker in set(speakers) if speaker}
    used = set().union(*names.values())
    asked = [word for word in asked if word.casefold() not in used]

    latest = [word for entry in _latest_step(entries, task) for word in words(_content(entry))]
    query = {term: _MINOR for word in {*latest, *asked} for term in analyzer.terms(word)}
    query |= {term: 1.0 for word in asked[:_ENDS] + asked[-_ENDS:] for term in analyzer.terms(word)}
    asks = np.array([entry.text[-8:].rstrip().endswith(("?", "？", "؟")) for entry in earlier])
    named = np.array([bool(speaker and names[speaker]) for speaker in speakers])
    is_new = np.array([entry.text != entries[task].text for entry in earlier])  # Unlike an earlier "go on".
    return is_new * match(list(map(_content, earlier)), asks, query, analyzer) + _NAMED * named + _ASKS * asks


def _content(entry: Entry) -> str:
    return f"{entry.aside} {entry.text}" if entry.aside else entry.text


def _latest_step(entries: Sequence[Entry], task: int) -> Sequence[Entry]:
    """In a tool loop, the latest results and the call before them."""
    start = len(entries) - 1
    while start > task and entries[start].role != "assistant":
        start -= 1
    return entries[start if start > task else task + 1 :]


def _by_position(entries: Sequence[Entry], task: int) -> np.ndarray:
    last, asked = len(entries) - 1, words(entries[task].text.casefold())
    recency = _BREVITY / (len(asked) + 1) + _PRONOUN * (not _PRONOUNS.isdisjoint(asked))
    found = np.concatenate([recency / np.arange(task, 0, -1), _LOOP / np.arange(last - task, 0, -1)])
    found[0] += _OPENING / last**0.5
    if task and entries[task - 1].role == "assistant":
        found[task - 1] += _REPLY
    return found


def _by_links(linker: Any, items: Sequence[Any], entries: Sequence[Entry], task: int) -> np.ndarray:
    """For the task's parent, that one's parent and so on, each by the chance that all the links hold."""
    start = max(task + 1 - _LINKED, 0)
    links = linker.link(list(map(_message, items[start : task + 1], entries[start : task + 1])))
    found, child, chance = np.zeros(len(entries)), task - start, 1.0
    while (link := links[child]).parent < child:
        child, chance = link.parent, chance * link.score
        found[start + child] = _LINK * chance
    return found


def _message(item: Any, entry: Entry) -> Message:
    if isinstance(item, Message):
        return item
    if isinstance(item, str):
        return Message(item[:MAX_TEXT])
    return Message(entry.text[:MAX_TEXT], (entry.speaker or entry.role)[:MAX_NAME], role=entry.role)
