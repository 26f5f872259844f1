"""Reading rows with a router, and comparing their vectors."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from kdc.errors import KdcError
from kdc.progress import Progress
from kdc.readers import Source
from kdc.readers.examples import Example, read_examples
from kdc.records import Utterance

log = logging.getLogger(__name__)

_CHUNK = 16_384  # Rows that are read at once.
_CELLS = 2**22  # Of a block of similarities.


class Encoded(NamedTuple):
    """An entry for each row."""

    vectors: np.ndarray  # At length one, or zeros for a text that cannot be read.
    in_scope: np.ndarray
    scores: np.ndarray  # Of the best domain.
    nearest: np.ndarray  # The number of the domain that suits the text best.


def require_vectors(router: Any) -> None:
    if not hasattr(router, "infer"):
        raise KdcError("This needs the vectors of a router, which no export gives; give its .keras file.")


def encode(router: Any, rows: Sequence[Utterance], step: str, split: bool) -> Encoded:
    """One pass over the rows. With `split`, a vector is that of the part of the text which is routed."""
    count, progress = len(rows), Progress(step, len(rows))
    found = Encoded(
        np.zeros((count, router.metadata["width"]), np.float32),
        *(np.zeros(count, dtype) for dtype in (np.float32, np.float32, np.int32)),
    )
    # A batch encodes each of its texts once, and those of like lengths need less padding.
    keys = [(row.history[:1], len(row.text), row.text) for row in rows]
    order = sorted(range(count), key=keys.__getitem__)
    for start in range(0, count, _CHUNK):
        chunk = order[start : start + _CHUNK]
        data, vectors, _, nearest = router.infer([rows[index] for index in chunk], split)
        scores = np.asarray(router.backbone.scores(data.logits))[:, 0]
        for column, values in zip(found, (vectors, data.in_scope, scores, nearest), strict=True):
            column[chunk] = values
        progress.advance(len(chunk))
    return found


def encode_examples(router: Any, source: Source) -> tuple[list[Example], np.ndarray]:
    """The training rows under their domains' own names, and their vectors. Of copies, the first stays."""
    distinct: dict[tuple[Any, ...], Example] = {}
    for example in read_examples(source):
        row = router.tool_names.resolved(example.row)
        distinct.setdefault((row.text, row.history, row.domains), replace(example, row=row))
    if not (examples := list(distinct.values())):
        raise KdcError("There are no examples; give the rows that the router was trained on.")
    rows = [example.row for example in examples]
    if unknown := {name for row in rows for name in row.domains} - set(router.domains):
        log.warning(f"The model lacks {len(unknown):,} of the examples' labels, such as {min(unknown)!r}.")
    return examples, encode(router, rows, "Reading the examples", split=False).vectors


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)


def blocks(rows: int, columns: int) -> Iterator[slice]:
    """The rows of a large matrix, a few at a time."""
    size = max(_CELLS // max(columns, 1), 1)
    return (slice(start, min(start + size, rows)) for start in range(0, rows, size))
