"""Watson Assistant: a dialog skill or actions in JSON, and intents in CSV.

Counterexamples and the Fallback action's phrases are out of scope, and an action's label is its title.
`@size` in an example becomes the next of that entity's values.

The CSV file has `example,intent` lines without a header. It is refused if its first row could be a header, as
when only its intent has a single example. Then give `--column text=1 --column label=2`.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import cycle
from pathlib import Path
from typing import Any

from kdc.readers import intents
from kdc.readers.columns import is_heading
from kdc.readers.rows import Row, reading

HEADER = ("text", "label")  # Which its CSV files leave out.

_FEW = 10  # In more rows than this, some intent recurs.
_INTENT_NAME = re.compile(r"[\w.-]+")
_ENTITY = re.compile(r"(?<![A-Za-z0-9])@([\w-]+)(?::(?:\(([^()]*)\)|([\w-]+)))?")  # @size, or @size:small.


def is_skill(document: Any) -> bool:
    workspace = document.get("workspace", document) if isinstance(document, Mapping) else None
    listed = workspace.get("intents") if isinstance(workspace, Mapping) else None
    return isinstance(listed, list) and any(
        isinstance(intent, Mapping) and intent.keys() >= {"intent", "examples"} for intent in listed
    )


def rows(path: Path, document: Any) -> Iterator[Row]:
    with reading(path, None, "a Watson Assistant skill"):
        yield from intents.rows(path, _intents(document.get("workspace", document)))


def _intents(workspace: Any) -> Iterator[intents.Intent]:
    # An action's intent is named by numbers, as in action_21342_intent_26351.
    titles = {
        (action.get("condition") or {}).get("intent"): action.get("title")
        for action in workspace.get("actions") or ()
    } | {"fallback_connect_to_agent": "oos"}
    values = {entity["entity"]: cycle(_values(entity)) for entity in workspace.get("entities") or ()}

    def fill(entity: re.Match[str]) -> str:
        """An example that names an entity gets the next of its values."""
        return (entity[2] or entity[3] or next(values[entity[1]])) if entity[1] in values else entity[0]

    for intent in workspace["intents"]:
        name = intent["intent"]
        texts = [_ENTITY.sub(fill, example["text"]) for example in intent.get("examples") or ()]
        yield f"intent {name!r}", titles.get(name) or name, texts
    yield "counterexamples", "oos", [example["text"] for example in workspace.get("counterexamples") or ()]


def _values(entity: Any) -> list[str]:
    return [value["value"] for value in entity.get("values") or ()] or [entity["entity"]]


def is_table(head: Sequence[Sequence[str]]) -> bool:
    """Whether rows are each an example and an intent's name, and the first is no header of unusual names."""
    pairs = [(row[0], row[1].strip()) for row in head if len(row) > 1 and not any(row[2:])]
    counts = Counter(name for _, name in pairs if _INTENT_NAME.fullmatch(name))
    if counts.total() < 0.9 * len(head) or len(head[0]) < 2 or any(map(is_heading, head[0])):
        return False
    if len({text for text, _ in pairs}) < len(counts):  # The intent comes first.
        return False
    return counts[head[0][1].strip()] > 1 or len(counts) == len(head) <= _FEW
