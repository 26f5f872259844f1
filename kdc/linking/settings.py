"""A linker's settings."""

from dataclasses import dataclass
from typing import Self

from kdc.errors import KdcError
from kdc.training.settings import Settings

MAX_WINDOW = 256
_ENOUGH = 200  # Known starts of threads, and as many replies, that outweigh all pseudo-labels.


@dataclass(frozen=True)
class LinkerSettings(Settings):
    """The keywords of `ReplyLinker.from_examples`, beside those of `Settings`.

    Here `batch_size` counts stretches of chat.

    Args:
        hidden: The width of the attention's hidden layers.
        vocabulary: The most word pieces that are learnt from the messages.
        pretrained: The encoder that word vectors start from, whose 12,000 commonest words join the
            vocabulary. `from_examples` names all-MiniLM-L6-v2, and warns and does without if it cannot be
            downloaded.
        window: How many earlier messages a parent is looked for in, system lines included, up to 256. A known
            parent beyond it counts as unknown in training, and as a miss in `kdc evaluate`.
        shortlist: How many of those are reranked.
        unlabelled: Whether links in the data are left unread.
        pseudo_label_weight: The weight of a message whose link is unknown. Unless it is given, it falls as
            labels grow, to 0 at 200 known starts and 200 known replies. An export that records only replies
            keeps it at 1, because it could not teach that threads start.
        mention_masking: The share of names that are masked in training where they open an exchange. The
            target still uses the name, which teaches what an unaddressed answer looks like.
        distillation: Times β, the share of each target that comes from the best earlier epoch.
        metadata_dropout: The share of stretches that lose their times, and their speakers.
    """

    word_width: int = 64
    units: int = 32
    hidden: int = 128
    vocabulary: int = 6_000
    pretrained: str | None = None
    window: int = 64
    shortlist: int = 10
    dropout: float = 0.1
    batch_size: int = 2
    learning_rate: float = 0.006

    unlabelled: bool = False
    pseudo_label_weight: float = 1.0
    mention_masking: float = (
        0.7  # The share of names that are masked in training, where they open an exchange.
    )
    distillation: float = 1.0
    metadata_dropout: float = 0.05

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
