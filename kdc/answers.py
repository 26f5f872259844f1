"""What the models answer. The field names are the command line's JSON keys."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Scored:
    """A domain and its score."""

    domain: str
    score: float


@dataclass(frozen=True, slots=True)
class Route:
    """Where a request goes.

    Attributes:
        domain: The best domain, or None when the request is rejected.
        score: The chance that the best domain is right, given that the request is in scope. Under `paper` it
            is an uncalibrated sigmoid.
        in_scope: How well any domain suits the text, from 0 to 1. The threshold is applied to it. It is not a
            probability.
        ranked: The best domains and their scores, best first, also when the request is rejected.
        attention: How well each enabled domain suits the request, from 0 to 1.
        unknown_enabled: Enabled names that the model lacks, and ignored.
        history_turn: The index in `history` of the turn that was used most, or None if none was.
        history_attention: A weight for each turn of `history`. The rest of 1 is "none of these".
    """

    domain: str | None
    score: float
    in_scope: float
    ranked: tuple[Scored, ...]
    attention: dict[str, float]
    unknown_enabled: tuple[str, ...] = ()
    history_turn: int | None = None
    history_attention: tuple[float, ...] = ()


@dataclass(frozen=True, slots=True)
class Dependencies:
    """Which earlier turns each turn of a conversation draws on.

    Attributes:
        attention: Row `t` weighs the turns before `t`. What is left of 1 is the weight of "none".
        parents: The turn that stands out in each row. Where none does, it is the turn's own index.
    """

    attention: tuple[tuple[float, ...], ...]
    parents: tuple[int, ...]


@dataclass(frozen=True, slots=True)
class Link:
    """What a message replies to.

    Attributes:
        index: The message, counting from 0. In an IRC log, that is its line.
        parent: The message that it replies to. Its own index starts a thread.
        thread: The index of the message that started its thread.
        score: The attention on that parent, from 0 to 1.
    """

    index: int
    parent: int
    thread: int
    score: float


@dataclass(frozen=True, slots=True)
class Candidate:
    """A reply that was offered, and how likely the model finds it.

    Attributes:
        index: Its place among the candidates.
        score: The mean log probability of its pieces, which does not favour short replies.
        log_probability: Their sum.
    """

    index: int
    text: str
    score: float
    log_probability: float
