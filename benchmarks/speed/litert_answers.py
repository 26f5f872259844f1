"""A router's answers from its LiteRT folder, without TensorFlow."""

from statistics import median

import kdc
from benchmarks.speed.measuring import launch
from benchmarks.speed.workloads import routing_figures


def route(bench):
    model = kdc.load(bench.litert())
    return routing_figures(
        bench,
        lambda row: model.route(**row),
        lambda rows: list(model.route_all(kdc.Utterance(**row) for row in rows)),
    )


def start(bench):
    runs = [launch("kdc", "route", bench.litert(), "--text", "will it rain") for _ in range(bench.repeats)]
    return dict(zip(("time, s", "memory, MB"), map(median, zip(*runs, strict=True)), strict=True))
