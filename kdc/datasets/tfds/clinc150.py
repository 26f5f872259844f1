"""CLINC150 (Larson et al. 2019, CC BY 3.0), from `data/data_full.json`."""

import json
from collections.abc import Iterator
from pathlib import Path

from kdc.datasets.tfds.corpus import Corpus
from kdc.records import Utterance

_KEYS = {"train": "train", "validation": "val", "test": "test"}


class Clinc150(Corpus):
    """Requests to an assistant, with 150 intents and `oos` for those out of scope."""

    HOMEPAGE = "https://github.com/clinc/oos-eval"
    LICENSE = "CC BY 3.0"
    CITATION = """@inproceedings{larson2019clinc,
  title = {An Evaluation Dataset for Intent Classification and Out-of-Scope Prediction},
  author = {Stefan Larson and Anish Mahendran and Joseph J. Peper and Christopher Clarke and Andrew Lee and
    Parker Hill and Jonathan K. Kummerfeld and Kevin Leach and Michael A. Laurenzano and Lingjia Tang and
    Jason Mars},
  booktitle = {Proceedings of EMNLP-IJCNLP},
  year = {2019},
  pages = {1311--1316},
  doi = {10.18653/v1/D19-1131}
}"""
    URL = "https://raw.githubusercontent.com/clinc/oos-eval/828f8093932c8fe6ca7936c3d2e52903b1c523de/data/"
    DATA_FOLDER = "data"
    PATTERNS = dict.fromkeys(_KEYS, "data_full.json")
    record = Utterance

    def _read(self, path: Path, split: str) -> Iterator[Utterance]:
        data, key = json.loads(path.read_bytes()), _KEYS[split]
        for text, label in data[key] + data[f"oos_{key}"]:
            yield Utterance(text, label)
