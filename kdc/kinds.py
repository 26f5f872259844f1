"""The kinds of model, by the names that commands and configs give them."""

from importlib import import_module
from typing import Any, Literal

from kdc.errors import ModelError

Kind = Literal["domains", "dialogue", "links"]

# The name of each kind's class, as `kdc` offers it and saved models record it.
CLASS_NAMES = {"domains": "DomainClassifier", "dialogue": "DialogueModel", "links": "ReplyLinker"}
ENCODERS = ("bilstm", "bilstm-mean", "bilstm-max", "cnn", "sum")  # The kinds of `SentenceEncoder`.


def kind_of(model: Any) -> Kind:
    """The kind of a model, live or exported."""
    return "domains" if hasattr(model, "route") else "links" if hasattr(model, "link") else "dialogue"


def model_class(name: str) -> Any:
    """The class that a saved model names."""
    if name not in CLASS_NAMES.values():
        raise ModelError(f"it holds a {name}, which is no kdc model")
    return getattr(import_module("kdc"), name)
