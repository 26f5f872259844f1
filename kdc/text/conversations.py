"""Counting the words of conversations, each of which is one source."""

from array import array
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate

import numpy as np

from kdc.records import Conversation, Message
from kdc.text.vocabulary import WordCounts, count_words

_CROWD = 10  # Speakers, from which a long log is divided among them.
_STRETCH = 100  # Messages of a long log with fewer speakers, that count as one source.


def count_spoken_words(
    conversations: Sequence[Conversation], fold: bool, wanted: Callable[[Message], bool] = bool
) -> WordCounts:
    """Copies of a conversation, and earlier states of it as in a log of prompts, are not counted.

    A log that holds most of the messages would leave almost no words. There, each speaker or stretch is a
    source, and a word needs three, as a reply may quote a secret.
    """
    sizes = _distinct_sizes(conversations)
    log = max(sizes, key=sizes.__getitem__, default=None)
    if log is not None and not (sizes[log] > _STRETCH and 2 * sizes[log] > sum(sizes.values())):
        log = None

    def texts() -> Iterator[tuple[str, int]]:
        for number in sizes:
            messages = conversations[number].messages
            sources = _divided(messages) if number == log else [-1 - number] * len(messages)
            yield from ((each.text, n) for each, n in zip(messages, sources, strict=True) if wanted(each))

    return count_words(texts(), fold, min_sources=2 if log is None else 3)


def _distinct_sizes(conversations: Sequence[Conversation]) -> dict[int, int]:
    """The number of messages of each conversation that is neither the start of another, nor a later copy."""
    starts, wholes = array("q"), dict[int, tuple[int, int]]()
    for number, conversation in enumerate(conversations):
        texts = (message.text for message in conversation.messages)
        *earlier, whole = accumulate(texts, lambda before, text: hash((before, text)), initial=0)
        starts.extend(earlier)
        wholes.setdefault(whole, (number, len(earlier)))
    continued = np.isin(list(wholes), starts)
    return dict(entry for entry, left_out in zip(wholes.values(), continued, strict=True) if not left_out)


def _divided(messages: Sequence[Message]) -> list[int]:
    numbers: dict[str | None, int] = {}
    speakers = [numbers.setdefault(message.speaker, len(numbers)) for message in messages]
    return speakers if len(numbers) >= _CROWD else [index // _STRETCH for index in range(len(messages))]
