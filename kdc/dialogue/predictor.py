"""What a dialogue model answers in Python, live or exported."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from kdc.answers import Candidate, Dependencies
from kdc.errors import KdcError
from kdc.limits import too_large
from kdc.records import Turns, messages_of
from kdc.serving.predictor import Predictor, joined

MAX_BEAM = 64
MAX_ATTENDED = 2_000  # Turns. The answer has a weight for every pair of them.
MAX_CANDIDATES = 256  # In one call of the graph. Python makes as many calls as it needs.

# Word attention takes memory as the square of a window's pieces, so its text is limited too.
_WINDOW_BYTES = 4096
_TURN_BYTES = 512  # The most that a turn counts for. Little more is read of it.


class Window(NamedTuple):
    start: int
    first: int  # The first turn that is scored. Those before it were scored in the window before.
    end: int


def windows(turns: Sequence[str], size: int) -> Iterator[Window]:
    """Cover a conversation so that each turn is scored once, with up to half a window before it."""
    offsets = [0, *accumulate(min(len(turn.encode()), _TURN_BYTES) for turn in turns)]
    first = 0
    while first < len(turns):
        start = max(first - size // 2, bisect_left(offsets, offsets[first] - _WINDOW_BYTES // 2))
        end = min(start + size, bisect_right(offsets, offsets[start] + _WINDOW_BYTES) - 1)
        yield Window(start, first, end)
        first = end


def texts_of(turns: Turns) -> list[str]:
    return [message.text for message in messages_of(turns)]


class DialoguePredictor(Predictor):
    """A conversation is a `kdc.Conversation`, or a list of its turns' texts."""

    def attention(self, conversation: Turns) -> Dependencies:
        """Each turn's attention over the earlier ones, and the dependency tree that it implies.

        A turn has no parent, and so its own index, unless one weighs three times the mean of the others.
        """
        if "attention" not in self.runtime:
            raise KdcError(
                f"The {self.metadata['variant']} variant has no attention over turns; train an abdcs one."
            )
        texts, rows, parents = texts_of(conversation), [], []
        if len(texts) > MAX_ATTENDED:
            raise too_large("The conversation", len(texts), MAX_ATTENDED, "turns")
        for start, first, end in windows(texts, self.metadata["window"]):
            answer = self.runtime["attention"]([joined(texts[start:end])])
            weights, chosen = answer["attention"][0].tolist(), answer["parents"][0].tolist()
            for place in range(first - start, end - start):
                rows.append((0.0,) * start + tuple(weights[place][:place]))
                parents.append(start + chosen[place])
        return Dependencies(tuple(rows), tuple(parents))

    def reply(self, conversation: Turns, *, beam: int = 1, temperature: float = 0.0, seed: int = 0) -> str:
        """Write the next turn: greedily, by beam search, or, with a temperature, by seeded sampling."""
        if not 1 <= beam <= MAX_BEAM:
            raise KdcError(f"`beam` must be from 1 to {MAX_BEAM}, not {beam!r}")
        if not 0 <= temperature <= 100 or (temperature and beam > 1):
            raise KdcError("`temperature` must be from 0 to 100, and sampling takes no beam")
        prompt = [self._prompt(conversation)]
        if beam > 1 or temperature:
            answer = self.runtime["generate"](prompt, [beam], [float(temperature)], [seed % 2**31])
        else:
            answer = self.runtime["reply"](prompt)
        return answer["reply"][0].decode()

    def rank(self, conversation: Turns, candidates: Sequence[str]) -> list[Candidate]:
        """Order candidates for the next turn, best first."""
        prompt, texts, ranked = self._prompt(conversation), texts_of(candidates), list[Candidate]()
        for start in range(0, len(texts), MAX_CANDIDATES):
            some = texts[start : start + MAX_CANDIDATES]
            answer = self.runtime["rank"]([prompt], [joined(some)])
            scores, totals = (answer[name][0].tolist() for name in ("scores", "log_probabilities"))
            ranked += map(Candidate, range(start, start + len(some)), some, scores, totals)
        return sorted(ranked, key=lambda candidate: -candidate.score)

    def _prompt(self, conversation: Turns) -> str:
        return joined(texts_of(conversation)[1 - self.metadata["window"] :])
