"""A linker's settings."""

from dataclasses import dataclass
from typing import Self

from kdc.errors import KdcError
from kdc.training.settings import Settings

MAX_WINDOW = 256
_ENOUGH = 200  # Known starts of threads, and as many replies, that outweigh all pseudo-labels.


@dataclass(frozen=True)
class LinkerSettings(Settings):
    word_width: int = 64
    units: int = 32
    hidden: int = 128
    vocabulary: int = 6_000  # Word pieces.
    pretrained: str | None = None  # The encoder that word vectors start from. `from_examples` has a default.
    window: int = 64  # How many earlier messages a parent is looked for in.
    shortlist: int = 10  # How many of those are reranked.
    dropout: float = 0.1
    batch_size: int = 2  # Stretches of chat.
    learning_rate: float = 0.006

    unlabelled: bool = False  # Whether links in the data are left unread.
    pseudo_label_weight: float = 1.0  # Of a message whose link is unknown.
    mention_masking: float = (
        0.7  # The share of names that are masked in training, where they open an exchange.
    )
    distillation: float = 1.0  # Times β, the teacher's share of each target.
    metadata_dropout: float = 0.05  # The share of stretches that lose their times, and their speakers.

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 1 <= self.shortlist <= self.window <= MAX_WINDOW:
            raise KdcError(
                f"`window` must be from `shortlist` ({self.shortlist!r}) to {MAX_WINDOW}, not {self.window!r}"
            )
        for name in ("pseudo_label_weight", "mention_masking", "distillation", "metadata_dropout"):
            if not 0 <= getattr(self, name) <= 1:
                raise KdcError(f"`{name}` must be from 0 to 1, not {getattr(self, name)!r}")

    @property
    def selection_span(self) -> int:
        """How many messages `select` reads: the window, and what its own messages look back at."""
        return min(3 * self.window, 2 * MAX_WINDOW)

    def for_labels(self, starts: int, replies: int) -> Self:
        """A copy that weighs pseudo-labels the less, the more links are known.

        An export that records only replies, or only starts, would teach that there is nothing else.
        Labels are scarcer than messages, and so take more dropout.
        """
        weight = max(1 - min(starts, replies) / _ENOUGH, 0.0) ** 2
        return self.but(
            pseudo_label_weight=weight, mention_masking=0.1 + 0.6 * weight, dropout=0.3 - 0.2 * weight
        )

    def sized_for(self, stretches: int, scored: int, read: int) -> Self:
        """A copy with a few hundred scored messages in a batch, for as many epochs as they bear."""
        batch_size = min(round(256 * stretches / scored), 768 * stretches // read, stretches // 16)
        return self.but(batch_size=max(batch_size, 1), epochs=min(max(round(500_000 / scored), 1), 8))
