"""What guessing scores on some test data, which any useful model beats."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from kdc.answers import Link
from kdc.evaluation.routing import percent
from kdc.records import OUT_OF_SCOPE, Conversation, Utterance
from kdc.splitting import sample_messages

_COUNTED = 200_000  # Training messages whose words are counted.
# A word with the space before it, a sign, a character of a script without spaces, or the end of a turn.
_TOKEN = re.compile(r" ?(?:[^\W\u0e00-\u109f\u1780-\u17ff\u2e80-\u9fff]+|\S)|$")


def majority_top1(rows: Iterable[Utterance]) -> float:
    """Top-1 without reading the text: of the most common label, or of the most common enabled one."""
    inside = [row for row in rows if row.label not in OUT_OF_SCOPE]
    counts = Counter(row.label for row in inside)
    [(commonest, count)] = counts.most_common(1)
    hits = [row.label == max(row.enabled, key=counts.__getitem__, default=commonest) for row in inside]
    return max(100 * count / len(inside), percent(hits))


def fixed_links(conversations: Sequence[Conversation]) -> Iterator[list[list[Link]]]:
    """Two guesses: every message starts a thread, and every message replies to the one before."""
    indices = [range(len(each.messages)) for each in conversations]
    yield [[Link(index, index, index, 1.0) for index in own] for own in indices]
    yield [[Link(index, max(index - 1, 0), 0, 1.0) for index in own] for own in indices]


def unigram_bpc(train: Sequence[Conversation], turns: Iterable[str]) -> float:
    """Bits per character of a model that knows only how common each word is, and spells out new ones."""
    texts = (message.text for each in sample_messages(train, _COUNTED) for message in each.messages)
    words = Counter(word for text in texts for word in _TOKEN.findall(text))
    letters = Counter("".join(words))
    # Witten-Bell smoothing: a new word is as likely as new words have been.
    word_total, letter_total = words.total() + len(words), letters.total() + len(letters) + 1

    def bits(word: str) -> float:
        if word in words:
            return math.log2(word_total / words[word])
        spelling = sum(math.log2(letter_total / (letters[letter] + 1)) for letter in word)
        return math.log2(word_total / len(words)) + spelling

    turns = list(turns)
    return sum(bits(word) for turn in turns for word in _TOKEN.findall(turn)) / sum(len(t) + 1 for t in turns)
