"""KdConv."""

import json
from collections.abc import Iterator
from pathlib import Path

import tensorflow_datasets as tfds

from kdc.datasets.tfds.corpus import Corpus, split_patterns
from kdc.records import Conversation, Message


class KdConv(Corpus):
    """Chinese conversations about film, music and travel, without their knowledge graphs."""

    name = "kdconv"
    HOMEPAGE = "https://github.com/thu-coai/KdConv"
    LICENSE = "Apache-2.0"
    CITATION = """@inproceedings{zhou2020kdconv,
  title = {{KdConv}: A {Chinese} Multi-domain Dialogue Dataset Towards Multi-turn Knowledge-driven
    Conversation},
  author = {Hao Zhou and Chujie Zheng and Kaili Huang and Minlie Huang and Xiaoyan Zhu},
  booktitle = {Proceedings of ACL},
  year = {2020},
  pages = {7098--7108},
  doi = {10.18653/v1/2020.acl-main.635}
}"""
    URL = f"{HOMEPAGE}/archive/master.zip"
    DATA_FOLDER = "data"
    PATTERNS = split_patterns("*/{}.json")
    BUILDER_CONFIGS = tuple(tfds.core.BuilderConfig(name) for name in ("all", "film", "music", "travel"))
    record = Conversation

    def _read(self, path: Path, split: str) -> Iterator[Conversation]:
        topic = path.parent.name
        if self.builder_config.name not in ("all", topic):
            return
        for number, conversation in enumerate(json.loads(path.read_bytes())):
            # The files name no speakers. Two people take turns.
            turns = enumerate(conversation["messages"])
            messages = tuple(Message(turn["message"], "ab"[at % 2]) for at, turn in turns)
            yield Conversation(messages, f"{topic}-{path.stem}-{number}")
