"""Conversations as dataset elements, in windows."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from kdc.dialogue.predictor import windows
from kdc.dialogue.settings import DialogueSettings
from kdc.ops.sequences import STRINGS
from kdc.records import Conversation
from kdc.serving.predictor import joined
from kdc.spool import Spool
from kdc.training.datasets import bucketed, make_dataset

# What a label says of each turn.
CONTEXT, SCORED, LAST = range(3)

SIGNATURE = ({"conversation": STRINGS}, tf.TensorSpec([None, None], tf.int32))


class Example(NamedTuple):
    text: str
    kinds: list[int]
    conversation: int = 0


def examples(conversations: Iterable[Conversation], size: int) -> Iterator[Example]:
    """One for each window."""
    for number, conversation in enumerate(conversations):
        turns = [message.text for message in conversation.messages]
        for start, first, end in windows(turns, size):
            kinds = (
                [CONTEXT] * (first - start)
                + [SCORED] * (end - first - 1)
                + [LAST if end == len(turns) else SCORED]
            )
            yield Example(joined(turns[start:end]), kinds, number)


def example_dataset(
    given: Iterable[Example], settings: DialogueSettings, shuffle: bool = False, weights: Any = None
) -> tf.data.Dataset:
    spooled, size, batch_size = Spool(given), settings.window, settings.batch_size
    lengths = np.fromiter((len(each.text.encode()) - each.text.count("\n") for each in spooled), np.int32)
    weights = None if weights is None else [weights[each.conversation] for each in spooled]

    def element(numbers: Sequence[int]) -> tuple[dict[str, np.ndarray], np.ndarray]:
        texts, kinds, _ = zip(*(spooled[number] for number in numbers), strict=True)
        labels = np.array([row + [CONTEXT] * (size - len(row)) for row in kinds], np.int32)
        return {"conversation": np.array(texts, object)}, labels

    def by_length(random: np.random.Generator) -> np.ndarray:
        return bucketed(lengths, batch_size, random)

    return make_dataset(
        element, SIGNATURE, len(spooled), batch_size, by_length if shuffle else None, settings.seed, weights
    )
