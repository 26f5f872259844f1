"""What kdc reads: utterances to route, tools to route them to, and conversations.

A record tidies and checks its fields as it is built, so one made in Python equals one read from a file.

Each run of whitespace in a text or name, line breaks included, becomes one space. Labels are always text, so
`no`, `007` and `NA` stay as written.
"""

import re
import reprlib
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import lru_cache, partial
from numbers import Integral
from typing import Any, cast

from kdc.errors import KdcError
from kdc.limits import MAX_ENABLED, MAX_HISTORY, MAX_NAME, MAX_TEXT, too_large

OUT_OF_SCOPE = frozenset({"oos", "out_of_scope"})
SYSTEM_ROLES = ("system", "developer")  # Of notices and instructions, which are nobody's speech.

_set = object.__setattr__  # The records are frozen.
_NOTHING = ()
# In any case and with any joining marks. Rasa divides an intent with a slash, as in out_of_scope/other.
_OUT_OF_SCOPE = re.compile(r"[\W_]*(?:(oos)|out[\W_]*of[\W_]*scope)(?:[\W_]*|\s*/.*)", re.IGNORECASE)
_SURROGATE = re.compile("[\ud800-\udfff]")  # What Python makes of bytes that it could not decode.


@dataclass(frozen=True, slots=True, init=False, repr=False)
class Utterance:
    """A request, the domain that it was meant for, and what was known about its user.

    Attributes:
        text: The request. It may be empty.
        label: Its domain. `oos` and `out_of_scope` mean that no domain serves it, also as `OOS`,
            `Out of scope` or `out_of_scope/other`.
        enabled: The domains that its user has enabled.
        history: The earlier turns, oldest first.
        group: Its dialogue or user, which a split never divides.
        labels: For a request that needs several domains, all of which are right. `label` is then the first of
            them, or `oos` if there are none.
    """

    text: str
    label: str | None = None
    enabled: tuple[str, ...] = ()
    history: tuple[str, ...] = ()
    group: str | None = None
    labels: tuple[str, ...] | None = None

    def __init__(
        self,
        text: str,
        label: str | None = None,
        enabled: Iterable[str] = (),
        history: Iterable[str] = (),
        group: str | None = None,
        labels: Iterable[str] | None = None,
    ) -> None:
        # Written out, with short cuts for what is absent, as a large file makes a million of these.
        _set(self, "text", _text("text", text))
        _set(self, "label", _label(label if type(label) is str else _name("label", label)))
        _set(self, "enabled", () if enabled is _NOTHING else _names(_items("enabled", enabled, MAX_ENABLED)))
        _set(self, "history", () if history is _NOTHING else _turns(_items("history", history, MAX_HISTORY)))
        _set(self, "group", None if group is None else _name("group", group))
        _set(self, "labels", None if labels is None else _labels(labels))
        if self.labels is not None:
            if self.label not in (None, *(self.labels or OUT_OF_SCOPE)):
                raise KdcError(f"the label {self.label!r} is not among the `labels`; give one or the other")
            _set(self, "label", self.labels[0] if self.labels else "oos")

    def __repr__(self) -> str:
        """Splits and fingerprints hash this, so it must not change for a row that has no `labels`."""
        labels = "" if self.labels is None else f", labels={self.labels!r}"
        context = f"enabled={self.enabled!r}, history={self.history!r}, group={self.group!r}"
        return f"Utterance(text={self.text!r}, label={self.label!r}, {context}{labels})"

    @property
    def domains(self) -> tuple[str, ...]:
        """Those that are right: none for a request that is out of scope, or has no label."""
        return self.labels or (() if self.label is None or self.label in OUT_OF_SCOPE else (self.label,))


@dataclass(frozen=True, slots=True)
class Tool:
    """What an agent is told of a tool. It is only ever read as text.

    Attributes:
        description: What it does. An MCP title that says more than the name is put before it.
        parameters: Each one's name, and its description and allowed values.
        server: The server that offers it.
    """

    name: str
    description: str = ""
    parameters: tuple[tuple[str, str], ...] = ()
    server: str | None = None

    def __post_init__(self) -> None:
        if not (name := _name("name", self.name)):
            raise KdcError("a tool needs a `name`")
        pairs = [_items("parameters", pair) for pair in _items("parameters", self.parameters)]
        if any(len(pair) != 2 for pair in pairs):
            raise _wrong("parameters", "a list of (name, description) pairs", self.parameters)
        _set(self, "name", name)
        _set(self, "description", _text("description", self.description))
        _set(self, "parameters", tuple(tuple(_text("parameters", each) for each in pair) for pair in pairs))
        _set(self, "server", _name("server", self.server))

    @property
    def domain(self) -> str:
        """Its name in a router: `server/name`, where it has a server."""
        return f"{self.server}/{self.name}" if self.server else self.name


