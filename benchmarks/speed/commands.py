"""Whole commands, from launch to exit, with their output going to a file."""

import gzip
import json
import tempfile
from itertools import cycle, islice
from pathlib import Path

from benchmarks.common import built
from benchmarks.speed.measuring import in_own_process, launch
from benchmarks.speed.workloads import prompts, rank_name, reply_name, requests

# The options with which `kdc train domains` reaches 95.3 top-1 on clinc150 soonest.
TO_ACCURACY = ("--recipe", "quick")

# Each command on next to no input, which shows its start-up. A word in braces is one of `_Props`.
SMALL_JOBS = {
    "help": "--help",
    "check": "check {utterances}",
    "prepare": "prepare resample {utterances} --inclusion 0.5",
    "evaluate": "evaluate {router} {utterances}",
    "add": "add {router} {new_domain} -o {output}.keras",
    "export": "export {router} {output}",
    "route-keras": "route {router} --text hello",
    "route-export": "route {router_export} --text hello",
    "reply": "reply {speaker} {conversation}",
    "link": "link {linker} {log}",
    "select": "select {linker} {log} --keep 5",
    "train-domains": "train domains {utterances} --dev {utterances} --epochs 1 -o {output}.keras",
    "train-dialogue": "train dialogue {conversation} --dev {conversation} --epochs 1 -o {output}.keras",
    "train-links": "train links {log} --dev {log} --unlabelled --epochs 1 -o {output}.keras",
    "demo": "demo -o {output}",
    "pipeline": "pipeline {config}",
}


class _Props:
    """The files that the small jobs name, each made when it is asked for."""

    def __init__(self, bench):
        self.bench = bench

    def __getitem__(self, name):
        bench = self.bench
        match name:
            case "utterances":
                return bench.write(name, bench.records("skills-70", "dev", 100))
            case "new_domain":
                return bench.write(
                    name, ({"text": f"feed my {pet}", "label": "pets"} for pet in ("cat", "dog"))
                )
            case "conversation":
                return bench.write(name, bench.records("sgd-chat", "dev", 1))
            case "log":
                return _irc_log(bench, 100)
            case "router_export":
                return bench.export("router")
            case "output":
                return Path(tempfile.mkdtemp(dir=bench.scratch), "output")
            case "config":
                data = {"data": str(self["utterances"]), "output": str(self["output"])}
                return bench.write(name, [{"kind": "domains", "settings": {"epochs": 1}, **data}])
        return bench.model(name)


def _irc_log(bench, messages):
    """One log of so many lines, from the corpus's logs end to end, over and over."""
    logs = cycle(sorted((built(bench.data, "ubuntu-irc") / "train").glob("*.ascii.txt")))
    lines = (line for log in logs for line in log.read_bytes().splitlines(keepends=True))
    with (path := bench.scratch / f"{messages}.log").open("wb") as file:
        file.writelines(islice(lines, messages))
    return path


def _cost(whole):
    return {"whole command, s": whole.seconds, "peak memory, MB": whole.megabytes}


def small_job(bench, name):
    """Each launch has a new output, so that none finds its work done."""
    words, props = SMALL_JOBS[name].split(), _Props(bench)
    return _cost(launch("kdc", *(word.format_map(props) for word in words)))


def _answering(bench, words, data, answers):
    """Run a command on a file, and make sure that it answered every row."""
    output = bench.scratch / "answers.jsonl"
    whole = launch("kdc", *words, data, output=output)
    with output.open("rb") as lines:
        if (found := sum(1 for _ in lines)) != answers:
            raise RuntimeError(f"kdc {words[0]} gave {found:,} answers for {answers:,} rows")
    return whole


def _on_records(bench, words, records, count):
    return _answering(bench, words, bench.write("rows", islice(cycle(records), count)), count)


def route(bench):
    """The rate leaves out start-up, which is the time for a file of one row."""
    words, rows, count = (
        ("route", bench.export("router")),
        requests(bench)["short"],
        bench.size(100_000, 5_000),
    )
    start, whole = (_on_records(bench, words, rows, each) for each in (1, count))
    return {"many short texts, utterances/s": (count - 1) / (whole.seconds - start.seconds), **_cost(whole)}


def reply(bench):
    """The same, after the longer openings."""
    (openings, candidates), figures = prompts(bench), {}
    turns, words, offered = (
        max(openings),
        ("reply", bench.export("speaker")),
        bench.scratch / "candidates.txt",
    )
    talks = [{"messages": [{"text": text} for text in talk]} for talk in openings[turns]]
    offered.write_text("\n".join(candidates))
    jobs = {reply_name(turns): (words, 1_000), rank_name(turns): ((*words, "--candidates", offered), 400)}
    for name, (job, count) in jobs.items():
        count = bench.size(count, 20)
        start, whole = (_on_records(bench, job, talks, each) for each in (1, count))
        figures[name] = 1000 * (whole.seconds - start.seconds) / (count - 1)
    return figures


def link(bench, messages):
    """The rate is of the whole command, start-up included."""
    messages = bench.size(messages, 1_000)
    whole = _answering(bench, ("link", bench.model("linker")), _irc_log(bench, messages), messages)
    return {"messages/s": messages / whole.seconds, **_cost(whole)}


def _clinc150(bench):
    if not bench.smoke:
        return [bench.file("clinc150", split) for split in ("train", "dev", "test")]
    few = bench.write("few", bench.sample("clinc150", "train", 20))
    (packed := few.with_suffix(".jsonl.gz")).write_bytes(gzip.compress(few.read_bytes()))
    return [packed] * 3


def to_accuracy(bench):
    (train, dev, test), model = _clinc150(bench), bench.scratch / "clinc150.keras"
    whole = launch("kdc", "train", "domains", train, "--dev", dev, "-o", model, *TO_ACCURACY)
    launch("kdc", "evaluate", model, test, "--json", output=(printed := bench.scratch / "figures.json"))
    return _cost(whole) | {"test top-1, %": json.loads(printed.read_text())["top1"]}


def minilm_to_accuracy(bench):
    (train, dev, test), model = _clinc150(bench), bench.scratch / "clinc150.pt"
    whole = launch(f"{__package__}.fine_tuning", train, dev, model)
    return _cost(whole) | in_own_process("fine_tuning:figures", model, test)
