"""`kdc calibrate`: a router's threshold, from labelled traffic or by hand."""

import logging
from typing import Annotated

import typer

from kdc.cli import models, reading, writing
from kdc.errors import KdcError
from kdc.records import OUT_OF_SCOPE

log = logging.getLogger(__name__)


def calibrate(
    model: models.Saved,
    output: models.Output,
    data: Annotated[
        str | None, typer.Argument(help="Labelled requests that were not trained on, some of them oos.")
    ] = None,
    false_acceptance: Annotated[
        float | None, typer.Option(min=0, max=0.999, help="Accept this share of the out-of-scope rows.")
    ] = None,
    threshold: Annotated[
        float | None, typer.Option(min=0, max=1, help="Reject requests whose in_scope is at most this.")
    ] = None,
    columns: reading.Columns = None,
    encoding: reading.Encoding = None,
) -> None:
    """Set a router's threshold, by default so that it handles the most rows of DATA rightly."""
    from kdc.evaluation.routing import overall  # It brings NumPy, which `kdc --help` does without.

    if threshold is not None and false_acceptance is not None:
        raise KdcError("--threshold takes the place of --false-acceptance; give one of them")
    if data is None and threshold is None:
        raise KdcError("Give labelled requests as DATA, or a --threshold")
    output = writing.model(output, data)  # It may be MODEL, which the new one takes the place of.
    rows = [] if data is None else reading.utterances(data, columns, encoding, labelled=True)
    router = models.open_model(model, "calibrate", "give the .keras file of a router")
    old = router.threshold
    if rows:
        rows, known = list(map(router.tool_names.resolved, rows)), {*router.domains, *OUT_OF_SCOPE}
        if unknown := sum(known.isdisjoint(row.labels or [row.label]) for row in rows):
            log.warning(f"{unknown:,} rows have a label that the model lacks, and count as misses.")
        before = overall(rows, router.route_all(rows, top=1))
        router.calibrate(rows, false_acceptance=false_acceptance)
    if threshold is not None:
        router.threshold = threshold
    if rows:
        after = overall(rows, router.route_all(rows, top=1))
        log.info(
            f"Of these {len(rows):,} rows, {after:.1f}% are now handled rightly, and {before:.1f}% were."
        )
    router.save(output)
    log.info(f"Saved {output}, whose threshold is {router.threshold:.3f} in place of {old:.3f}")