@dataclass(frozen=True, slots=True)
class Message:
    """A turn of a conversation.

    Attributes:
        time: It is held without a zone, in UTC if it had one, so any two can be subtracted.
        parents: The indices of the messages that it answers, from 0. Its own index starts a thread, and None
            means unknown.
        thread: The name of its thread, where the parent is not known.
        role: `system` for joins and other notices, or an LLM API's role.
    """

    text: str
    speaker: str | None = None
    time: datetime | None = None
    parents: tuple[int, ...] | None = None
    thread: str | None = None
    role: str | None = None

    def __post_init__(self) -> None:
        _set(self, "text", _text("text", self.text))
        speaker = _name("speaker", self.speaker)
        _set(self, "speaker", speaker and unicodedata.normalize("NFC", speaker))
        _set(self, "thread", _name("thread", self.thread))
        _set(self, "role", _name("role", self.role))
        if not isinstance(self.time, datetime | None):
            raise _wrong("time", "a datetime", self.time)
        if self.time is not None and (self.time.tzinfo is not None or type(self.time) is not datetime):
            _set(self, "time", _in_utc(self.time))
        if self.parents is not None:
            parents = _items("parents", self.parents)
            if not all(isinstance(parent, Integral) and int(parent) >= 0 for parent in parents):
                raise _wrong("parents", "a list of message indices, counting from 0", self.parents)
            _set(self, "parents", tuple(dict.fromkeys(map(int, parents))) or None)


@dataclass(frozen=True, slots=True)
class Conversation:
    """Messages in the order in which they were sent."""

    messages: tuple[Message, ...]
    id: str | None = None
    source: Any = field(default=None, compare=False, repr=False)  # The JSON of an OpenAI-style conversation.

    def __post_init__(self) -> None:
        _set(self, "messages", _items("messages", self.messages))
        _set(self, "id", _name("id", self.id))
        for index, message in enumerate(self.messages):
            if not isinstance(message, Message):
                raise _wrong("messages", "a list of kdc.Message", message)
            if message.parents and max(message.parents) > index:
                raise KdcError(
                    f"message {index} has the later message {max(message.parents)} as a parent; "
                    "give the index of an earlier one, counting from 0, or its own to start a thread"
                )


Turns = Conversation | Iterable[str | Message]


def messages_of(turns: Turns) -> Iterator[Message]:
    """The messages of a conversation, or of a list that may hold mere texts."""
    if isinstance(turns, str):
        raise KdcError("Give a list of texts, not one text.")
    given = turns.messages if isinstance(turns, Conversation) else turns
    return (turn if isinstance(turn, Message) else Message(turn) for turn in given)


def one_line(text: str) -> str:
    """Turn each run of whitespace, line breaks included, into one space."""
    return " ".join(text.split())


def _text(what: str, value: object) -> str:
    if not isinstance(value, str):
        raise _wrong(what, "text", value)
    if len(value) > MAX_TEXT:
        raise too_large(f"`{what}`", len(value), MAX_TEXT, "characters")
    if not value.isascii() and _SURROGATE.search(value):
        raise _wrong(what, "valid Unicode, from UTF-8", value)
    return one_line(value)


def _name(what: str, value: object) -> str | None:
    """A blank name is no name, and a whole number is named by its digits."""
    if isinstance(value, str):
        if len(value) > MAX_NAME:
            raise too_large(f"`{what}`", len(value), MAX_NAME, "characters")
        return _shared(value) or None
    if value is None:
        return None
    if isinstance(value, Integral):
        return str(value)
    raise _wrong(what, "a name", value)


@lru_cache(maxsize=2**14)  # Names recur, so rows share one copy of each.
def _shared(name: str) -> str:
    """Without the zero-width spaces that come with pasting, which would make two names of one."""
    return one_line(name.replace("\u200b", "").replace("\ufeff", ""))


_enabled_name = lru_cache(maxsize=2**14, typed=True)(partial(_name, "enabled"))


@lru_cache(maxsize=2**14)
def _label(value: str | None) -> str | None:
    """Each spelling of out of scope becomes the one in `OUT_OF_SCOPE`."""
    label = _name("label", value)
    if found := _OUT_OF_SCOPE.fullmatch(label or ""):
        return "oos" if found[1] else "out_of_scope"
    return label


def _labels(labels: object) -> tuple[str, ...]:
    names = (_label(_name("labels", each)) for each in _items("labels", labels, MAX_ENABLED))
    return tuple(dict.fromkeys(name for name in names if name and name not in OUT_OF_SCOPE))


def _names(names: tuple[Any, ...]) -> tuple[str, ...]:
    try:
        return tuple(filter(None, map(_enabled_name, names)))
    except TypeError:  # An item is itself a list or a dict.
        raise _wrong("enabled", "a list of names", names) from None


def _in_utc(time: datetime) -> datetime | None:
    """Also of pandas' subclasses: Timestamp, which has nanoseconds, and NaT, which is no time."""
    if time != time:
        return None
    try:
        return datetime.combine(time.date(), time.time()) - (time.utcoffset() or timedelta())
    except OverflowError:
        raise _wrong("time", "within the years 1 to 9999 in UTC", time) from None


def _turns(turns: tuple[Any, ...]) -> tuple[str, ...]:
    return tuple([_text("history", turn) for turn in turns])


def _items(what: str, value: object, limit: int | None = None) -> tuple[Any, ...]:
    if value is None:
        return ()
    if type(value) not in (list, tuple) and (
        isinstance(value, str | bytes | Mapping) or not isinstance(value, Iterable)
    ):
        raise _wrong(what, "a list", value)
    items = tuple(cast(Iterable[Any], value))
    if limit is not None and len(items) > limit:
        raise too_large(f"`{what}`", len(items), limit, "items")
    return items


def _wrong(what: str, wanted: str, value: object) -> KdcError:
    return KdcError(f"`{what}` must be {wanted}, not {reprlib.repr(value)}")
