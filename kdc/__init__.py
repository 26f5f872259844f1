"""Personalised routing and dialogue context selection.

Names are imported on first use, so that `import kdc` does not load TensorFlow.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from kdc.datasets.invocations import extract_invocations as extract_invocations
    from kdc.datasets.resampling import resample_inclusion as resample_inclusion
    from kdc.datasets.sources import iter_conversations as iter_conversations
    from kdc.datasets.sources import iter_utterances as iter_utterances
    from kdc.datasets.sources import read_conversations as read_conversations
    from kdc.datasets.sources import read_examples as read_examples
    from kdc.datasets.sources import read_utterances as read_utterances
    from kdc.dialogue.model import DialogueModel as DialogueModel
    from kdc.errors import KdcError as KdcError
    from kdc.inspection.explaining import Explainer as Explainer
    from kdc.inspection.traffic import review as review
    from kdc.linking.model import ReplyLinker as ReplyLinker
    from kdc.loading import load as load
    from kdc.readers import iter_messages as iter_messages
    from kdc.readers.tools import read_tools as read_tools
    from kdc.records import Conversation as Conversation
    from kdc.records import Message as Message
    from kdc.records import Tool as Tool
    from kdc.records import Utterance as Utterance
    from kdc.routing.model import DomainClassifier as DomainClassifier
    from kdc.serving.export import export as export
    from kdc.splitting import split as split
    from kdc.splitting import split_chats as split_chats
    from kdc.spool import Spool as Spool
    from kdc.trimming import select as select
    from kdc.trimming import trim as trim

_HOMES = {
    "Conversation": "records",
    "DialogueModel": "dialogue.model",
    "DomainClassifier": "routing.model",
    "Explainer": "inspection.explaining",
    "KdcError": "errors",
    "Message": "records",
    "ReplyLinker": "linking.model",
    "Spool": "spool",
    "Tool": "records",
    "Utterance": "records",
    "export": "serving.export",
    "extract_invocations": "datasets.invocations",
    "iter_conversations": "datasets.sources",
    "iter_messages": "readers",
    "iter_utterances": "datasets.sources",
    "load": "loading",
    "read_conversations": "datasets.sources",
    "read_examples": "datasets.sources",
    "read_tools": "readers.tools",
    "read_utterances": "datasets.sources",
    "resample_inclusion": "datasets.resampling",
    "review": "inspection.traffic",
    "select": "trimming",
    "split": "splitting",
    "split_chats": "splitting",
    "trim": "trimming",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name in ("layers", "trimming"):
        return import_module(f"kdc.{name}")
    if name in _HOMES:
        return getattr(import_module(f"kdc.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'kdc' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "layers"]
