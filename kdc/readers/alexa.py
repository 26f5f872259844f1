"""Alexa interaction models. A model is one skill, and its invocation name is the label.

A folder may hold several. Built-in intents are skipped. A sample gives up to five utterances, as its slots go
through their types' values and synonyms. Built-in types list no values: numbers, dates, times, durations,
cities, countries and first names get a few English ones, and any other slot gets its own name.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from kdc.readers.rows import Row, note, reading

_FILLINGS = 5  # The most utterances made of one sample.
_SLOT = re.compile(r"\{([^{}]+)\}")
# A model does not list the values of built-in types. These stand in for the commonest, in English.
_CITIES, _NAMES = ["seattle", "london", "new york"], ["anna", "james", "maria"]
_BUILT_IN = {
    "AMAZON.NUMBER": ["two", "fifteen", "forty"],
    "AMAZON.FOUR_DIGIT_NUMBER": ["one two three four", "twenty twenty"],
    "AMAZON.Ordinal": ["first", "third"],
    "AMAZON.DATE": ["today", "tomorrow", "next friday"],
    "AMAZON.DayOfWeek": ["monday", "saturday"],
    "AMAZON.TIME": ["noon", "seven thirty", "six p.m."],
    "AMAZON.DURATION": ["ten minutes", "an hour", "two days"],
    "AMAZON.Country": ["france", "japan", "canada"],
    "AMAZON.City": _CITIES,
    "AMAZON.US_CITY": _CITIES,
    "AMAZON.FirstName": _NAMES,
    "AMAZON.US_FIRST_NAME": _NAMES,
}


def is_model(document: Any) -> bool:
    return isinstance(document, Mapping) and ("interactionModel" in document or "languageModel" in document)


def rows(path: Path, document: Any) -> Iterator[Row]:
    with reading(path, None, "an Alexa interaction model"):
        model = document.get("interactionModel", document)["languageModel"]
        label = model.get("invocationName") or path.stem
        values = _BUILT_IN | {kind["name"]: _values(kind) for kind in model.get("types") or ()}
        turns: Counter[str] = Counter()
        shared = unfilled = 0
        for intent in model["intents"]:
            samples = intent.get("samples") or []
            if not isinstance(samples, list):
                raise TypeError(f"the samples of {intent['name']} are not a list")
            if intent["name"].startswith("AMAZON."):  # Stop, help and the like belong to every skill.
                shared += len(samples)
                continue
            slots = {slot["name"]: values.get(slot.get("type"), []) for slot in intent.get("slots") or ()}
            for sample in samples:
                unfilled += any("|" not in name and not slots.get(name) for name in _SLOT.findall(sample))
                for text in _filled(sample, slots, turns):
                    yield f"intent {intent['name']!r}", {"text": text, "label": label}
    note(path, shared, "samples of built-in intents, skipped")
    note(path, unfilled, "samples with a slot whose type lists no values, filled with the slot's name")


def _values(kind: Any) -> list[str]:
    names = [value if isinstance(value, str) else value["name"] for value in kind.get("values") or ()]
    spoken = (
        [name] if isinstance(name, str) else [name["value"], *(name.get("synonyms") or ())] for name in names
    )
    return [words for ways in spoken for words in ways]


def _filled(sample: str, slots: dict[str, list[str]], turns: Counter[str]) -> list[str]:
    """Each slot goes through its values in turn, from one sample to the next, so that all come up."""

    def fill(slot: re.Match[str]) -> str:
        name = slot[1]
        if "|" in name:  # {Oslo|city}, from when samples carried their values.
            return name.partition("|")[0]
        choices = slots.get(name) or [re.sub(r"_|(?<=[a-z])(?=[A-Z])", " ", name).lower()]
        turns[name] += 1
        return choices[(turns[name] - 1) % len(choices)]

    most = max([1, *(len(slots.get(name, ())) for name in _SLOT.findall(sample))])
    return list(dict.fromkeys(_SLOT.sub(fill, sample) for _ in range(min(most, _FILLINGS))))
