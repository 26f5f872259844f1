"""How well replies were linked and threads found, by the measures of Kummerfeld et al. (2019).

These are the keys of `kdc evaluate`, in percent and pooled over conversations.

- `link_precision`, `link_recall`, `link_f1`: over (message, parent) pairs. A thread's start links to itself,
  and a message may have several true parents.
- `vi`: `100 (1 − VI / log n)`, where VI is the variation of information between the true and the found
  threads of n messages.
- `one_to_one`: the messages that overlap under the best one-to-one matching of true and found threads.
- `exact_f1`: the F1 of threads found exactly, single messages left out. It is 100 when both sides have only
  single messages.

A thread is a connected component of links. Only messages with `parents` or a `thread` are scored. Any other
message can still be a parent, and so joins its replies into one thread.
"""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np

from kdc.answers import Link
from kdc.errors import KdcError
from kdc.evaluation.routing import percent
from kdc.records import Conversation, Message

Edge = tuple[int, int]


def link_figures(conversations: Sequence[Conversation], links: Sequence[Sequence[Link]]) -> dict[str, float]:
    """Score `links[c]`, a link for each message of conversation c, in percent and pooled.

    Link metrics cover the messages with `parents`, and are left out when there are none. Thread metrics
    also cover those with only a `thread`.
    """
    right = guessed = true = offset = 0
    true_threads: list[int] = []
    found_threads: list[int] = []
    for conversation, found in zip(conversations, links, strict=True):
        messages = conversation.messages
        if len(found) != len(messages):
            raise KdcError(f"Got {len(found)} links for a conversation of {len(messages)} messages.")
        replies = {(i, parent) for i, message in enumerate(messages) for parent in message.parents or ()}
        guesses = {(link.index, link.parent) for link in found if messages[link.index].parents}
        right, guessed, true = right + len(replies & guesses), guessed + len(guesses), true + len(replies)

        # Reply labels say nothing of where unscored messages lead, so guesses about those join nothing.
        # Thread labels do reach across such messages, and then so may the guesses.
        if same_thread := _same_thread(messages):
            guesses = {(link.index, link.parent) for link in found}
        scored = [i for i, message in enumerate(messages) if message.parents or message.thread is not None]
        true_threads.extend(offset + _components(replies | same_thread, len(messages))[scored])
        found_threads.extend(offset + _components(guesses, len(messages))[scored])
        offset += len(messages)

    if not true_threads:
        raise KdcError("No message has `parents` or a `thread`, so there is nothing to score links against.")
    metrics = {}
    if true:
        metrics["link_precision"] = 100 * right / guessed
        metrics["link_recall"] = 100 * right / true
        metrics["link_f1"] = 200 * right / (guessed + true)
    return metrics | _thread_metrics(true_threads, found_threads)


def selection_recall(
    conversations: Sequence[Conversation], kept: Sequence[Sequence[Collection[int]]]
) -> float:
    """The percent of replies with a true parent in `kept[c][i]`, the indices kept for message i."""
    hits = [
        not parents.isdisjoint(indices)
        for conversation, kept_for in zip(conversations, kept, strict=True)
        for index, (message, indices) in enumerate(zip(conversation.messages, kept_for, strict=True))
        if (parents := set(message.parents or ()) - {index})
    ]
    if not hits:
        raise KdcError("No message names an earlier one in `parents`, so there is no reply to score.")
    return percent(hits)


def _same_thread(messages: Sequence[Message]) -> set[Edge]:
    """Join each message that has a `thread` to the first one of that thread."""
    first: dict[str, int] = {}
    return {(i, first.setdefault(m.thread, i)) for i, m in enumerate(messages) if m.thread is not None}


def _components(edges: Iterable[Edge], size: int) -> np.ndarray:
    """A number below `size` for each message, shared by those that the edges connect."""
    from scipy import sparse  # Here and below, as a serving-only install has no SciPy.

    children, parents = np.array(list(edges), int).reshape(-1, 2).T
    graph = sparse.coo_array((np.ones(children.size), (children, parents)), shape=(size, size))
    return sparse.csgraph.connected_components(graph, directed=False)[1]


def _thread_metrics(true_threads: Sequence[int], found_threads: Sequence[int]) -> dict[str, float]:
    """Compare two partitions of the same messages."""
    from scipy import sparse

    n = len(true_threads)
    _, true, true_sizes = np.unique(true_threads, return_inverse=True, return_counts=True)
    _, found, found_sizes = np.unique(found_threads, return_inverse=True, return_counts=True)
    overlaps = sparse.coo_array((np.ones(n), (true, found)))
    overlaps.sum_duplicates()
    shared, of_true, of_found = overlaps.data, true_sizes[overlaps.row], found_sizes[overlaps.col]

    variation = float(shared @ np.log(of_true / shared * of_found / shared)) / n
    identical = int(((shared == of_true) & (shared == of_found) & (shared > 1)).sum())
    threads = int((true_sizes > 1).sum() + (found_sizes > 1).sum())
    return {
        "vi": 100 * max(0.0, 1 - variation / float(np.log(max(n, 2)))),
        "one_to_one": 100 * _best_matching(overlaps) / n,
        "exact_f1": 200 * identical / threads if threads else 100.0,
    }


def _best_matching(overlaps: Any) -> float:
    """The most overlap that pairing rows with columns, one to one, can keep."""
    from scipy import sparse

    # The solver must match every row, and reads 0 as no edge. So each row gets a spare column, and each
    # edge is worth one more than its overlap.
    rows = overlaps.shape[0]
    edges = sparse.csr_array((overlaps.data + 1, overlaps.coords))
    worth = sparse.hstack([edges, sparse.eye_array(rows)], format="csr")
    return float(worth[sparse.csgraph.min_weight_full_bipartite_matching(worth, maximize=True)].sum()) - rows
