"""A page on which a router's owner labels its traffic.

A request or a whole group gets one of the router's labels, "Out of scope", or a new name. A request can be
unticked from its group. The labels are kept in the browser's local storage, so a reload loses none, and a
page that is made from other requests starts empty. It holds the 100 largest groups, and the first 1,000
suspects and overlaps. It shows a group's 100 most typical requests, and the group's label goes to the rest
too.

"Download CSV" saves each labelled request once, with any `enabled`, `history` and `group` that it had. A cell
that a spreadsheet could take for a formula starts with a tab, which kdc drops when it reads the file. A
spreadsheet may still take digits alone for a number, so give kdc the download itself where leading zeros
matter.
"""

from collections.abc import Sequence
from hashlib import blake2b

import orjson

from kdc.inspection.traffic import Review
from kdc.readers.rows import located
from kdc.reports.page import render

MAX_GROUPS = 100
MAX_MEMBERS = 100  # That are shown of a group. Its label goes to the others too.
MAX_LISTED = 1_000  # Suspects, and overlaps.


def review_page(review: Review, domains: Sequence[str]) -> str:
    """The review as HTML. The router's domains are offered as labels."""
    groups = review.groups[:MAX_GROUPS]
    held = {each.row: (each, None) for each in review.to_label} | {
        each.row: (each, number) for number, group in enumerate(groups) for each in group.requests
    }
    enabled: dict[tuple[str, ...], int] = {}  # An agent offers the same long list with every request.
    requests = [
        {
            "row": row,
            "cluster": number,
            "text": each.text,
            "enabled": enabled.setdefault(each.enabled, len(enabled)),
            "history": each.history,
            "group": each.group,
        }
        for row, (each, number) in sorted(held.items())
    ]
    data = {"requests": requests, "enabled": list(enabled), "domains": list(domains)}
    return render(
        "review.html",
        {},
        review=review,
        groups=groups,
        # A browser may give all local files one store, so the labels are kept under the requests' digest.
        data=data | {"digest": blake2b(orjson.dumps(requests), digest_size=16).hexdigest()},
        located=located,
        max_members=MAX_MEMBERS,
        max_listed=MAX_LISTED,
    )
