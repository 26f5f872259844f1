"""A router whose vectors and answers can be worked out by hand."""

import zlib
from types import SimpleNamespace

import numpy as np
from scipy.special import softmax

from kdc.answers import Route, Scored
from kdc.routing.tools.names import ToolNames

WIDTH = 2048


class BagRouter:
    """A vector is a bag of words. A domain's logit is 2 for each time that the text names it, and 1 more if
    it is enabled, or named in the history. `in_scope` is the share of the words that name a domain."""

    threshold, backbone = 0.3, SimpleNamespace(scores=lambda logits: softmax(logits, 1))

    def __init__(self, *domains):
        self.domains, self.metadata = list(domains), {"width": WIDTH}
        self.tool_names, self.read = ToolNames(domains, domains), []

    def _logits(self, row):
        words, hints = row.text.split(), {*row.enabled, *" ".join(row.history).split()}
        return np.array([2 * words.count(name) + (name in hints) for name in self.domains])

    def _in_scope(self, row):
        return sum(word in self.domains for word in row.text.split()) / max(len(row.text.split()), 1)

    def route(self, text, enabled, history, top):
        return next(self.route_all([SimpleNamespace(text=text, enabled=enabled, history=history)], top))

    def route_all(self, rows, top=5, only_enabled=False):
        for row in rows:
            scores, in_scope = softmax(self._logits(row)), self._in_scope(row)
            ranked = tuple(Scored(self.domains[n], scores[n]) for n in np.argsort(-scores, kind="stable"))
            best = ranked[0].domain if in_scope > self.threshold else None
            yield Route(best, ranked[0].score, in_scope, ranked[:top], {})

    def infer(self, rows, split):
        self.read += [(row.text, split) for row in rows]
        vectors = np.zeros((len(rows), WIDTH))
        for vector, row in zip(vectors, rows, strict=True):
            vector[[zlib.crc32(word.encode()) % WIDTH for word in row.text.split()]] = 1
            vector /= max(np.linalg.norm(vector), 1)
        logits = np.array(list(map(self._logits, rows)))
        data = SimpleNamespace(logits=-np.sort(-logits), in_scope=list(map(self._in_scope, rows)))
        return data, vectors, None, logits.argmax(1)
