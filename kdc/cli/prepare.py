"""`kdc prepare`: training data from a usage log."""

import gzip
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from kdc.cli import console, reading, writing
from kdc.datasets.invocations import extract_invocations
from kdc.datasets.resampling import resample_inclusion
from kdc.errors import DataError
from kdc.files import replacing
from kdc.readers import text
from kdc.records import Utterance

app = typer.Typer(help="Make training data from a usage log.", no_args_is_help=True)

_PLAIN = ("", ".txt", ".log")

Output = Annotated[
    Path | None, typer.Option("--output", "-o", help="A .jsonl or .jsonl.gz file, in place of stdout.")
]


@app.command()
def pairs(
    log: Annotated[str, typer.Argument(help="A .txt or .log file with an utterance a line, or any DATA.")],
    skills: Annotated[Path, typer.Option(help="A .txt file with a skill's name a line.")],
    output: Output = None,
    columns: reading.Columns = None,
    encoding: reading.Encoding = None,
) -> None:
    """Turn lines such as "ask Zoo Keeper to play a lion sound" into labelled requests."""
    output = output and writing.json_lines(output, log, skills)
    first_name, names = text.first_line(text.lines(skills, encoding))
    if text.suffix(skills) not in _PLAIN or first_name.startswith(("{", "[")):
        raise DataError(skills, "is not a plain list; save the names in a .txt file, one a line")
    plain = _is_plain(path := Path(log), encoding)
    lines = text.lines(path, encoding) if plain else reading.iter_utterances(log, columns, encoding)
    if not (rows := extract_invocations(lines, names)):
        raise DataError(log, f"no line makes a request to a skill in {skills}; list names as users say them")
    _write(rows, output)


@app.command()
def resample(
    data: Annotated[str, typer.Argument(help="Labelled utterances with enabled sets.")],
    inclusion: Annotated[float, typer.Option(help="The share of rows to have their label enabled, 0 to 1.")],
    seed: Annotated[int, typer.Option(help="Decides which rows are dropped.")] = 0,
    output: Output = None,
    columns: reading.Columns = None,
    encoding: reading.Encoding = None,
) -> None:
    """Drop as few rows as it takes for a given share to have their label enabled."""
    output = output and writing.json_lines(output, data)
    rows = reading.utterances(data, columns, encoding, labelled=True)
    _write(resample_inclusion(rows, inclusion, seed), output)


def _is_plain(path: Path, encoding: str | None) -> bool:
    """Whether this is a text file, and not JSON Lines under a text file's name."""
    if text.suffix(path) not in _PLAIN or not path.is_file():
        return False
    return not text.first_line(text.lines(path, encoding))[0].startswith("{")


def _write(rows: Iterable[Utterance], output: Path | None) -> None:
    records = ({key: value for key, value in asdict(row).items() if value or key == "text"} for row in rows)
    if output is None:
        console.emit(records, None)
        return
    opening = gzip.open if output.suffix.lower() == ".gz" else open
    with replacing(output) as draft, opening(draft, "wb") as file:
        file.writelines(map(console.json_line, records))
