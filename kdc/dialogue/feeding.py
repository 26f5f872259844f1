"""Conversations as dataset elements, in windows."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from kdc.records import Conversation
from kdc.training.batches import bucketed, make_dataset

# What a label says of each turn.
CONTEXT, SCORED, LAST = range(3)

SIGNATURE = ({"conversation": tf.TensorSpec([None], tf.string)}, tf.TensorSpec([None, None], tf.int32))


class Window(NamedTuple):
    start: int
    first: int  # The first turn that is scored. Those before it were scored in the window before.
    end: int


def windows(turns: int, size: int) -> Iterator[Window]:
    """Cover a conversation so that each turn is scored once, with at least half a window before it."""
    first = 0
    while first < turns:
        start = max(first - size // 2, 0)
        yield Window(start, first, end := min(start + size, turns))
        first = end


def joined(turns: Iterable[str]) -> str:
    """Turns as one string. An empty string would be no turns, so an empty turn is a space."""
    return "\n".join(turn or " " for turn in turns)


def index_windows(conversations: Iterable[Conversation], size: int) -> np.ndarray:
    """A row for each window: its conversation's number, the window, and its length in bytes."""
    rows = (
        (
            number,
            *window,
            sum(len(turn.text.encode()) for turn in conversation.messages[window.start : window.end]),
        )
        for number, conversation in enumerate(conversations)
        for window in windows(len(conversation.messages), size)
    )
    return np.fromiter(chain.from_iterable(rows), np.int32).reshape(-1, 5)


def conversation_dataset(
    conversations: Sequence[Conversation], size: int, batch_size: int, shuffle: bool, seed: int
) -> tf.data.Dataset:
    index = index_windows(conversations, size)

    def element(numbers: Sequence[int]) -> tuple[dict[str, np.ndarray], np.ndarray]:
        texts, labels = np.empty(len(numbers), object), np.full((len(numbers), size), CONTEXT, np.int32)
        for row, (number, start, first, end, _) in enumerate(index[numbers].tolist()):
            messages = conversations[number].messages
            texts[row] = joined(message.text for message in messages[start:end])
            labels[row, first - start : end - start] = SCORED
            if end == len(messages):
                labels[row, end - start - 1] = LAST
        return {"conversation": texts}, labels

    def by_length(random: np.random.Generator) -> np.ndarray:
        return bucketed(index[:, -1], batch_size, random)

    return make_dataset(element, SIGNATURE, len(index), batch_size, by_length if shuffle else None, seed)
