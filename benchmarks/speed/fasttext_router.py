"""fastText's speed beside its accuracy, on the text alone, with word bigrams and character 3- to 5-grams."""

import time

import fasttext

from benchmarks.speed.measuring import CORES, p50_milliseconds, pass_seconds
from benchmarks.speed.workloads import BATCH, batched
from kdc.records import OUT_OF_SCOPE


def route(bench, corpus):
    train, test = (
        [
            row
            for row in bench.sample(corpus, split, bench.size(None, 300))
            if row["label"] not in OUT_OF_SCOPE
        ]
        for split in ("train", "test")
    )
    labels = {name: f"__label__{n}" for n, name in enumerate(sorted({row["label"] for row in train}))}
    file = bench.scratch / "fasttext.txt"
    file.write_text("\n".join(f"{labels[row['label']]} {row['text'].lower()}" for row in train))
    settings = {"lr": 1.0, "wordNgrams": 2, "minn": 3, "maxn": 5, "bucket": 500_000, "verbose": 0}
    start = time.perf_counter()
    model = fasttext.train_supervised(
        str(file), epoch=25 if len(train) < 50_000 else 5, thread=CORES, **settings
    )
    seconds = time.perf_counter() - start

    def many(rows):
        return model.predict([" ".join(row["text"].lower().split()) for row in rows], k=5)[0]

    right = [found[0] == labels.get(row["label"]) for found, row in zip(many(test), test, strict=True)]
    some = test[: 16 * BATCH]
    return {
        "top-1, %": 100 * sum(right) / len(right),
        "training, s": seconds,
        "one request, ms": p50_milliseconds(lambda row: many([row]), some, bench.repeats),
        "batches of 128, utterances/s": len(some) / pass_seconds(many, batched(some, BATCH), bench.repeats),
    }
