"""What the models answer. The field names are the command line's JSON keys."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Scored:
    """A domain and its score."""

    domain: str
    score: float


@dataclass(frozen=True, slots=True)
class Route:
    """Where a request goes."""

    domain: str | None  # None when the request is rejected.
    score: float  # Of the best domain, also when it is rejected.
    in_scope: float  # What the threshold is applied to.
    ranked: tuple[Scored, ...]  # Best first.
    attention: dict[str, float]  # By enabled name.
    unknown_enabled: tuple[str, ...] = ()  # Enabled names that the model does not know, and ignored.
    history_turn: int | None = None  # The index in `history` of the turn that was used most, if any.
    history_attention: tuple[float, ...] = ()  # A weight for each turn of `history`.


@dataclass(frozen=True, slots=True)
class Dependencies:
    """Which earlier turns each turn of a conversation draws on."""

    attention: tuple[tuple[float, ...], ...]  # Row t weighs turns 0..t-1; what is left of 1 is "none".
    parents: tuple[int, ...]  # The heaviest choice of each row. A turn's own index means "none".


@dataclass(frozen=True, slots=True)
class Link:
    """What a message replies to."""

    index: int
    parent: int  # Its own index starts a thread.
    thread: int  # The index of the message that started its thread.
    score: float


@dataclass(frozen=True, slots=True)
class Candidate:
    """A reply that was offered, and how likely the model finds it."""

    index: int  # Its place among the candidates.
    text: str
    score: float  # The mean log probability of its pieces, which does not favour short replies.
    log_probability: float
