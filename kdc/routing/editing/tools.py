"""Adding descriptions and examples to a router from tools."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from kdc.records import Tool, Utterance
from kdc.routing.editing.domains import Domains
from kdc.routing.tools.descriptions import describe, encode, unit
from kdc.routing.tools.usage import learn_words
from kdc.serving.graph import EagerRuntime

_ALIKE = 0.85  # The cosine from which a new vector joins one that the tool has.
_OWN_WEIGHT = 1.0  # In examples, that of a tool's vector so far in the one that they give it.


def add_to_tools(
    domains: Domains, tools: Sequence[Tool], rows: Sequence[Utterance], vocabulary: dict[str, Any]
) -> Any:
    """A description takes the place of the tool's old one. Its examples give it one more vector."""
    rows = list({(row.text, row.label): row for row in rows if row.domains}.values())
    used, labels = np.unique(domains.numbers(str(row.label) for row in rows), return_inverse=True)
    grown = domains.build(**vocabulary)
    arrays, matcher, runtime = domains.arrays, grown.backbone.tools, EagerRuntime(grown.new_graph())
    if tools:
        numbers, (found, _) = domains.numbers(tool.domain for tool in tools), describe(tools, runtime)
        described = np.asarray(matcher.centred(found.vectors))
        learnt = arrays["vectors"][numbers] - arrays["centres"][numbers]  # From the tool's use.
        arrays["vectors"][numbers], arrays["centres"][numbers] = unit(described + learnt), described
        arrays["terms"][numbers], arrays["term_weights"][numbers] = found.terms, found.weights
    if rows:
        sums = _OWN_WEIGHT * arrays["vectors"][used]
        np.add.at(sums, labels, encode([row.text for row in rows], runtime) - matcher.shared.numpy())
        domains.add_vectors(used.tolist(), unit(sums), absorbing=_ALIKE)
        token_ids = runtime["tokenize"]([row.text for row in rows])["token_ids"]
        examples = zip(token_ids, used[labels].tolist(), strict=True)
        learn_words(arrays["usage_terms"], arrays["usage_weights"], examples, grown.tokenizer.spellings)
        return domains.build(**vocabulary)  # With room for those vectors.
    domains.write(grown.backbone)
    return grown
