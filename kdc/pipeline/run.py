"""The stages in order: check, train, export, score, send requests, compare, push.

A run leaves `report.json`, `report.html` and `candidate.keras` in `work`. A pushed version has its report as
`assets.extra/pipeline.json`, without the findings and the slices of labels that the model lacks, which would
quote the data. A mistake in the config also replaces the report, unless `work` cannot be found or is refused,
so go by the exit status.

A version only ever follows the one that it was compared with. If another is pushed meanwhile, the run
compares again, and a damaged latest version is an error. Runs that share `work` take turns. A pipeline runs
on one machine, and refuses `TF_CONFIG`.
"""

import logging
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import orjson

import kdc
from kdc.errors import KdcError
from kdc.files import check_output, lock, replacing, write_text
from kdc.pipeline import gates
from kdc.pipeline.config import Config, read_config, work_folder
from kdc.pipeline.data import Data, check_data
from kdc.pipeline.smoke import against_answers
from kdc.serving.export import write_saved_model
from kdc.serving.versions import check_directory, draft_version, latest, publish
from kdc.workflows.evaluate import Metrics, Scores, score
from kdc.workflows.train import train

log = logging.getLogger(__name__)

REPORT, PAGE, CANDIDATE = "report.json", "report.html", "candidate.keras"


@dataclass
class Report:
    """What a run found, as far as it got."""

    config: dict[str, Any]
    status: str = "failed"  # Or `pushed`, or `refused`.
    version: str | None = None  # The folder that was pushed.
    reasons: list[str] = field(default_factory=list)  # Why none was.
    started: str = field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="seconds"))
    kdc: str = field(default_factory=lambda: version("kdc"))
    data: dict[str, dict[str, Any]] = field(default_factory=dict)
    findings: list[str] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)  # All of the model's, defaults included.
    figures: Metrics = field(default_factory=dict)
    slices: dict[str, Metrics] = field(default_factory=dict)
    baseline: Metrics = field(default_factory=dict)  # What guessing scores, if no version is served.
    comparison: dict[str, Any] | None = None
    total_losses: Metrics = field(default_factory=dict)  # Since each metric was at its best.

    def as_json(self, without: Iterable[str] = ()) -> bytes:
        kept = {name: value for name, value in vars(self).items() if name not in without}
        return orjson.dumps(kept, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)


def read_plan(path: Path) -> Config:
    """Read a config. A mistake in it is a failed run, which replaces the last one's report."""
    try:
        return read_config(path)
    except (KdcError, OSError):
        if not ((work := work_folder(path)) / REPORT).exists():
            raise
        with _reporting(work, Report({})):
            raise


def run_pipeline(config: Config, callbacks: Iterable[Any] = ()) -> Report:
    """Train a model, and push it unless there is a reason not to. The report is also left in `work`."""
    if config.work.resolve().is_relative_to(config.output.resolve()):
        raise KdcError(f"`work` is {config.work}, in `output`, and reports quote your data; move it out")
    _check_apart("work", check_output(config.work, folder=True), config)
    with _reporting(config.work, report := Report(config.model_dump(mode="json"))):
        if os.environ.get("TF_CONFIG"):
            raise KdcError(
                "A pipeline runs on one machine; unset TF_CONFIG, or use `kdc train` and `kdc export`"
            )
        _check_apart("output", check_directory(config.output), config)
        _run(config, callbacks, report)
        report.status = "pushed" if report.version else "refused"
    return report


def _check_apart(key: str, folder: Path, config: Config) -> None:
    """A run must neither replace its inputs nor read what it wrote as data."""
    folder = folder.resolve()
    for source in config.inputs():
        if source.is_relative_to(folder) or folder.is_relative_to(source):
            raise KdcError(f"`{key}` is {folder}, which overlaps the input {source}; give it its own folder")


@contextmanager
def _reporting(work: Path, report: Report) -> Iterator[None]:
    """Clear away the last run, so that nothing of it passes for this one's, and leave this one's report."""
    work.mkdir(parents=True, exist_ok=True)
    log.info(f"Working in {work}, once no other run is.")
    with lock(work):
        for stale in (REPORT, PAGE, CANDIDATE):
            (work / stale).unlink(missing_ok=True)
        try:
            yield
        except BaseException as error:
            report.reasons.append(str(error) or type(error).__name__)
            raise
        finally:
            _leave(report, work / REPORT)


def _run(config: Config, callbacks: Iterable[Any], report: Report) -> None:
    data = check_data(config)
    report.data, report.findings = data.summary, data.findings
    if served := latest(config.output):
        report.reasons += gates.against_succession(config, data, served)
    if report.reasons:
        return

    rows, dev, output = data.sets["train"], data.sets.get("dev"), config.work / CANDIDATE
    model = train(config.kind, rows, output, dev=dev, check=False, callbacks=callbacks, **config.settings)
    report.settings = asdict(model.settings)

    with draft_version(config.output) as draft:
        log.info("Exporting, and scoring the export.")
        write_saved_model(model, draft)
        scores = score(kdc.load(draft), data.sets["test"])
        report.figures, report.slices = scores.metrics, scores.slices()
        write_text(config.work / PAGE, scores.page())
        report.reasons += gates.against_bounds(config, report.figures, report.slices)
        log.info("Sending it requests in a clean process.")
        report.reasons += against_answers(draft, model)

        while not report.version:  # Again whenever another version has been pushed meanwhile.
            served = latest(config.output)
            _compare(config, data, scores, served, report)
            if report.reasons:
                return
            (draft / gates.RECORD).write_bytes(_record(report, scores))
            if pushed := publish(draft, config.output, after=served):
                report.version = str(pushed)


def _record(report: Report, scores: Scores) -> bytes:
    """The report without users' texts: findings quote them, and a label that only the test has may be one."""
    known = {name: report.slices[name] for name in scores.slices(scores.answerable())}
    return replace(report, slices=known).as_json(without=("status", "version", "reasons", "findings"))


def _compare(config: Config, data: Data, scores: Scores, served: Path | None, report: Report) -> None:
    report.baseline, report.comparison, report.total_losses = {}, None, {}
    if served is None:
        name, baseline = scores.baseline(data.sets["train"])
        report.baseline = {name: baseline}
        report.reasons += gates.against_baseline(config, scores, name, baseline)
        return
    log.info(f"Comparing with version {served.name}.")
    if reasons := list(gates.against_succession(config, data, served)):
        report.reasons += reasons
        return
    for finding in gates.unchecked(config, served):
        log.warning(finding)
        report.findings.append(finding)
    served_model = kdc.load(served)
    sides = gates.side_by_side(scores, score(served_model, data.sets["test"]))
    report.comparison = {"version": served.name, **sides}
    report.total_losses = gates.total_losses(config, sides, served)
    report.reasons += gates.against_signatures(config, scores.model, served_model)
    report.reasons += gates.against_losses(config, sides, served.name, report.total_losses)
    report.reasons += gates.against_record(config, sides, served)


def _leave(report: Report, path: Path) -> None:
    """A disk too full for the report must hide neither the first error nor a push that was made."""
    try:
        with replacing(path) as draft:
            draft.write_bytes(report.as_json())
    except OSError as error:
        log.warning(f"{path} could not be written: {error}")
