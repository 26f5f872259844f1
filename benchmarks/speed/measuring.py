"""Clocks and processes. This imports nothing large, since a child's peak memory starts from its parent's."""

import importlib
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from statistics import median
from typing import NamedTuple

CORES = len(os.sched_getaffinity(0))


def seconds_of(work, *inputs):
    start = time.perf_counter()
    work(*inputs)
    return time.perf_counter() - start


def pass_seconds(work, items, repeats):
    """The median time of a pass over the items, after one pass that warms up."""
    passes = [sum(seconds_of(work, item) for item in items) for _ in range(1 + repeats)]
    return median(passes[1:])


def p50_milliseconds(work, items, repeats):
    """The median time for one item, after one pass that warms up."""
    calls = [seconds_of(work, item) for _ in range(1 + repeats) for item in items]
    return 1000 * median(calls[len(items) :])


def in_own_process(function, *inputs):
    """Call a `module:function` of this package in a new interpreter."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_call, function, *inputs).result()


def _call(function, *inputs):
    module, name = function.split(":")
    if module.startswith("kdc_"):
        importlib.import_module("kdc.cli.quiet").start_training(large_ops=name == "transformer")
    return getattr(importlib.import_module(f"{__package__}.{module}"), name)(*inputs)


class Launch(NamedTuple):
    seconds: float
    megabytes: float


def launch(module, *words, output=os.devnull):
    """Run `python -m module words`, and measure its time and its peak resident memory."""
    command = [sys.executable, "-m", module, *map(str, words)]
    with open(output, "wb") as printed, tempfile.TemporaryFile("w+") as notes:  # noqa: PTH123
        start = time.perf_counter()
        _, status, usage = os.wait4(subprocess.Popen(command, stdout=printed, stderr=notes).pid, 0)
        seconds = time.perf_counter() - start
        if status:
            notes.seek(0)
            raise RuntimeError(f"{' '.join(command)} failed:\n{notes.read()[-2000:]}")
    return Launch(seconds, usage.ru_maxrss * 1024 / 1e6)
