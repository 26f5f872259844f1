"""Utterances as dataset elements."""

from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from kdc.layers.sequences import STRINGS, joined
from kdc.records import Utterance
from kdc.routing.settings import RouterSettings
from kdc.training.batches import bucketed, make_dataset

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
    rows: Sequence[Utterance], inputs: Sequence[str], settings: RouterSettings, shuffle: bool
) -> tf.data.Dataset:
    turns, batch_size, seed = settings.history_turns, settings.batch_size, settings.seed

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
    if shuffle and "history" in inputs:
        runs, plan = dialogue_runs(rows), by_dialogue
    elif shuffle:
        lengths, plan = np.fromiter((len(row.text) for row in rows), np.int32), by_length
    return make_dataset(element, (dict.fromkeys(inputs, STRINGS), STRINGS), len(rows), batch_size, plan, seed)


def dialogue_runs(rows: Sequence[Utterance]) -> np.ndarray:
    """Number the rows so that those which share turns share a number, however the file was ordered.

    A batch encodes each distinct turn once, so keeping such rows together keeps a turn's cost
    independent of how many histories it stands in.
    """
    ending_in = {hash((*row.history[-2:], row.text)): number for number, row in enumerate(rows)}
    runs, sizes = np.arange(len(rows)), np.ones(len(rows), int)

    def run_of(number: int) -> int:
        while runs[number] != number:
            number = runs[number]
        return number

    for number, row in enumerate(rows):
        tails = (row.history[max(end - 3, 0) : end] for end in range(len(row.history), 0, -1))
        earlier = next((ending_in[key] for key in map(hash, tails) if key in ending_in), number)
        mine, theirs = run_of(number), run_of(earlier)
        if mine != theirs and sizes[mine] + sizes[theirs] <= _RUN:
            runs[mine] = theirs
            sizes[theirs] += sizes[mine]
    return np.fromiter(map(run_of, range(len(rows))), int)
