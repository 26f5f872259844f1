"""BANKING77 (Casanueva et al. 2020, CC BY 4.0), from `banking_data/{train,test}.csv`."""

from pathlib import Path
from typing import ClassVar

from kdc import readers
from kdc.datasets.tfds.corpus import Corpus
from kdc.records import Utterance

_COMMIT = "57ec275d8078af65b7731c2a98be812d844a6d6b"


class Banking77(Corpus):
    """Questions to a bank, with 77 fine-grained intents."""

    HOMEPAGE = "https://github.com/PolyAI-LDN/task-specific-datasets"
    LICENSE = "CC BY 4.0"
    CITATION = """@inproceedings{casanueva2020banking,
  title = {Efficient Intent Detection with Dual Sentence Encoders},
  author = {Iñigo Casanueva and Tadas Temcinas and Daniela Gerz and Matthew Henderson and Ivan Vulic},
  booktitle = {Proceedings of the 2nd Workshop on NLP for ConvAI},
  year = {2020},
  url = {https://arxiv.org/abs/2003.04807}
}"""
    URL = f"https://raw.githubusercontent.com/PolyAI-LDN/task-specific-datasets/{_COMMIT}/banking_data/"
    DATA_FOLDER = "banking_data"
    PATTERNS: ClassVar = {"train": "train.csv", "test": "test.csv"}
    record = Utterance

    def _read(self, path: Path, split: str) -> list[Utterance]:
        return readers.read_utterances(path, labelled=True)
