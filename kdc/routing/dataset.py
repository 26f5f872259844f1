"""Utterances as dataset elements."""

import logging
from array import array
from bisect import bisect_right
from collections.abc import Container, Iterable, Sequence
from dataclasses import replace
from hashlib import blake2b
from itertools import chain
from typing import Any, cast

import numpy as np
import tensorflow as tf

from kdc.errors import KdcError
from kdc.ops.sequences import STRINGS
from kdc.readers import read_utterances
from kdc.records import OUT_OF_SCOPE, Utterance
from kdc.routing.predictor import features_of
from kdc.routing.preprocessor import RouterPreprocessor
from kdc.routing.settings import RouterSettings
from kdc.serving.predictor import joined
from kdc.spool import Spool
from kdc.training.datasets import bucketed, indexable, make_dataset

log = logging.getLogger(__name__)

_RUN = 16  # The most rows of one dialogue that are kept side by side.


def utterances_of(x: Any, labels: Sequence[Any] | None) -> Sequence[Utterance]:
    """From records, texts, or columns by name. In a column, a list may be one string with an item a line."""
    if (
        labels is None
        and not isinstance(x, dict)
        and (x := indexable(x, object))
        and isinstance(x[0], Utterance)
    ):
        return cast(Sequence[Utterance], x)
    columns = {name: list(values) for name, values in (x if isinstance(x, dict) else {"text": x}).items()}
    columns |= {} if labels is None else {"label": list(labels)}
    if len(sizes := set(map(len, columns.values()))) > 1:
        raise KdcError(f"The features and labels must have one entry for each row, and have {sorted(sizes)}.")
    for name in columns.keys() & {"enabled", "history"}:
        columns[name] = [each.splitlines() if isinstance(each, str) else each for each in columns[name]]
    return read_utterances(
        [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    )


def one_label_each(rows: Sequence[Utterance]) -> Sequence[Utterance]:
    """With a row for each label of those that have several."""
    if not any(row.labels and row.labels[1:] for row in rows):
        return rows
    return Spool(
        replace(row, label=label, labels=None) for row in rows for label in row.labels or [row.label]
    )


def utterance_dataset(
    rows: Sequence[Utterance],
    preprocessor: RouterPreprocessor,
    settings: RouterSettings,
    shuffle: bool,
    weights: Any = None,
) -> tf.data.Dataset:
    inputs, turns, batch_size = tuple(preprocessor.fields), settings.history_turns, settings.batch_size
    if shuffle and rows and (names := preprocessor.name_examples):
        rows = Spool(chain(rows, names))
        weights = None if weights is None else np.pad(weights, (0, len(names)), "mean")
    count = min(len(rows), settings.epoch_rows or len(rows)) if shuffle else len(rows)

    def element(numbers: Sequence[int]) -> tuple[dict[str, np.ndarray], np.ndarray]:
        chosen = [rows[number] for number in numbers]
        features = features_of(chosen, inputs, turns)
        labels = [joined(row.labels) if row.labels else row.label or "" for row in chosen]
        return {name: np.array(values, object) for name, values in features.items()}, np.array(labels, object)

    def by_length(random: np.random.Generator) -> np.ndarray:
        return bucketed(lengths, batch_size, random)[:count]

    def by_dialogue(random: np.random.Generator) -> np.ndarray:
        return np.argsort(random.permutation(len(rows))[runs], kind="stable")[:count]

    order = None
    if shuffle:
        lengths, order = _lengths(rows, preprocessor.tool_names), by_length
    if shuffle and "history" in inputs and not settings.word_match:
        runs, order = dialogue_runs(rows), by_dialogue
    return make_dataset(
        element,
        (dict.fromkeys(inputs, STRINGS), STRINGS),
        count,
        batch_size,
        order,
        settings.seed,
        weights,
    )


def _lengths(rows: Iterable[Utterance], domains: Container[str]) -> np.ndarray:
    """Of the texts. The same pass finds the rows whose labels are not among the domains, and warns."""
    lengths, unknown = array("i"), 0
    for row in rows:
        lengths.append(len(row.text))
        unknown += row.label not in OUT_OF_SCOPE and not any(map(domains.__contains__, row.domains))
    if unknown:
        log.warning(f"{unknown:,} rows teach nothing, as the model lacks their labels; see `model.add`.")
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
