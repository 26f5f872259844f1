"""Time and peak memory of `kdc train domains --epochs 1` on sharded files made from skills-70.

python benchmarks/scale.py DATA_FOLDER [--sizes 1x 10x paper domains] [--recipes best paper]
"""

import gzip
import json
import random
import resource
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from itertools import count, islice
from multiprocessing import get_context
from pathlib import Path
from unittest import mock

from common import arguments, built, once, table

from kdc import cli
from kdc.cli.quiet import start_tensorflow

SHARD = 100_000
SIZES = {  # Rows and domains.
    "1x": (120_000, 1_000),
    "10x": (1_200_000, 1_000),
    "paper": (4_400_000, 1_000),
    "domains": (240_000, 10_000),
}


def copies(source, twins):
    """The rows over and over. Each later copy adds two random words to a text, so that few texts recur.

    A domain's rows take turns among `twins` sets of domain names, so a domain has as many times the rivals.
    """
    with gzip.open(source, "rt", encoding="utf-8") as file:
        rows = list(map(json.loads, file))
    words, draw = sorted({word for row in rows for word in row["text"].split()}), random.Random(0)
    seen = Counter()
    for copy in count():
        for row in rows:
            seen[row["label"]] += 1
            twin = f"_{seen[row['label']] % twins}" if twins > 1 else ""
            yield {
                "text": " ".join([row["text"], *draw.choices(words, k=2 if copy else 0)]),
                "label": row["label"] + twin,
                "enabled": [name + twin for name in row["enabled"]],
            }


def write_shards(folder, source, rows, domains):
    folder.mkdir()
    stream, shards = islice(copies(source, domains // 1_000), rows), -(-rows // SHARD)
    for shard in range(shards):
        with gzip.open(folder / f"train-{shard:05}-of-{shards:05}.jsonl.gz", "wt", compresslevel=1) as file:
            file.writelines(json.dumps(row) + "\n" for row in islice(stream, SHARD))


def measure(command):
    """Run a command in this process, and note when Keras's `fit` starts and ends."""
    times = [time.perf_counter()]
    start_tensorflow()
    import keras

    def timed(*inputs, fit=keras.Model.fit, **options):
        times.append(time.perf_counter())
        history = fit(*inputs, **options)
        times.append(time.perf_counter())
        return history

    with mock.patch.object(keras.Model, "fit", timed), mock.patch("sys.argv", ["kdc", *command]):
        try:
            cli.main()
        except SystemExit as ending:
            if ending.code:
                raise
    start, prepared, trained = times
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return [prepared - start, trained - prepared, time.perf_counter() - trained, peak / 1e9]


def train(shards, source, size, options):
    if not shards.exists():
        write_shards(shards, source, *size)
    command = ["train", "domains", str(shards), "-o", f"{shards}.keras", "--epochs", "1", *options]
    with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
        return fresh.submit(measure, command).result()


def main():
    parser = arguments(__doc__.splitlines()[0])
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--recipes", nargs="+", choices=["best", "paper"], default=["best", "paper"])
    given = parser.parse_args()
    source, results = built(given.data, "skills-70") / "train.jsonl.gz", []
    for name in given.sizes:
        with tempfile.TemporaryDirectory() as folder:
            for recipe in given.recipes:
                inputs = Path(folder, "shards"), source, SIZES[name], ["--recipe", recipe]
                *seconds, peak = once(given.runs, f"scale-{name}-{recipe}", train, *inputs)
                results.append([*(f"{n:,}" for n in SIZES[name]), recipe, *map(round, seconds), peak])
    table(
        ["Rows", "Domains", "Recipe", "Preparing, s", "The epoch, s", "Finishing, s", "Peak memory, GB"],
        results,
    )


if __name__ == "__main__":
    main()
