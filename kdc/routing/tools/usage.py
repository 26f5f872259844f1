"""The words with which users ask for each tool."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from kdc.routing.tools.descriptions import strongest

_WEIGHT = 3.0  # Beside a description's.
_LEAST_TEXTS = 2  # That have a piece, as no model holds what a single request says.


def learn_words(
    terms: np.ndarray, weights: np.ndarray, examples: Iterable[tuple[np.ndarray, int]], pieces: Sequence[str]
) -> None:
    """Add to the domains' sparse vectors, from pairs of a request's token ids and its domain.

    A piece weighs more the more of a domain's requests have it, and the fewer other domains' do.
    """
    texts = defaultdict[int, set[frozenset[int]]](set)
    for ids, domain in examples:
        texts[domain].add(frozenset(each for each in ids[ids > 0].tolist() if pieces[each].strip().isalpha()))
    counts = {domain: Counter(piece for text in own for piece in text) for domain, own in texts.items()}
    in_texts = Counter(piece for text in set().union(*texts.values()) for piece in text)
    in_domains = Counter(piece for own in counts.values() for piece in own)
    for domain, own in counts.items():
        found = [
            (piece, times, in_domains[piece])
            for piece, times in own.items()
            if in_texts[piece] >= _LEAST_TEXTS
        ]
        kept, times, spread = np.array(found, int).reshape(-1, 3).T
        rarity = np.log((len(counts) + 1) / (spread + 0.5)) / np.log(2 * len(counts) + 2)
        new = _WEIGHT * rarity * times / (times + 0.5 + 0.15 * len(texts[domain]))
        terms[domain], weights[domain] = strongest(np.r_[terms[domain], kept], np.r_[weights[domain], new])
