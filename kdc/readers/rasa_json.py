"""Rasa's NLU training data in JSON, whose texts have no markup."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from kdc.readers.rows import Row, note, reading

KEY = "rasa_nlu_data"
_LISTS = ("common_examples", "intent_examples", "entity_examples")  # Early versions have all three.


def is_data(document: Any) -> bool:
    return isinstance(document, Mapping) and KEY in document


def rows(path: Path, document: Any) -> Iterator[Row]:
    unlabelled = 0
    with reading(path, None, "Rasa's NLU data"):
        examples = (example for key in _LISTS for example in document[KEY].get(key) or ())
        for number, example in enumerate(examples, 1):
            if example.get("intent") in (None, ""):  # It is there for its entities.
                unlabelled += 1
            else:
                yield f"example {number}", {"text": example["text"], "label": example["intent"]}
    note(path, unlabelled, "examples without an intent, skipped")
