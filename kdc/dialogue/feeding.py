"""Conversations as dataset elements, in windows."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from kdc.layers.sequences import STRINGS, joined
from kdc.records import Conversation
from kdc.spool import Spool
from kdc.training.batches import bucketed, make_dataset

# What a label says of each turn.
CONTEXT, SCORED, LAST = range(3)

SIGNATURE = ({"conversation": STRINGS}, tf.TensorSpec([None, None], tf.int32))

# Word attention takes memory as the square of a window's pieces, so its text is limited too.
_WINDOW_BYTES = 4096
_TURN_BYTES = 512  # The most that a turn counts for. Little more is read of it.


class Window(NamedTuple):
    start: int
    first: int  # The first turn that is scored. Those before it were scored in the window before.
    end: int


def windows(turns: Sequence[str], size: int) -> Iterator[Window]:
    """Cover a conversation so that each turn is scored once, with up to half a window before it."""
    offsets = [0, *accumulate(min(len(turn.encode()), _TURN_BYTES) for turn in turns)]
    first = 0
    while first < len(turns):
        start = max(first - size // 2, bisect_left(offsets, offsets[first] - _WINDOW_BYTES // 2))
        end = min(start + size, bisect_right(offsets, offsets[start] + _WINDOW_BYTES) - 1)
        yield Window(start, first, end)
        first = end


def examples(conversations: Iterable[Conversation], size: int) -> Iterator[tuple[str, list[int]]]:
    """The text and the label of each window."""
    for conversation in conversations:
        turns = [message.text for message in conversation.messages]
        for start, first, end in windows(turns, size):
            kinds = (
                [CONTEXT] * (first - start)
                + [SCORED] * (end - first - 1)
                + [LAST if end == len(turns) else SCORED]
            )
            yield joined(turns[start:end]), kinds


def example_dataset(
    given: Iterable[tuple[str, list[int]]], size: int, batch_size: int, shuffle: bool, seed: int
) -> tf.data.Dataset:
    spooled = Spool(given)
    lengths = np.fromiter((len(text.encode()) - text.count("\n") for text, _ in spooled), np.int32)

    def element(numbers: Sequence[int]) -> tuple[dict[str, np.ndarray], np.ndarray]:
        texts, kinds = zip(*(spooled[number] for number in numbers), strict=True)
        labels = np.array([row + [CONTEXT] * (size - len(row)) for row in kinds], np.int32)
        return {"conversation": np.array(texts, object)}, labels

    def by_length(random: np.random.Generator) -> np.ndarray:
        return bucketed(lengths, batch_size, random)

    return make_dataset(element, SIGNATURE, len(spooled), batch_size, by_length if shuffle else None, seed)
