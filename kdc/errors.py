"""The errors that a user can mend. The command line prints them without a traceback."""

from os import PathLike


class KdcError(ValueError):
    """A mistake in what kdc was given. The message names the cause and the remedy."""


class DataError(KdcError):
    """A fault in a data file, at a line of it where one is known."""

    def __init__(self, source: str | PathLike[str], problem: str, line: int | None = None) -> None:
        place = f"{source}, line {line}" if line is not None else f"{source}"
        super().__init__(f"{place}: {problem}")


class ModelError(KdcError):
    """A model file or folder that cannot be used."""
