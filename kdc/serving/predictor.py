"""The base of what answers in Python, for a live model and an export alike. It needs no TensorFlow."""

from collections.abc import Callable, Iterable
from typing import Any, Protocol, Self


class Runtime(Protocol):
    """Runs a model's functions on lists and arrays, and returns their outputs as arrays by name."""

    def __contains__(self, name: str) -> bool: ...

    def __getitem__(self, name: str) -> Callable[..., dict[str, Any]]: ...


class Predictor:
    runtime: Any  # A `Runtime`.
    metadata: dict[str, Any]

    @classmethod
    def of(cls, runtime: Runtime, metadata: dict[str, Any]) -> Self:
        predictor = cls()
        predictor.runtime, predictor.metadata = runtime, metadata
        return predictor


def joined(items: Iterable[str]) -> str:
    """A list as the one string that a model takes. An empty item is a space, lest it be lost."""
    return "\n".join(item or " " for item in items)
