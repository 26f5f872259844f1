"""KdConv (Zhou et al. 2020, Apache-2.0), from `data/{film,music,travel}/{train,dev,test}.json`.

Its configs are `all`, `film`, `music` and `travel`. The checksums are from two other projects' lists for the
commit, which agree.
"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import ClassVar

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
    URL = f"{HOMEPAGE}/archive/653db76432de09a004ba708a68f8bbd5500e6bec.zip"
    DATA_FOLDER = "data"
    PATTERNS = split_patterns("*/{}.json")
    CHECKSUMS: ClassVar = {
        "*/train.json": "cb7a9eb2c015c622546406fb80dce03b1ab2025ce2bd16b45752e5f43d1d5a74",
        "*/dev.json": "091c4fd7849a859f1fc56dfbe47dbb3b80b8e51f3277a6f99033c9a8e394f2ab",
        "*/test.json": "2bfd1de78ed76d3133929ec5ae05f8b2b9355d49cede9fe65f71398e899c5a94",
    }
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
