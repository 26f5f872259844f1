"""The Ubuntu IRC disentanglement corpus."""

from pathlib import Path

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
    URL = f"{HOMEPAGE}/zipball/fd379e9"
    DATA_FOLDER = "data"
    PATTERNS = split_patterns("{}/*.txt")  # The annotations too, so that an edit to one is seen.
    record = Conversation

    def _read(self, path: Path, split: str) -> list[Conversation]:
        return readers.read_conversations(path) if path.name.endswith(".ascii.txt") else []
