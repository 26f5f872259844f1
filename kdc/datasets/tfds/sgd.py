"""Schema-Guided Dialogue (Rastogi et al. 2020, CC BY-SA 4.0), from `{train,dev,test}/dialogues_*.json`.

The config `chat` has conversations. In `routing`, a row is a user's turn: `label` is the service that answers
it, `enabled` the services used earlier in the dialogue, `history` up to 12 earlier turns of both speakers,
and `group` the dialogue. Plain `tfds:sgd` is whichever is wanted.

The validation and test splits hold services that the training split lacks, which a router counts as misses.
To score only known services, divide one split with `kdc.split`, which keeps a dialogue whole.

Only the training files and `dev/dialogues_008.json` have checksums. The first is from the list that
lukifer23/LoopQwen-MLX publishes for the commit.
"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar

import tensorflow_datasets as tfds

from kdc.datasets.tfds.corpus import Corpus, Record, split_patterns
from kdc.records import Conversation, Message, Utterance

HISTORY_TURNS = 12


class SchemaGuidedDialogue(Corpus):
    """Dialogues between a user and an assistant that calls on services."""

    name = "sgd"  # TFDS's own `schema_guided_dialogue` drops frames.
    HOMEPAGE = "https://github.com/google-research-datasets/dstc8-schema-guided-dialogue"
    LICENSE = "CC BY-SA 4.0"
    CITATION = """@inproceedings{rastogi2020sgd,
  title = {Towards Scalable Multi-Domain Conversational Agents: The Schema-Guided Dialogue Dataset},
  author = {Abhinav Rastogi and Xiaoxue Zang and Srinivas Sunkara and Raghav Gupta and Pranav Khaitan},
  booktitle = {Proceedings of AAAI},
  year = {2020},
  pages = {8689--8696}
}"""
    URL = f"{HOMEPAGE}/archive/e852981ae34990f4358979625854259302feaa78.zip"
    DATA_FOLDER = "."
    PATTERNS = split_patterns("{}/dialogues_*.json")
    CHECKSUMS: ClassVar = {
        "train/dialogues_*.json": "4d6bac26a1bd03405b02cb5ffedf27f96dc5c6d2c5bc6bbd1363c7c71561cabf",
        "dev/dialogues_008.json": "2343e94fc5d42ceb8f308ec2a864a289e35d889cdc3506e0b88357a81b16a2b7",
    }
    BUILDER_CONFIGS = (
        tfds.core.BuilderConfig("routing", description="A user's turn, and the service that answers it."),
        tfds.core.BuilderConfig("chat", description="A whole dialogue."),
    )

    @property
    def record(self) -> type[Record]:
        return Utterance if self.builder_config.name == "routing" else Conversation

    @classmethod
    def config_for(cls, record: type[Record]) -> str:
        return "routing" if record is Utterance else "chat"

    def _read(self, path: Path, split: str) -> Iterator[Record]:
        for dialogue in json.loads(path.read_bytes()):
            name = f"{path.parent.name}-{dialogue['dialogue_id']}"  # Splits share ids.
            turns = dialogue["turns"]
            if self.record is Utterance:
                yield from _requests(turns, name)
            else:
                messages = (Message(turn["utterance"], turn["speaker"].lower()) for turn in turns)
                yield Conversation(tuple(messages), name)


def _requests(turns: list[dict[str, Any]], group: str) -> Iterator[Utterance]:
    texts = [turn["utterance"] for turn in turns]
    used: set[str] = set()
    for at, turn in enumerate(turns):
        if turn["speaker"] == "USER":
            # "Thanks, and a car?" has a frame for each service, in either order. The answer has only one.
            answer = turns[at + 1] if at + 1 < len(turns) else turn
            history = tuple(texts[max(at - HISTORY_TURNS, 0) : at])
            service = answer["frames"][0]["service"]
            yield Utterance(texts[at], service, tuple(sorted(used)), history, group)
            used.add(service)
