"""Keeping the cores busy with calls that spend their time outside Python."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from typing import TypeVar

from kdc.errors import KdcError

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
_AT_ONCE = 2  # Each call's ops may use half of the cores.

Item = TypeVar("Item")
Result = TypeVar("Result")


def side_by_side(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Like `map`, but a few items ahead. A single item costs no thread."""
    groups = batches(items, _AT_ONCE)
    first = next(groups, [])
    if len(first) < _AT_ONCE:
        yield from map(function, chain(first, chain.from_iterable(groups)))
        return
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        begun = deque(pool.submit(function, item) for item in first)
        try:
            for item in chain.from_iterable(groups):
                begun.append(pool.submit(function, item))
                yield begun.popleft().result()
        except KdcError:  # The items before a bad one keep their results.
            yield from (future.result() for future in begun)
            raise
        yield from (future.result() for future in begun)


def batches(
    items: Iterable[Item], size: int, weigh: Callable[[Item], int] = lambda _: 1
) -> Iterator[list[Item]]:
    """Lists of `size` items, or of fewer that weigh as much. Those before a bad one come before its error."""
    batch: list[Item] = []
    weight = 0
    try:
        for item in items:
            batch.append(item)
            if (weight := weight + weigh(item)) >= size:
                yield batch
                batch, weight = [], 0
    except KdcError:
        if batch:
            yield batch
        raise
    if batch:
        yield batch
