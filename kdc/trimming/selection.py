"""Keeping a number of earlier messages."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any

import numpy as np

from kdc.errors import KdcError
from kdc.hub import ENGLISH
from kdc.prompts import read_prompt
from kdc.trimming.groups import Groups
from kdc.trimming.scoring import scores
from kdc.trimming.terms import analyzer
from kdc.trimming.writing import read_writable, written


def select(messages: Any, keep: int, *, linker: Any = None, pretrained: str | None = ENGLISH) -> list[int]:
    """The indices, in order, of the `keep` earlier messages that the last one needs most.

    `messages` is a list or a whole request, of texts, dicts, records or an SDK's objects. System messages
    are never among those returned, and in a tool loop the user's task always is. A `kdc.ReplyLinker` adds
    its links. `pretrained` is the encoder whose word vectors find synonyms, or None for the words alone.
    """
    check_count("keep", keep)
    found = relevance(messages, linker=linker, pretrained=pretrained)
    return sorted(index for index in ranked(found)[:keep] if found[index] > -np.inf)


def relevance(messages: Any, *, linker: Any = None, pretrained: str | None = ENGLISH) -> np.ndarray:
    """The score by which `select` ranks each message but the last, as log odds.

    It is minus infinity for a system message, and infinity for the task of a tool loop.
    """
    return scores(read_prompt(messages), analyzer(pretrained), linker)[:-1]


def with_only(messages: Any, indices: Iterable[int]) -> Any:
    """The list or request with only these messages, those that always stay, and those that they need."""
    prompt = read_writable(messages)
    groups = Groups(prompt.entries)
    wanted = (index for index in positions("indices", indices, len(prompt.items)) if groups.may_keep(index))
    return written(prompt, groups.members_of(groups.needed_by([*groups.required, *wanted])))


def ranked(found: np.ndarray) -> list[int]:
    """Indices from the best score down. Of equals, the later comes first."""
    return np.argsort(found, kind="stable")[::-1].tolist()


def check_count(name: str, value: Any) -> None:
    if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < 0:
        raise KdcError(f"`{name}` must be a whole number of at least 0, not {value!r}")


def positions(name: str, indices: Any, count: int) -> list[int]:
    """Indices of messages. A negative one counts from the end."""
    found = list(indices) if isinstance(indices, Iterable) else None
    if found is None or not all(
        isinstance(index, Integral) and -count <= int(index) < count for index in found
    ):
        raise KdcError(
            f"`{name}` must be a list of indices among the {count:,} messages, not {indices!r:.60}"
        )
    return [int(index) % count for index in found]
