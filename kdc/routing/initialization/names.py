"""Labels' names as examples."""

import re
from collections import Counter

import numpy as np

from kdc.layers.tokenizer import Tokenizer
from kdc.records import Utterance
from kdc.routing.initialization.statistics import Statistics
from kdc.routing.tools.descriptions import name_words

_LETTERS_A_PIECE = 2.5  # With fewer, a name is being spelled out.


def name_examples(statistics: Statistics, tokenizer: Tokenizer) -> list[Utterance]:
    """A row for each name that is made of words, unlike `x7f3`, which no other has, unlike `intent_12`."""
    texts = list(map(name_words, statistics.domains))
    words = [
        " ".join(word for word in text.split() if not re.fullmatch(r"\d+|[a-z]", word)) for text in texts
    ]
    pieces, repeats = np.count_nonzero(tokenizer(words), 1), Counter(words)
    taken = {text.casefold() for text in statistics.texts}  # The row's own label holds.
    return [
        Utterance(text, name)
        for name, text, own, count in zip(statistics.domains, texts, words, pieces, strict=True)
        if count
        and len(own.replace(" ", "").encode()) >= _LETTERS_A_PIECE * count
        and repeats[own] == 1
        and text not in taken
    ]
