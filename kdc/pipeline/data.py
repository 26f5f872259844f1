"""The first stage: reading the data, setting the test rows aside, and checking it all."""

import logging
from collections import Counter
from dataclasses import dataclass
from hashlib import blake2b
from typing import Any

from kdc.errors import DataError
from kdc.evaluation.data_check import check_conversations, check_utterances
from kdc.pipeline.config import Config
from kdc.pipeline.train import fingerprint, read
from kdc.records import OUT_OF_SCOPE, Conversation, Utterance
from kdc.splitting import MOST_HELD_OUT
from kdc.spool import Spool

log = logging.getLogger(__name__)

_MOST_CHECKED = 1_000_000  # Rows or messages. The search for leaks and conflicts holds them in memory.
_TENTH = 26 / 256
_OPENING = 3  # The messages that stand for a conversation without an id, as it may grow.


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
    if "test" not in sets:
        sets["train"], sets["test"] = hold_out_test(sets["train"])
        log.info(f"Held out {len(sets['test']):,} as the test set.")

    source, findings = config.test or config.data, []
    if not (sets["train"] and sets["test"]):
        raise DataError(source, "it has too few rows, groups or conversations to divide; give a `test` file")
    if not any(_can_be_scored(config.kind, row) for row in sets["test"]):
        wanted = "`parents` or a `thread`" if config.kind == "links" else "an in-scope row"
        raise DataError(source, f"the test data has nothing to score; give a `test` file with {wanted}")
    if config.test:
        rows, tested = sets["train"], set(map(_content, sets["test"]))
        sets["train"] = rows.take(n for n, row in enumerate(rows) if _content(row) not in tested)
        if not sets["train"]:
            raise DataError(
                source, "the test data is the training data; give other rows, or leave `test` out"
            )
        if dropped := len(rows) - len(sets["train"]):
            findings.append(f"train: Rows that are also in 'test', and are left out: {dropped:,}.")

    domains: set[str] = set()
    if config.kind == "domains":
        domains = {row.label for row in sets["train"]} - OUT_OF_SCOPE
        if domains.isdisjoint(row.label for row in sets["test"]):
            raise DataError(source, "no test label is a domain of the training data; check their spelling")
    summary = {name: _summary(config.kind, rows) for name, rows in sets.items()}
    size = summary["train"].get("messages", len(sets["train"]))
    return Data(sets, summary, domains, findings + _findings(config.kind, sets, size))


def hold_out_test(rows: Spool[Any]) -> tuple[Spool[Any], Spool[Any]]:
    """Set aside a tenth, chosen by each row's hash, so that it stays out of training as the data grows.

    A fresh split would test the served version on rows that it was trained on, and none could beat it.
    The cap only lowers the bar as rows are added, so it never moves one from training to the test.
    """
    bar = 2**64 * min(_TENTH, MOST_HELD_OUT / max(len(rows), 1))
    whole: Counter[str | None] = Counter()  # By domain. Conversations have none, and count as one.
    drawn = {}
    for number, row in enumerate(rows):
        domain, size = (row.label, 1) if isinstance(row, Utterance) else (None, len(row.messages))
        whole[domain] += size
        if int.from_bytes(blake2b(_identity(row).encode()).digest()[:8]) < bar:
            drawn[number] = domain, size

    # Training keeps a conversation with over a quarter of the messages, and a domain that would lose most.
    drawn = {n: (domain, size) for n, (domain, size) in drawn.items() if domain or 4 * size <= whole[None]}
    lost: Counter[str | None] = Counter()
    for domain, size in drawn.values():
        lost[domain] += size
    held = {n for n, (domain, _) in drawn.items() if 2 * lost[domain] <= whole[domain]}
    return rows.take(n for n in range(len(rows)) if n not in held), rows.take(sorted(held))


def _identity(row: Utterance | Conversation) -> str:
    if isinstance(row, Utterance):
        return row.group or row.text.casefold()
    return row.id or "\n".join(message.text for message in row.messages[:_OPENING])


def _content(row: Utterance | Conversation) -> object:
    """All of a row but its `group` or `id`."""
    if isinstance(row, Utterance):
        return row.text.casefold(), row.label, frozenset(row.enabled), row.history
    return row.messages


def _summary(kind: str, rows: Spool[Any]) -> dict[str, Any]:
    messages = {} if kind == "domains" else {"messages": sum(len(row.messages) for row in rows)}
    return {"rows": len(rows), **messages, "fingerprint": fingerprint(rows)}


def _can_be_scored(kind: str, row: Any) -> bool:
    if kind == "domains":
        return row.label not in OUT_OF_SCOPE
    return any(kind == "dialogue" or message.parents or message.thread for message in row.messages)


def _findings(kind: str, sets: dict[str, Spool[Any]], size: int) -> list[str]:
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
