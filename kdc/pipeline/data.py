"""The first stage: reading the data, setting the test rows aside, and checking it all.

Without a `test` file, a tenth is chosen by a hash of each row's `group` or else its text, and of each
conversation's `id` or else its first three texts. Equal rows follow the first of them. So as rows are
appended, tonight's test rows were not in last night's training. These stay in training until the data
outgrows them:

- a domain's chosen rows, with their groups, while they are over half of its rows;
- a conversation with over a quarter of all messages, and all chosen conversations while they hold over half;
- a chosen group or conversation while it is a copy of one in training.

With a `test` file, training rows that equal one of its rows are left out, whatever their `group`, `id` or
label, and counted in the findings. The test rows and two models' answers to them are held in memory.
"""

import logging
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from kdc.duplicates import find_equal
from kdc.errors import DataError
from kdc.evaluation.preflight import check_sets
from kdc.pipeline.config import Config
from kdc.records import OUT_OF_SCOPE
from kdc.splitting import split_test
from kdc.spool import Spool
from kdc.training.fingerprint import fingerprint
from kdc.workflows.train import read

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Data:
    """A copy of the data, which stays as it is while the files change."""

    sets: dict[str, Spool[Any]]  # `train`, `test`, and `dev` if it was given.
    summary: dict[str, dict[str, Any]]  # Each set's size and fingerprint.
    domains: set[str]  # Those that a router would learn.
    findings: list[str]


def check_data(config: Config) -> Data:
    given = {"train": config.data, "dev": config.dev, "test": config.test}
    sets = {
        name: read(config.kind, source, config.columns, config.encoding)
        for name, source in given.items()
        if source
    }
    source, findings = config.test or config.data, list[str]()
    if config.test:
        sets["train"], findings = _without_test_rows(sets["train"], sets["test"], source)
    findings += check_sets(config.kind, sets, config.settings.get("unlabelled", False))
    if not config.test:
        sets["train"], sets["test"] = split_test(sets["train"])
        log.info(f"Held out {len(sets['test']):,} as the test set.")

    if not (sets["train"] and sets["test"]):
        raise DataError(source, "it has too few rows, groups or conversations to divide; give a `test` file")
    if not any(_can_be_scored(config.kind, row) for row in sets["test"]):
        wanted = "`parents` or a `thread`" if config.kind == "links" else "an in-scope row"
        raise DataError(source, f"the test data has nothing to score; give a `test` file with {wanted}")
    domains = {name for row in sets["train"] for name in row.domains} if config.kind == "domains" else set()
    return Data(sets, {name: _summary(config.kind, rows) for name, rows in sets.items()}, domains, findings)


def _without_test_rows(rows: Spool[Any], test: Spool[Any], source: str) -> tuple[Spool[Any], list[str]]:
    """The rows that equal no test row, and a finding if any does."""
    first_equal, _, _ = find_equal(chain(test, rows))
    kept = rows.take(np.flatnonzero(first_equal[len(test) :] >= len(test)).tolist())
    if len(kept) == len(rows):
        return rows, []
    if not kept:
        raise DataError(source, "the test data is the training data; give other rows, or leave `test` out")
    log.info(finding := f"train: Rows that are also in 'test', and are left out: {len(rows) - len(kept):,}.")
    return kept, [finding]


def _summary(kind: str, rows: Spool[Any]) -> dict[str, Any]:
    messages = {} if kind == "domains" else {"messages": sum(len(row.messages) for row in rows)}
    return {"rows": len(rows), **messages, "fingerprint": fingerprint(rows)}


def _can_be_scored(kind: str, row: Any) -> bool:
    if kind == "domains":
        return row.label not in OUT_OF_SCOPE
    return any(kind == "dialogue" or message.parents or message.thread for message in row.messages)
