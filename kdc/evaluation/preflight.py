"""`kdc check` as training runs it: in a few lines, and in seconds on data of any size.

Of a set with over 50,000 rows or messages it checks a sample of that size, and leaves out the findings on
rare and unknown names.
"""

import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from kdc.errors import DataError
from kdc.evaluation.data_check import check_conversations, check_utterances
from kdc.splitting import sample_messages

log = logging.getLogger(__name__)

MOST_CHECKED = 50_000  # Rows or messages of a set. Of more, a sample is checked.


def check_sets(kind: str, sets: Mapping[str, Sequence[Any]], unlabelled: bool = False) -> list[str]:
    """Log and return the findings, each sort once, or raise the first error. The first set is trained on."""
    samples = {name: sample_messages(rows, MOST_CHECKED) for name, rows in sets.items()}
    sampled = any(len(samples[name]) < len(rows) for name, rows in sets.items())
    checks: Mapping[str, Any] = (check_utterances if kind == "domains" else check_conversations)(samples)
    sorts: dict[str, str] = {}
    for place, (name, check) in enumerate(checks.items()):
        if check.errors:
            raise DataError(f"the {name} data", check.errors[0])
        if kind == "domains" and (sampled or place):  # Counts of a sample or a dev set are low anyway.
            check = replace(check, rare_labels={})
        if kind == "domains" and sampled:
            check = replace(check, unknown_enabled=[], unseen_labels=[])
        for finding in check.findings():
            irrelevant = (kind == "dialogue" and "linker" in finding) or (
                unlabelled and "--unlabelled" in finding
            )
            if not irrelevant:
                sorts.setdefault(re.split(r"\d", finding)[0], f"{name}: {finding}")
    findings = list(sorts.values())
    if sampled:
        findings.append(f"A sample of {MOST_CHECKED:,} rows or messages was checked; `kdc check` reads all.")
    for finding in findings:
        log.info(finding)
    return findings
