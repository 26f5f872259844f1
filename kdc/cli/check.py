"""`kdc check`: what the data holds, before any training."""

import json
from collections.abc import Mapping
from dataclasses import asdict, fields
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.table import Table

from kdc.cli import console, reading
from kdc.errors import KdcError
from kdc.evaluation.data_check import Lengths, check_conversations, check_utterances
from kdc.readers import slack
from kdc.records import Conversation

_SPLITS = ("train", "dev", "val", "valid", "validation", "test")


def check(
    data: Annotated[
        list[str],
        typer.Argument(help="Utterances or conversations. Several, or a folder of splits, are compared."),
    ],
    columns: reading.Columns = None,
    encoding: reading.Encoding = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON Lines at a terminal too.")] = False,
) -> None:
    """Count the data, and point out rare labels, conflicts and leaks between splits."""
    sets: dict[str, Any] = {
        name: reading.records(name, columns, encoding) for given in data for name in _splits(given)
    }
    kinds = {type(record) for records in sets.values() for record in records[:1]}
    if len(kinds) > 1:
        raise KdcError("utterances cannot be compared with conversations; check them one at a time")
    checks: Mapping[str, Any] = check_conversations(sets) if Conversation in kinds else check_utterances(sets)
    if as_json or not console.stdout.is_terminal:
        for name, found in checks.items():
            typer.echo(json.dumps({"data": name, **asdict(found), "findings": list(found.findings())}))
    else:
        _show(checks)


def _splits(source: str) -> list[str]:
    """The train, dev and test of a folder that has them, or else the source itself."""
    inside = sorted(Path(source).iterdir()) if source and Path(source).is_dir() else []
    inside = [path for path in inside if ".annotation." not in path.name]
    inside = [path for path in inside if ".ascii." in path.name] or inside  # Not their `.raw.` twins.
    found = [path for split in _SPLITS for path in inside if _split(path) == split]
    channels = any(path.is_dir() and slack.has_days(sorted(path.iterdir())) for path in found)
    return list(map(str, found)) if len(set(map(_split, found))) > 1 and not channels else [source]


def _split(path: Path) -> str:
    return path.name.lower().split(".")[0]


def _show(checks: Mapping[str, Any]) -> None:
    table = Table("", caption="Lengths: median / p95 / longest")
    for name in checks:
        table.add_column(name, justify="right", overflow="fold")
    for field in fields(next(iter(checks.values()))):
        cells = [_cell(getattr(found, field.name)) for found in checks.values()]
        if any(cells):
            table.add_row(field.name.replace("_", " "), *cells)
    console.stdout.print(table)
    findings = {name: list(found.findings()) for name, found in checks.items()}
    common = [line for line in next(iter(findings.values())) if all(line in own for own in findings.values())]
    for line in common:
        console.stdout.print(f"- {line}")
    for name, own in findings.items():
        if lines := [f"- {line}" for line in own if line not in common]:
            console.stdout.print(f"\n{name}", style="bold")
            console.stdout.print("\n".join(lines))


def _cell(value: object) -> str:
    if isinstance(value, Lengths):
        return f"{value.median:,} / {value.p95:,} / {value.longest:,}"
    if isinstance(value, float):
        return f"{value:.1f}%"
    return f"{value:,}" if isinstance(value, int) else ""
