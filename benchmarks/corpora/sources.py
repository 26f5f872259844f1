"""Where each corpus comes from, whose work it is, and how its original files are got."""

import csv
import io
import json
import re
from contextlib import contextmanager
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

from kdc.datasets import tfds
from kdc.datasets.tfds.corpus import DOWNLOAD_ERRORS
from kdc.errors import DataError

GITHUB, RAW = "https://github.com/", "https://raw.githubusercontent.com/"


@dataclass(frozen=True)
class Source:
    """A repository on GitHub at a fixed commit, or a copy of it in `folder`."""

    name: str
    repository: str
    commit: str
    credit: str
    licence: str
    builder: type | None = None  # kdc's TFDS builder, which checks what it downloads.
    folder: Path | None = None

    @classmethod
    def of(cls, name, builder, credit):
        [commit] = re.findall("[0-9a-f]{40}", builder.URL)
        return cls(name, builder.HOMEPAGE.removeprefix(GITHUB), commit, credit, builder.LICENSE, builder)

    def __str__(self):
        return f"{self.credit}, {self.repository}, {self.licence}"

    def text(self, path):
        url = f"{RAW}{self.repository}/{self.commit}/{path}"
        with (
            self._getting(path),
            (self.folder / path).open("rb") if self.folder else urlopen(url, timeout=60) as file,
        ):
            return file.read().decode("utf-8-sig")

    def json(self, path):
        return json.loads(self.text(path))

    def json_lines(self, path):
        return [json.loads(line) for line in self.text(path).split("\n") if line.strip()]

    def csv(self, path):
        return csv_rows(self.text(path))

    def originals(self, config=None):
        """The builder, and its files for each TFDS split."""
        builder = self.builder(config=config, folder=self.folder)
        with self._getting("its data"):
            files = builder.original_files()
        self.require(split for split, paths in files.items() if not paths)
        return builder, files

    def require(self, missing):
        """Refuse part of a repository, which would silently give a smaller corpus."""
        if missing := list(missing):
            raise DataError(self.folder or self.repository, f"no files for {', '.join(missing)}")

    @contextmanager
    def _getting(self, what):
        try:
            yield
        except (*DOWNLOAD_ERRORS, HTTPException) as error:
            command = f"python -m benchmarks.corpora DATA NAME --source {self.name}=FOLDER"
            remedy = f"With a copy of {GITHUB}{self.repository}, run: {command}"
            raise DataError(self.name, f"could not get {what}: {error}\n{remedy}") from error


def csv_rows(text):
    return list(csv.DictReader(io.StringIO(text, newline="")))


SOURCES = {
    source.name: source
    for source in (
        Source.of("clinc150", tfds.Clinc150, "Larson et al. 2019"),
        Source.of("banking77", tfds.Banking77, "Casanueva et al. 2020"),
        Source.of("sgd", tfds.SchemaGuidedDialogue, "Rastogi et al. 2020"),
        Source.of("kdconv", tfds.KdConv, "Zhou et al. 2020"),
        Source.of("ubuntu-irc", tfds.UbuntuIrc, "Kummerfeld et al. 2019"),
        Source(
            "few-shot",
            "jianguoz/Few-Shot-Intent-Detection",
            "e8b107dee13eb81ac1414ce83f0aa0fa87abce99",
            "Zhang et al.",
            "under each corpus's licence",
        ),
        Source(
            "hint3",
            "hellohaptik/HINT3",
            "99965c892ea9a6801a87083d3861b0b04c91a4e7",
            "Arora et al. 2020",
            "ODbL 1.0",
        ),
        Source(
            "xsid",
            "mainlp/xsid",
            "761d926c3f2e9f6bea13192d2f39cec1d04d9777",
            "van der Goot et al. 2021",
            "CC BY-SA 4.0",
        ),
        Source(
            "metatool",
            "HowieHwong/MetaTool",
            "35e81bb7576826e980c80fed8f8c0a2b4a1e6fbb",
            "Huang et al. 2024",
            "MIT",
        ),
        Source(
            "bfcl",
            "ShishirPatil/gorilla",
            "6ea57973c7a6097fd7c5915698c54c17c5b1b6c8",
            "Berkeley Function Calling Leaderboard",
            "Apache-2.0",
        ),
        Source(
            "seal-tools",
            "fairyshine/Seal-Tools",
            "ce753ecd60ed08dd376984035de531ab8421f1c6",
            "Wu et al. 2024",
            "Apache-2.0",
        ),
        Source(
            "locomo",
            "snap-research/locomo",
            "e130f7ad198c5520c181b2f7488c7d66ee62feff",  # Other commits have other evidence.
            "Maharana et al. 2024",
            "CC BY-NC 4.0: for measuring only",
        ),
        Source(
            "cast2020",
            "daltonj/treccastweb",
            "86bb8c7b8eb3a2206445e7c9328630812a495ce4",
            "TREC CAsT 2020",
            "MIT",
        ),
        Source(
            "molweni",
            "HIT-SCIR/Molweni",
            "d8a43806bb70a4d80b8a4f4f2ef46e73789c9165",
            "Li et al. 2020",
            "Apache-2.0",
        ),
    )
}
