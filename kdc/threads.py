"""Keeping the cores busy with calls that spend their time outside Python."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
_AT_ONCE = 2  # Each call's ops may use half of the cores.

Item = TypeVar("Item")
Result = TypeVar("Result")


def side_by_side(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Like `map`, but a few items ahead. A single item costs no thread."""
    stream = iter(items)
    first = list(islice(stream, _AT_ONCE))
    if len(first) < _AT_ONCE:
        yield from map(function, first)
        return
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        begun = deque(pool.submit(function, item) for item in first)
        for item in stream:
            begun.append(pool.submit(function, item))
            yield begun.popleft().result()
        yield from (future.result() for future in begun)


def batches(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    stream = iter(items)
    return iter(lambda: list(islice(stream, size)), [])
