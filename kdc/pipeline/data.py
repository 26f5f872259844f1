"""The first stage: reading the data, setting the test rows aside, and checking it all."""

import logging
from dataclasses import dataclass
from hashlib import blake2b
from typing import Any

from kdc.errors import DataError
from kdc.evaluation.data_check import check_conversations, check_utterances
from kdc.pipeline.config import Config
from kdc.pipeline.train import fingerprint, read
from kdc.records import OUT_OF_SCOPE, Conversation, Utterance
from kdc.spool import Spool

log = logging.getLogger(__name__)

_MOST_CHECKED = 1_000_000  # Rows or messages. The search for leaks and conflicts holds them in memory.


@dataclass(frozen=True)
class Data:
    """A copy of the data, which stays as it is while the files change."""

    sets: dict[str, Spool[Any]]  # `train`, `test`, and `dev` if it was given.
    summary: dict[str, dict[str, Any]]  # Each set's size and fingerprint.
    domains: set[str]  # Those that a router would learn.
    findings: list[str]


def check_data(config: Config) -> Data:
    given = {"train": config.data, "dev": config.dev, "test": config.test}
    sets = {name: read(config.kind, source, config.columns) for name, source in given.items() if source}
    if "test" not in sets:
        sets["train"], sets["test"] = hold_out_test(sets["train"])
        log.info(f"Held out {len(sets['test']):,} as the test set.")
    summary = {name: {"rows": len(rows), "fingerprint": fingerprint(rows)} for name, rows in sets.items()}

    source = config.test or config.data
    if not (sets["train"] and sets["test"]):
        raise DataError(source, "it has too few rows, groups or conversations to divide; give a `test` file")
    if summary["test"] == summary["train"]:
        raise DataError(source, "the test data is the training data; give other rows, or leave `test` out")
    if not any(_can_be_scored(config.kind, row) for row in sets["test"]):
        wanted = "`parents` or a `thread`" if config.kind == "links" else "an in-scope row"
        raise DataError(source, f"the test data has nothing to score; give a `test` file with {wanted}")
    labels = {row.label for row in sets["train"]} if config.kind == "domains" else set()
    return Data(sets, summary, labels - OUT_OF_SCOPE, _findings(config.kind, sets))


def hold_out_test(rows: Spool[Any]) -> tuple[Spool[Any], Spool[Any]]:
    """Set aside a tenth, chosen by each row alone, so that it stays out of training as the data grows.

    A fresh split would test the served version on rows that it was trained on, and none could beat it.
    """
    drawn = [blake2b(_identity(row).encode()).digest()[0] < 26 for row in rows]
    trained = {getattr(row, "label", None) for row, held in zip(rows, drawn, strict=True) if not held}
    drawn = [held and getattr(row, "label", None) in trained for row, held in zip(rows, drawn, strict=True)]
    train, test = (rows.take(n for n, held in enumerate(drawn) if held == side) for side in (False, True))
    return train, test


def _identity(row: Utterance | Conversation) -> str:
    if isinstance(row, Utterance):
        return row.group or row.text.casefold()
    return row.id or "\n".join(message.text for message in row.messages)


def _can_be_scored(kind: str, row: Any) -> bool:
    if kind == "domains":
        return row.label not in OUT_OF_SCOPE
    return any(kind == "dialogue" or message.parents or message.thread for message in row.messages)


def _findings(kind: str, sets: dict[str, Spool[Any]]) -> list[str]:
    size = len(sets["train"]) if kind == "domains" else sum(len(row.messages) for row in sets["train"])
    if size > _MOST_CHECKED:
        return [f"Over {_MOST_CHECKED:,} rows were not searched for leaks and conflicts; see `kdc check`."]
    if kind == "dialogue":  # The other findings on conversations concern linkers.
        leaks = check_conversations(sets)["test"].leaks
        return [f"test: Conversations that are also in {name!r}: {count:,}." for name, count in leaks.items()]
    checks: dict[str, Any] = check_utterances(sets) if kind == "domains" else check_conversations(sets)
    first: dict[str, str] = {}
    for name, check in checks.items():
        for finding in check.findings():
            first.setdefault(finding, name)
    return [f"{name}: {finding}" for finding, name in first.items()]
