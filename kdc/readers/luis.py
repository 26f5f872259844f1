"""LUIS apps, and projects of its successor, Azure's conversational language understanding (CLU).

Give the app's or the project's JSON, a LUIS batch test file, or a CLU utterance file. The intent `None` is
out of scope, and patterns are skipped. CLU's training set and test set are both read.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from kdc.readers import intents
from kdc.readers.rows import Row, note, reading

_UTTERANCE_KEYS = {"text", "intent", "entities", "language", "dataset"}


def is_project(document: Any) -> bool:
    return isinstance(document, Mapping) and (
        "luis_schema_version" in document or "projectFileVersion" in document
    )


def rows(path: Path, document: Any) -> Iterator[Row]:
    with reading(path, None, "a LUIS app or CLU project"):
        assets = document.get("assets") or document
        names = (intent.get("name") or intent["category"] for intent in assets.get("intents") or ())
        examples = defaultdict(list, {name: [] for name in names})
        for utterance in assets["utterances"]:
            examples[utterance["intent"]].append(utterance["text"])
        found = ((f"intent {name!r}", _label(name), texts) for name, texts in examples.items())
        yield from intents.rows(path, found)
        note(path, len(assets.get("patterns") or ()), "patterns, skipped")


def is_utterance(row: Any) -> bool:
    """Whether a row is one of CLU's utterance file, or of LUIS's batch test file."""
    keys = row.keys() if isinstance(row, Mapping) else set()
    return {"text", "intent"} < keys <= _UTTERANCE_KEYS and ("entities" in keys or "dataset" in keys)


def utterance(row: Any) -> Any:
    return {**row, "intent": _label(row["intent"])} if is_utterance(row) else row


def _label(intent: Any) -> Any:
    return "oos" if intent == "None" else intent
