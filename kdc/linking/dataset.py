"""Conversations as dataset elements, in stretches."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from kdc.linking.predictor import FIELDS, features_of
from kdc.linking.settings import MAX_WINDOW, LinkerSettings
from kdc.ops.sequences import STRINGS
from kdc.records import Conversation, Message
from kdc.spool import Spool
from kdc.training.datasets import make_dataset

STRETCH = 128  # The most messages that are scored in a row of a batch. A window of context precedes them.


class Stretch(NamedTuple):
    features: dict[str, str]
    allowed: np.ndarray  # [messages, 1 + window]
    conversation: int

    @property
    def scored(self) -> int:
        return int(self.allowed.any(1).sum())


def choices(messages: Sequence[Message]) -> Iterator[list[int]]:
    """For each message, how far back its parent may lie, where 0 starts a thread. Empty means unknown."""
    threads: dict[str | None, list[int]] = {}
    for index, message in enumerate(messages):
        members = threads.setdefault(message.thread, []) if message.thread else None
        if message.parents:
            yield [index - parent for parent in message.parents]
        else:
            yield [] if members is None else [index - member for member in members[-MAX_WINDOW:]] or [0]
        if members is not None:
            members.append(index)


def stretches(conversations: Iterable[Conversation], settings: LinkerSettings) -> Iterator[Stretch]:
    """Cover conversations so that each message is scored once, leaving out what would teach nothing."""
    window = settings.window
    for number, conversation in enumerate(conversations):
        messages = conversation.messages
        allowed = np.zeros((len(messages), 1 + window), bool)
        for index, distances in enumerate(() if settings.unlabelled else choices(messages)):
            allowed[index, [distance for distance in distances if distance <= window]] = True
        known = allowed.any(1)
        allowed[~known] = True
        wanted = np.arange(len(messages)) if settings.pseudo_label_weight else np.flatnonzero(known)
        while len(wanted):
            own, wanted = np.split(wanted, [np.searchsorted(wanted, wanted[0] + STRETCH)])
            start, first, end = max(own[0] - window, 0), own[0], own[-1] + 1
            label = allowed[start:end].copy()
            label[: first - start] = False
            yield Stretch(features_of(messages[start:end]), label, number)


def stretch_dataset(
    given: Iterable[Stretch], settings: LinkerSettings, shuffle: bool, weights: Any = None
) -> tf.data.Dataset:
    spooled = Spool(given)
    weights = None if weights is None else [weights[each.conversation] for each in spooled]

    def element(numbers: Sequence[int]) -> tuple[dict[str, np.ndarray], np.ndarray]:
        chosen = [spooled[number] for number in numbers]
        label = np.zeros((len(chosen), max(len(each.allowed) for each in chosen), 1 + settings.window), bool)
        for row, each in zip(label, chosen, strict=True):
            row[: len(each.allowed)] = each.allowed
        return {name: np.array([each.features[name] for each in chosen], object) for name in FIELDS}, label

    def shuffled(random: np.random.Generator) -> np.ndarray:
        return random.permutation(len(spooled))

    signature = (dict.fromkeys(FIELDS, STRINGS), tf.TensorSpec([None, None, 1 + settings.window], tf.bool))
    return make_dataset(
        element,
        signature,
        len(spooled),
        settings.batch_size,
        shuffled if shuffle else None,
        settings.seed,
        weights,
    )
