"""The most that kdc takes. Each limit is far above real use, so passing one points to a broken file.

Input past a limit is refused. The exceptions are a tool's schema, which is read up to its limit and 100,000
characters, and a message of an LLM's API, of which a model sees the start and all is written back.
"""

from kdc.errors import KdcError

MAX_TEXT = 100_000
"""Characters in an utterance, a turn of history or a message."""
MAX_NAME = 1_000
"""Characters in a label, a speaker or any other name."""
MAX_ENABLED = 10_000
"""Enabled names of an utterance."""
MAX_TOOLS = 100_000
"""Tools of a router, or offered in one call."""
MAX_HISTORY = 1_000
"""Earlier turns of an utterance."""
MAX_NESTING = 100
"""Levels of lists and mappings in JSON and YAML."""
MAX_ALIASED = 100_000
"""Characters that a YAML file's aliases repeat, or the file's length if that is more."""
MAX_SUBSCHEMAS = 10_000
"""Subschemas and allowed values that are read of a tool's schema."""
MAX_LINE = 2**26
"""Characters in a line of a file that is read line by line."""
MAX_UNPACKED = 2**30
"""Bytes that a gzip, zip or Excel file unpacks to, however small it is."""
MAX_PACKING = 100
"""Beyond that, how many times its own size it unpacks to."""

TOO_DEEP = f"is nested past the limit of {MAX_NESTING} levels; flatten it"


def too_large(what: str, size: int, limit: int, unit: str) -> KdcError:
    """The refusal of something past its limit."""
    return KdcError(f"{what} has {size:,} {unit}, and the limit is {limit:,}; shorten it")
