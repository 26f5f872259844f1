"""The Ubuntu IRC disentanglement corpus (Kummerfeld et al. 2019, CC BY 4.0).

It is built from `data/{train,dev,test}/NAME.ascii.txt` and `NAME.annotation.txt`, at the commit that TFDS's
own `irc_disentanglement` uses. The checksums are from a copy of the corpus, and not from that commit's
archive.
"""

from pathlib import Path
from typing import ClassVar

from kdc import readers
from kdc.datasets.tfds.corpus import Corpus, split_patterns
from kdc.records import Conversation


class UbuntuIrc(Corpus):
    """Logs of #ubuntu with reply links, a conversation a log."""

    HOMEPAGE = "https://github.com/jkkummerfeld/irc-disentanglement"
    LICENSE = "CC BY 4.0"
    CITATION = """@inproceedings{kummerfeld2019irc,
  title = {A Large-Scale Corpus for Conversation Disentanglement},
  author = {Jonathan K. Kummerfeld and Sai R. Gouravajhala and Joseph Peper and Vignesh Athreya and
    Chulaka Gunasekara and Jatin Ganhotra and Siva Sankalp Patel and Lazaros Polymenakos and
    Walter S. Lasecki},
  booktitle = {Proceedings of ACL},
  year = {2019},
  pages = {3846--3856},
  doi = {10.18653/v1/P19-1374}
}"""
    URL = f"{HOMEPAGE}/archive/fd379e939133392840dc067824ae9d98e28d0123.zip"
    DATA_FOLDER = "data"
    PATTERNS = split_patterns("{}/*.txt")  # The annotations too, so that an edit to one is seen.
    # `*.a*.txt` is the ASCII logs and their annotations.
    CHECKSUMS: ClassVar = {
        "train/*.a*.txt": "ffddacd68cb3f25fd5a730f67e88823d549e1e915e086c995e491abeb20e1180",
        "dev/*.a*.txt": "f4e832939d553f481db2b6a788efd9a5c450aa84ab174e4036ad6d1d18fcf3c6",
        "test/*.a*.txt": "d0cc2655a34531d2eb9177a38877b728501d7eafb15f010820ac12266f438344",
    }
    record = Conversation

    def _read(self, path: Path, split: str) -> list[Conversation]:
        return readers.read_conversations(path) if path.name.endswith(".ascii.txt") else []
