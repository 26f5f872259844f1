"""What every side is given: the corpora, the trained models, and how long to measure."""

import gzip
import json
import pickle
import random
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from benchmarks.common import built
from benchmarks.speed.measuring import in_own_process, launch

# Each model's file, as the other benchmarks name it, and the `kdc train` that makes it.
MODELS = {
    "router": ("best-skills-70.keras", "domains", "skills-70/{}.jsonl.gz"),
    "speaker": ("dialogue sgd-chat abdcs.keras", "dialogue", "sgd-chat/{}.jsonl.gz", "--variant", "abdcs"),
    "linker": ("links-labelled.keras", "links", "ubuntu-irc/{}"),
}


@dataclass(frozen=True)
class Bench:
    data: Path
    runs: Path
    scratch: Path  # Lasts for this run.
    given: dict[str, Path | None]
    repeats: int
    smoke: bool

    def size(self, full, smoke=2):
        return smoke if self.smoke else full

    def file(self, corpus, split):
        return built(self.data, corpus) / f"{split}.jsonl.gz"

    def records(self, corpus, split, count=None):
        """The first records of a split, as dicts."""
        with gzip.open(self.file(corpus, split)) as lines:
            return list(map(json.loads, islice(lines, count)))

    def sample(self, corpus, split, count):
        records = self.records(corpus, split)
        return random.Random(0).sample(records, count or len(records))

    def write(self, name, records):
        """A JSON Lines file for a command to read."""
        with (path := self.scratch / f"{name}.jsonl").open("w") as file:
            file.writelines(json.dumps(record) + "\n" for record in records)
        return path

    def model(self, name):
        """A `.keras` file, which is trained if it is neither given nor on record."""
        file, family, data, *options = MODELS[name]
        path = self.given[name] or self.runs / file
        if not (self.given[name] or path.exists()):
            built(self.data, data.partition("/")[0])
            train, dev = (self.data / data.format(split) for split in ("train", "dev"))
            launch("kdc", "train", family, train, "--dev", dev, "-o", path, *options)
        return path

    def export(self, name):
        """That model's SavedModel, made once in each run so that it holds today's code."""
        if not (version := self.scratch / name / "1").exists():
            launch("kdc", "export", self.model(name), version.parent)
        return version

    def litert(self):
        """The router's LiteRT folder, which is likewise made anew."""
        if not (folder := self.scratch / "litert").exists():
            launch("kdc", "export", self.model("router"), folder, "--format", "litert")
        return folder

    def handover(self, maker, *inputs, keep=True):
        """What a peer needs from kdc to do equal work. It is made apart, so that no peer loads TensorFlow."""
        folder = self.runs / "speed" if keep and not self.smoke else self.scratch
        path = folder / f"{' '.join([maker.partition(':')[2], *inputs])}.pickle"
        if not path.exists():
            path.write_bytes(pickle.dumps(in_own_process(maker, self, *inputs)))
        return pickle.loads(path.read_bytes())
