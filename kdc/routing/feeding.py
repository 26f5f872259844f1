"""Utterances as dataset elements."""

import logging
from array import array
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from hashlib import blake2b

import numpy as np
import tensorflow as tf

from kdc.layers.sequences import STRINGS, joined
from kdc.records import OUT_OF_SCOPE, Utterance
from kdc.routing.batch import RequestReader
from kdc.routing.settings import RouterSettings
from kdc.training.batches import bucketed, make_dataset

log = logging.getLogger(__name__)

_RUN = 16  # The most rows of one dialogue that are kept side by side.


def features_of(rows: Sequence[Utterance], inputs: Sequence[str], turns: int) -> dict[str, list[str]]:
    """One string a row for each input, with the items of a list joined by line breaks."""
    features = {"text": [row.text for row in rows]}
    if "enabled" in inputs:
        features["enabled"] = [joined(row.enabled) for row in rows]
    if "history" in inputs:
        features["history"] = [joined(row.history[-turns:] if turns else ()) for row in rows]
    return features


def utterance_dataset(
    rows: Sequence[Utterance], reader: RequestReader, settings: RouterSettings, shuffle: bool
) -> tf.data.Dataset:
    inputs, turns, batch_size, seed = reader.reads, settings.history_turns, settings.batch_size, settings.seed

    def element(numbers: Sequence[int]) -> tuple[dict[str, np.ndarray], np.ndarray]:
        chosen = [rows[number] for number in numbers]
        features = features_of(chosen, inputs, turns)
        labels = [row.label or "" for row in chosen]
        return {name: np.array(values, object) for name, values in features.items()}, np.array(labels, object)

    def by_length(random: np.random.Generator) -> np.ndarray:
        return bucketed(lengths, batch_size, random)

    def by_dialogue(random: np.random.Generator) -> np.ndarray:
        return np.argsort(random.permutation(len(rows))[runs], kind="stable")

    plan = None
    if shuffle:
        lengths, plan = _lengths(rows, reader.domains), by_length
    if shuffle and "history" in inputs:
        runs, plan = dialogue_runs(rows), by_dialogue
    return make_dataset(element, (dict.fromkeys(inputs, STRINGS), STRINGS), len(rows), batch_size, plan, seed)


def _lengths(rows: Iterable[Utterance], domains: Sequence[str]) -> np.ndarray:
    """Of the texts. The same pass finds the rows whose labels are not among the domains, and warns."""
    known, lengths, strangers = {*domains, *OUT_OF_SCOPE}, array("i"), 0
    for row in rows:
        lengths.append(len(row.text))
        strangers += row.label not in known
    if strangers:
        log.warning(f"{strangers:,} rows teach nothing, as the model lacks their labels; see `model.add`.")
    return np.asarray(lengths)


def dialogue_runs(rows: Sequence[Utterance]) -> np.ndarray:
    """Number the rows so that those which share turns share a number, however the file was ordered.

    A batch encodes each distinct turn once, so keeping such rows together keeps a turn's cost
    independent of how many histories it stands in.
    """
    endings = np.fromiter((_digest((*row.history[-2:], row.text)) for row in rows), np.int64)
    order = np.argsort(endings, kind="stable")
    keys = endings[order].data  # With `order`, a table in a sixth of a dict's memory.
    runs, sizes = array("q", range(len(rows))), array("b", [1]) * len(rows)

    def latest_row_of(history: Sequence[str]) -> int | None:
        """The row whose own text comes latest in this history, known by the two turns before it."""
        for end in range(len(history), 0, -1):
            key = _digest(history[max(end - 3, 0) : end])
            if keys[place := bisect_right(keys, key) - 1] == key:
                return int(order[place])
        return None

    def run_of(number: int) -> int:
        while runs[number] != number:
            number = runs[number]
        return number

    for number, row in enumerate(rows):
        if (earlier := latest_row_of(row.history)) is None:
            continue
        mine, theirs = run_of(number), run_of(earlier)
        if mine != theirs and sizes[mine] + sizes[theirs] <= _RUN:
            runs[mine] = theirs
            sizes[theirs] += sizes[mine]
    return np.fromiter(map(run_of, range(len(rows))), int)


def _digest(turns: Sequence[str]) -> int:
    """Unlike `hash`, it is the same in every process."""
    return int.from_bytes(blake2b("\n".join(turns).encode(), digest_size=8).digest(), signed=True)
