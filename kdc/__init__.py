"""Personalised routing and dialogue context selection.

Names are imported on first use, so that `import kdc` does not load TensorFlow.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from kdc.errors import KdcError as KdcError
    from kdc.records import Conversation as Conversation
    from kdc.records import Message as Message
    from kdc.records import Utterance as Utterance

_HOMES = {
    "Conversation": "records",
    "KdcError": "errors",
    "Message": "records",
    "Utterance": "records",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "layers":
        return import_module("kdc.layers")
    if name in _HOMES:
        return getattr(import_module(f"kdc.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'kdc' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "layers"]
