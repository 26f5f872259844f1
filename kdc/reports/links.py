"""A page that shows a chat's threads in colour, with an arc for each reply.

It shows the right parent where a link is known to be wrong, and a click on a message brings out its thread.
It draws the first 20,000 messages, and 5,000 of each conversation.
"""

from collections import Counter
from collections.abc import Mapping, Sequence

from kdc.answers import Link
from kdc.records import Conversation
from kdc.reports.page import render

MAX_MESSAGES = 20_000
MAX_MESSAGES_EACH = 5_000
_GOLDEN_ANGLE = 137.5  # Steps of this many degrees keep neighbouring threads' hues far apart.


def links_page(
    conversations: Sequence[Conversation],
    links: Sequence[Sequence[Link]],
    figures: Mapping[str, float] | None = None,
) -> str:
    """The conversations as HTML. `links[c]` has a link for each message of conversation c."""
    shown, room = [], MAX_MESSAGES
    for conversation, found in zip(conversations, links, strict=True):
        if room:
            drawn = found[: min(room, MAX_MESSAGES_EACH)]
            shown.append((conversation, drawn, _hues(drawn)))
            room -= len(drawn)
    return render(
        "links.html",
        figures or {},
        shown=shown,
        total=len(conversations),
        messages=sum(len(conversation.messages) for conversation in conversations),
    )


def _hues(links: Sequence[Link]) -> dict[int, int]:
    """A hue for each thread of more than one message."""
    threads = [thread for thread, size in Counter(link.thread for link in links).items() if size > 1]
    return {thread: round(260 + _GOLDEN_ANGLE * order) % 360 for order, thread in enumerate(threads)}
