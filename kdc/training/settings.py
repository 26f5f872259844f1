"""The settings that every model has."""

from collections.abc import Collection
from dataclasses import dataclass, fields, replace
from typing import Any, Self

from kdc.errors import KdcError


@dataclass(frozen=True)
class Settings:
    """A model's sizes and how it is trained. Each family adds its own, and has its own defaults for these.

    Args:
        word_width: The width of a word vector. A file of `vectors` brings its own.
        units: The width of the encoder, in each direction.
        dropout: The dropout rate in training.
        batch_size: That of the global batch. Unless it is given, small data gets a smaller one.
        learning_rate: The peak rate of the default optimizer, Adam.
        anneal: Whether the rate rises over the first 5% of the steps, and then falls linearly.
        epochs: For a `fit` that names none. None follows the size of the data.
        patience: The epochs without a better dev score after which training stops. None never stops it.
        seed: Decides the split, the first weights, the shuffling and dropout.
    """

    word_width: int = 128
    units: int = 128
    dropout: float = 0.2
    batch_size: int = 128
    learning_rate: float = 0.002
    anneal: bool = True
    epochs: int | None = None
    patience: int | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        for name in ("word_width", "units", "batch_size", "learning_rate", "epochs", "patience"):
            if (value := getattr(self, name)) is not None and not value > 0:
                raise KdcError(f"`{name}` must be positive, not {value!r}")
        if not 0 <= self.dropout < 1:
            raise KdcError(f"`dropout` must be at least 0 and below 1, not {self.dropout!r}")
        if not 0 <= self.seed < 2**31:
            raise KdcError(f"`seed` must be at least 0 and below 2**31, not {self.seed!r}")

    @classmethod
    def of(cls, given: "Self | dict[str, Any]") -> Self:
        return cls(**given) if isinstance(given, dict) else given

    def but(self, **changes: Any) -> Self:
        """A copy with some settings changed."""
        for name in changes:
            require("A setting", name, [field.name for field in fields(self)])
        return replace(self, **changes)


def require(what: str, value: object, choices: Collection[str]) -> None:
    if value not in choices:
        raise KdcError(f"{what} must be one of {', '.join(choices)}; not {value!r}")
