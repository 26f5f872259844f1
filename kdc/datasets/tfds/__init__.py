"""tensorflow-datasets builders for five public corpora, and the `tfds:` names that load them as records."""

from kdc.datasets.tfds.banking77 import Banking77
from kdc.datasets.tfds.clinc150 import Clinc150
from kdc.datasets.tfds.kdconv import KdConv
from kdc.datasets.tfds.loading import load_conversations, load_utterances
from kdc.datasets.tfds.sgd import SchemaGuidedDialogue
from kdc.datasets.tfds.ubuntu_irc import UbuntuIrc

__all__ = [
    "Banking77",
    "Clinc150",
    "KdConv",
    "SchemaGuidedDialogue",
    "UbuntuIrc",
    "load_conversations",
    "load_utterances",
]
