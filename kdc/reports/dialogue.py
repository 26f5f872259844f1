"""A page that shows which earlier turns each turn draws on.

It draws the first 100 conversations, and 30 turns of each.
"""

from collections.abc import Mapping, Sequence

from kdc.answers import Dependencies
from kdc.records import Conversation
from kdc.reports.heatmap import attention_grid
from kdc.reports.page import render

MAX_CONVERSATIONS = 100
MAX_TURNS = 30


def dialogue_page(
    conversations: Sequence[Conversation], dependencies: Sequence[Dependencies], figures: Mapping[str, float]
) -> str:
    """The metrics, and a dependency tree and attention map for each conversation, as HTML.

    Only the first `MAX_CONVERSATIONS` are drawn, so `dependencies` may stop there. It is empty for a
    model without attention.
    """
    shown = [
        (conversation, found.parents, attention_grid(found, MAX_TURNS).tolist())
        for conversation, found in zip(conversations[:MAX_CONVERSATIONS], dependencies, strict=False)
    ]
    return render("dialogue.html", figures, shown=shown, total=len(conversations))
