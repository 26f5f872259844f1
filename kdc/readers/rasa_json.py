"""Rasa's NLU training data in JSON, whose texts have no markup."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from kdc.readers.rows import Row, note, numbered, reading

KEY = "rasa_nlu_data"


def is_data(document: Any) -> bool:
    return isinstance(document, Mapping) and KEY in document


def rows(path: Path, document: Any) -> Iterator[Row]:
    unlabelled = 0
    with reading(path, None, "Rasa's NLU data"):
        for place, example in numbered(document[KEY].get("common_examples") or ()):
            if example.get("intent") in (None, ""):  # It is there for its entities.
                unlabelled += 1
            else:
                yield place, {"text": example["text"], "label": example["intent"]}
    note(path, unlabelled, "examples without an intent, skipped")
