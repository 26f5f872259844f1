"""What kdc reads: utterances to route, and conversations."""

from dataclasses import dataclass
from datetime import datetime

OUT_OF_SCOPE = frozenset({"oos", "out_of_scope"})


@dataclass(frozen=True, slots=True)
class Utterance:
    """A request, the domain that it was meant for, and what was known about its user."""

    text: str
    label: str | None = None
    enabled: tuple[str, ...] = ()
    history: tuple[str, ...] = ()  # Earlier turns, oldest first.
    group: str | None = None  # A dialogue or user, which a split never divides.


@dataclass(frozen=True, slots=True)
class Message:
    """A turn of a conversation. No `parents` means unknown; its own index starts a thread."""

    text: str
    speaker: str | None = None
    time: datetime | None = None
    parents: tuple[int, ...] | None = None
    thread: str | None = None
    role: str | None = None


@dataclass(frozen=True, slots=True)
class Conversation:
    """Messages in the order in which they were sent."""

    messages: tuple[Message, ...]
    id: str | None = None


def one_line(text: str) -> str:
    """Turn each run of whitespace, line breaks included, into one space."""
    return " ".join(text.split())
