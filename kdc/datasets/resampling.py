"""Setting the share of rows whose label is enabled, as in section 3.1 of Kim and Kim (2018).

Users who name a skill have usually enabled it: in over 90% of the paper's pairs, where its live traffic was
nearer 70%. Figures on such pairs overrate a model that leans on the enabled set. Lowering the share is
costly, as from 90% to 70% a third of the rows are left.
"""

import logging
import random
from collections.abc import Sequence

from kdc.errors import KdcError
from kdc.records import OUT_OF_SCOPE, Utterance

log = logging.getLogger(__name__)


def resample_inclusion(rows: Sequence[Utterance], share: float, seed: int = 0) -> list[Utterance]:
    """Drop as few rows as it takes, at random, for `share` of them to have their label enabled.

    The rows keep their order. Out-of-scope rows all stay, and do not count toward the share.
    """
    if not 0 <= share <= 1:
        raise KdcError(f"The inclusion share must be from 0 to 1, such as 0.7 for 70%. Got {share}.")
    if unlabelled := sum(row.label is None for row in rows):
        raise KdcError(f"{unlabelled} of {len(rows)} rows have no label. Resampling needs one on each row.")
    in_scope = [index for index, row in enumerate(rows) if row.label not in OUT_OF_SCOPE]
    included = [index for index in in_scope if rows[index].label in rows[index].enabled]
    excluded = [index for index in in_scope if rows[index].label not in rows[index].enabled]

    sides = [(included, share), (excluded, 1 - share)]
    total = min(len(side) / part for side, part in sides if part)  # The scarcer side stays whole.
    if not total:
        raise KdcError(
            f"No choice of rows has a share of {share:g}: {len(included)} have their label in `enabled`, and "
            f"{len(excluded)} do not. Check that `enabled` spells the names as `label` does."
        )
    draw = random.Random(seed)
    dropped = {index for side, part in sides for index in draw.sample(side, len(side) - round(total * part))}
    kept = [row for index, row in enumerate(rows) if index not in dropped]

    reached = round(total * share) / (len(in_scope) - len(dropped))
    log.info(
        f"Kept {len(kept):,} of {len(rows):,} rows. The label is enabled in {reached:.1%}, "
        f"where it was in {len(included) / len(in_scope):.1%}."
    )
    if lost := {row.label for row in rows} - {row.label for row in kept}:
        log.warning(f"Labels with no rows left: {len(lost):,}, such as {min(map(str, lost))!r}.")
    return kept
