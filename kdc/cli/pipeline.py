"""`kdc pipeline`: from data to a served version, unless it is worse."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from kdc.cli import console
from kdc.cli.quiet import start_training

log = logging.getLogger(__name__)

REFUSED = 3  # The exit status. 1 is an error, and 2 a wrong command line.
_SHOWN = 10  # Reasons. The report has them all.


def pipeline(
    config: Annotated[Path, typer.Argument(metavar="CONFIG", help="A YAML file, like those in pipelines/.")],
) -> None:
    """Check, train, compare with the served version, and push. Exits with 3 if the model is refused."""
    start_training()
    from kdc.cli.progress import watching
    from kdc.pipeline.run import REPORT, read_plan, run_pipeline

    plan = read_plan(config)
    with watching() as callbacks:
        report = run_pipeline(plan, callbacks)

    if console.stdout.is_terminal:
        console.show_metrics(report.figures)
    else:
        brief = {name: getattr(report, name) for name in ("status", "version", "reasons", "figures")}
        console.emit([brief | {"report": str(plan.work / REPORT)}], {})
    for reason in report.reasons[:_SHOWN]:
        log.warning(f"Not pushed: {reason}")
    log.info(f"The report is {plan.work / REPORT}")
    if not report.version:
        raise typer.Exit(REFUSED)
    log.info(f"Pushed {report.version}")
