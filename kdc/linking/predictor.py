"""What a linker answers in Python, live or exported."""

from collections.abc import Callable, Iterator, Sequence
from datetime import UTC
from itertools import count
from typing import Any

import numpy as np

from kdc.answers import Link
from kdc.errors import KdcError
from kdc.parallel import batches
from kdc.records import Message, Turns, messages_of
from kdc.serving.predictor import Predictor, joined
from kdc.trimming.selection import ranked, relevance

FIELDS = ("text", "speaker", "time", "role")
_MOST_LINKED = 8
MAX_MESSAGES = 512  # Of a chat, in one call of the graph.


def features_of(messages: Sequence[Message]) -> dict[str, str]:
    """One string for each input, with an item for each message."""
    return {
        "text": joined(message.text for message in messages),
        "speaker": joined(message.speaker or "" for message in messages),
        "time": joined(f"{m.time.replace(tzinfo=UTC).timestamp():.3f}" if m.time else "" for m in messages),
        "role": joined(message.role or "" for message in messages),
    }


class Follower:
    """Links the messages of one chat as they come. It remembers only a window of them."""

    def __init__(self, follow: Callable[..., dict[str, Any]]) -> None:
        self._follow, self._memory, self._seen = follow, np.zeros(0, np.int32), 0

    def add(self, message: Message | str) -> Link:
        """Link the next message."""
        return next(self.extend([message]))

    def extend(self, messages: Turns) -> Iterator[Link]:
        """Link any number of next messages, lazily. Many at once go much faster."""
        for batch in batches(messages_of(messages), MAX_MESSAGES):
            found = self._follow(*_inputs(batch), self._memory)
            first, self._seen, self._memory = self._seen, self._seen + len(batch), found["memory"]
            yield from map(Link, count(first), *(found[name].tolist() for name in Link.__slots__[1:]))


class LinkerPredictor(Predictor):
    """A conversation is a `kdc.Conversation`, or its messages, each a `kdc.Message` or a text.

    The `parents` and `thread` that messages may carry are not read.
    """

    def link(self, conversation: Turns) -> list[Link]:
        """What each message replies to, judged by that message and the earlier ones alone."""
        return list(self.follow().extend(conversation))

    def follow(self) -> Follower:
        """Begin a chat that is given message by message, or is too long to hold."""
        return Follower(self.runtime["follow"])

    def select(self, conversation: Turns, keep: int) -> list[int]:
        """The indices, in order, of the `keep` earlier messages that the last one needs most.

        Two thirds of them, and at most eight, are its likely parents and their ancestors. The others are
        the best of the whole history by `kdc.select`'s score. System messages are never among them.
        """
        if keep < 0:
            raise KdcError(f"`keep` must be at least 0, not {keep!r}")
        messages = list(messages_of(conversation))
        start, linked = max(len(messages) - self.metadata["selection_span"], 0), keep - (keep + 1) // 3
        [found] = self.runtime["select"](*_inputs(messages[start:]), [min(linked, _MOST_LINKED)])["keep"]
        kept = (start + found[found >= 0]).tolist()
        if len(kept) < keep and messages:
            scores = relevance(messages)
            scores[kept] = -np.inf
            kept += [index for index in ranked(scores)[: keep - len(kept)] if scores[index] > -np.inf]
        return sorted(kept)


def _inputs(messages: Sequence[Message]) -> list[list[str]]:
    return [[column] for column in features_of(messages).values()]
