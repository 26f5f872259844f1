"""Setting a router's vectors from tools' descriptions."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from kdc.errors import KdcError
from kdc.limits import MAX_TOOLS, too_large
from kdc.readers.tools import read_tools
from kdc.records import Tool, Utterance
from kdc.routing.tools.descriptions import describe, importance, shared_vector
from kdc.serving.graph import EagerRuntime

# By the number of tools. The more there are, the better one of them matches by chance.
_THRESHOLDS = {8: 0.475, 200: 0.572, 10_000: 0.62}


def as_tools(source: Any) -> list[Tool]:
    """From anything that `read_tools` takes. What it has given is not read, and noted on, again."""
    read = isinstance(source, list | tuple) and all(isinstance(each, Tool) for each in source)
    distinct = read and len({tool.domain for tool in source}) == len(source)
    tools = list(source) if distinct else read_tools(source)
    if len(tools) > MAX_TOOLS:
        raise too_large("The list", len(tools), MAX_TOOLS, "tools")
    for tool in tools:
        if not Utterance("", tool.domain).domains:
            raise KdcError(f"A tool cannot be named {tool.domain!r}, which stands for no tool; leave it out.")
    return tools


def initialize_tools(model: Any, tools: Sequence[Tool]) -> None:
    """There is a tool for each of the model's domains, in their order."""
    head, matcher = model.backbone.head, model.backbone.tools
    found, frequencies = describe(tools, runtime := EagerRuntime(model.new_graph()))
    matcher.importance.assign(importance(model.tokenizer.spellings, frequencies, len(tools)))
    matcher.shared.assign(shared_vector(found.vectors, model.tokenizer.pieces, runtime))
    matcher.terms.assign(found.terms)
    matcher.term_weights.assign(found.weights)
    head.attention.vectors.assign(vectors := np.asarray(matcher.centred(found.vectors)))
    head.centres.assign(vectors)
    head.assume_bonus()
    model.threshold = float(
        np.interp(np.log(len(tools)), np.log(list(_THRESHOLDS)), list(_THRESHOLDS.values()))
    )
