"""What the benchmarks share: their arguments and corpora, a record of finished runs, and Markdown tables."""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path

from kdc.cli.quiet import ENVIRONMENT

os.environ.update(ENVIRONMENT | os.environ)  # As the commands do.

RUNS = Path(__file__).parent / "runs"


def arguments(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder of corpora, in which missing ones are built")
    parser.add_argument("--runs", type=Path, default=RUNS, help="where finished runs are kept")
    return parser


def built(data, name):
    """A corpus's folder. If it is missing, it is built from its public source, in a process of its own."""
    if not (folder := data / name).is_dir():
        words = [sys.executable, "-m", "benchmarks.corpora", data.absolute(), name]
        if status := subprocess.run(words, cwd=Path(__file__).parents[1]).returncode:
            sys.exit(status)
    return folder


def splits(folder, read):
    """Train, dev and test."""
    built(folder.parent, folder.name)
    return [read(folder / f"{split}.jsonl.gz") for split in ("train", "dev", "test")]


def command(*words):
    """Run kdc, and return what it printed and the seconds that it took."""
    start = time.perf_counter()
    printed = subprocess.run(
        [sys.executable, "-m", "kdc", *map(str, words)], stdout=subprocess.PIPE, check=True
    ).stdout
    return printed.decode(), time.perf_counter() - start


def once(folder, name, run, *inputs, **options):
    """Run something, unless its figures are on record. Delete the record to measure again."""
    record = folder / f"{name}.json"
    if not record.exists():
        figures = run(*inputs, **options)
        folder.mkdir(parents=True, exist_ok=True)
        record.write_text(json.dumps(figures))
    return json.loads(record.read_text())


def table(header, rows):
    print()
    for row in (header, ["---"] * len(header), *rows):
        print(
            "| " + " | ".join(f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in row) + " |"
        )
    print(flush=True)
