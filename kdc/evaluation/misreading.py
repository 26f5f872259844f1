"""Signs that data is plainly misread, so that training on it would be a waste.

- Every text is empty, or there are 20 or more texts and each is a different number or id.
- Texts and labels are swapped. That is, there are five or more labels, and either there are twice as many
  labels as texts with nothing to tell the rows apart, or the texts are single words and most labels have four
  or more.
- There are over 200 labels, nearly one for each row, and they are numbers, ids or the texts themselves. One
  example for each named label is fine.
- Every training row is out of scope, or there are enabled names and none is a label.
- A dev or test set has in-scope labels, and none is in the training data.
- There are five or more conversations, and each has one message.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from statistics import median

from kdc.records import OUT_OF_SCOPE, Conversation, Utterance

_FEW = 5  # Fewer rows or labels than this show no pattern.
_MANY = 200  # Labels. Up to so many may be class numbers, with one example of each.
_ID = re.compile(r"[\d.,:/+ TZ-]+|[\da-fA-F-]{16,}")  # A number, a time, a hash or a UUID.
_COLUMNS = "Name the right columns, as in --column text=Question --column label=Intent."
_EMPTY = "Every text is empty. Name the right column, as in --column text=Question."


def utterance_errors(rows: Sequence[Utterance], trained: Collection[str | None] | None) -> Iterator[str]:
    """`trained` has the training set's labels, unless these rows are that set."""
    texts, named = {row.text for row in rows}, {row.label for row in rows if row.label}
    labels, enabled = named - OUT_OF_SCOPE, {name for row in rows for name in row.enabled}
    if texts == {""}:
        yield _EMPTY
    elif len(rows) >= 4 * _FEW and len(texts) == len(rows) and all(map(_ID.fullmatch, texts)):
        yield f"The texts are ids or numbers, such as {_example(texts)}. {_COLUMNS}"
    elif _swapped(rows, texts, labels):
        yield f"The texts and labels seem swapped: a label is {_example(labels)}. {_COLUMNS}"
    elif len(labels) > max(_MANY, 0.9 * len(rows)) and (labels <= texts or all(map(_ID.fullmatch, labels))):
        yield f"Nearly every row has a label of its own, such as {_example(labels)}. {_COLUMNS}"
    elif trained is None and named and not labels:
        yield "Every row is out of scope. Add requests under the names of their domains."
    elif labels and trained and any(trained) and labels.isdisjoint(trained):
        yield (
            f"No label is one of the training data's: it has {_example(trained)}, and this set has "
            f"{_example(labels)}. Spell them alike."
        )
    elif labels and enabled and enabled.isdisjoint([*labels, *(trained or ())]):
        yield (
            f"No enabled name is a label: one is {_example(enabled)}, and a label is {_example(labels)}. "
            "Spell them alike, part the names in a cell with |, or leave that column out."
        )


def conversation_errors(conversations: Sequence[Conversation]) -> Iterator[str]:
    if conversations and not any(message.text for each in conversations for message in each.messages):
        yield _EMPTY
    elif len(conversations) >= _FEW and all(len(each.messages) == 1 for each in conversations):
        yield (
            "Every conversation has one message, so there is no context to learn from. "
            "Name the column that the messages of one share, as in --column conversation=Ticket."
        )


def _swapped(rows: Sequence[Utterance], texts: Collection[str], labels: Collection[str]) -> bool:
    """Whether a few texts stand under many labels for no reason, or texts are names and labels sentences."""
    if len(labels) < _FEW:
        return False
    if len(labels) >= 2 * len(texts) and not any(row.history or row.label in row.enabled for row in rows):
        return True
    names = all(text.isascii() and " " not in text for text in texts)
    return names and median(len(label.split()) for label in labels) >= 4


def _example(names: Collection[str | None]) -> str:
    return repr(min(filter(None, names), default="")[:60])
