"""What is wrong with training data: rows that fit another label better, and intents that overlap.

Rows are compared by the router's vectors and by their spelling. Training draws the first towards wrong
labels too, and cannot change the second.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from heapq import nlargest

import numpy as np
from scipy import sparse

from kdc.inspection.centroids import Centroids, spellings
from kdc.inspection.vectors import blocks, unit
from kdc.readers.examples import Example
from kdc.readers.rows import Place

MAX_OVERLAPS = 10_000
_OVERLAPPING = 0.85
_SPELLING_WEIGHT = 2.0  # Its cosines vary about half as much.


@dataclass(frozen=True, slots=True)
class Suspect:
    """A training row that is more like another intent's examples than its own intent's.

    A row is compared with the centroid of each intent, and left out of its own. A router without a pretrained
    encoder learns wrong labels by heart, and shows fewer of them. `suspicion` only ranks the rows.
    """

    text: str
    label: str
    suggested: str
    suspicion: float  # It ranks the rows, and is no probability.
    file: str | None
    place: Place


@dataclass(frozen=True, slots=True)
class Overlap:
    """Two intents whose examples are much alike.

    `similarity` is the mean cosine between their examples over that within them, and pairs above 0.85 are
    listed.
    """

    intents: tuple[str, str]
    similarity: float  # At 1, their examples are as near to each other's as to their own.
    examples: tuple[str, str]  # Of each, the one that is most like the other intent.


def check_labels(
    examples: Sequence[Example], vectors: np.ndarray
) -> tuple[tuple[Suspect, ...], tuple[Overlap, ...]]:
    """The suspects and the overlaps, the clearest first. Two intents that overlap make no suspects."""
    if len(names := sorted({name for example in examples for name in example.row.domains})) < 2:
        return (), ()
    intents = _Intents(examples, names, vectors)
    overlaps = intents.overlaps()
    pairs = {frozenset(overlap.intents) for overlap in overlaps}
    suspects = (each for each in intents.suspects() if {each.label, each.suggested} not in pairs)
    return tuple(suspects), tuple(overlaps)


class _Intents:
    def __init__(self, examples: Sequence[Example], names: Sequence[str], vectors: np.ndarray) -> None:
        self.examples, self.names = examples, names
        numbers = {name: number for number, name in enumerate(names)}
        cells = np.array([(n, numbers[name]) for n, each in enumerate(examples) for name in each.row.domains])
        shape = len(examples), len(names)
        self.labels = sparse.csr_array((np.ones(len(cells), np.float32), tuple(cells.T)), shape)
        self.meaning = Centroids(unit(vectors - vectors.mean(0)), self.labels)
        self.spelling = Centroids(spellings([each.row.text for each in examples]), self.labels)

    def suspects(self) -> list[Suspect]:
        own, other, best = self._fits()
        suspicion, found = other - 2 * own, []  # Fitting no intent at all is suspect too.
        for index in np.flatnonzero(other > own).tolist():
            each, suggested = self.examples[index], self.names[best[index]]
            text, label = each.row.text, str(each.row.label)
            found.append(Suspect(text, label, suggested, float(suspicion[index]), each.file, each.place))
        return sorted(found, key=lambda suspect: -suspect.suspicion)

    def _fits(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """How well each row fits its own intent and the best other one, and which that is."""
        found, is_alone = [], self.labels.sum(0) == 1
        for rows in blocks(*self.labels.shape):
            is_own = self.labels[rows].toarray() > 0
            fits = self.meaning.cosines(rows, is_own) + _SPELLING_WEIGHT * self.spelling.cosines(rows, is_own)
            own, others = np.where(is_own & ~is_alone, fits, -np.inf), np.where(is_own, -np.inf, fits)
            found.append((own.max(1), others.max(1), others.argmax(1)))
        own, other, best = map(np.concatenate, zip(*found, strict=True))
        # A row that is out of scope, or its intent's only one, is taken to fit as well as rows usually do.
        known = np.isfinite(own)
        return np.where(known, own, np.median(own[known]) if known.any() else np.inf), other, best

    def overlaps(self) -> list[Overlap]:
        pairs, members = list[tuple[float, int, int]](), self.labels.T.tocsr()
        for rows in blocks(len(self.names), len(self.names)):
            both = np.maximum(self.meaning.similarities(rows), self.spelling.similarities(rows))
            found = np.argwhere(np.triu(both, rows.start + 1) > _OVERLAPPING)
            pairs = nlargest(
                MAX_OVERLAPS, [*pairs, *((float(both[a, b]), rows.start + a, b) for a, b in found)]
            )

        def most_like(intent: int, other: int) -> str:
            own = members[[intent]].indices
            return self.examples[
                own[(self.meaning.vectors[own] @ self.meaning.sums[other]).argmax()]
            ].row.text

        return [
            Overlap((self.names[a], self.names[b]), min(similarity, 1.0), (most_like(a, b), most_like(b, a)))
            for similarity, a, b in pairs
        ]
