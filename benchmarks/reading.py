"""Check that CLINC150 reads the same in every utterance format, and time the reading of a million rows.

python benchmarks/reading.py DATA_FOLDER [--rows N]
"""

import argparse
import csv
import gzip
import json
import sys
import tempfile
import time
from collections import Counter, defaultdict
from itertools import cycle, islice
from pathlib import Path

import openpyxl
import pyarrow
import pyarrow.parquet
from common import built

from kdc.readers import read_utterances

Rows = list[dict[str, str]]


def write_json_lines(path: Path, rows: Rows) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(row) + "\n" for row in rows)


def write_delimited(path: Path, rows: Rows) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, ["text", "label"], delimiter="\t" if path.suffix == ".tsv" else ",")
        writer.writeheader()
        writer.writerows(rows)


def write_excel(path: Path, rows: Rows) -> None:
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    for row in [{"text": "text", "label": "label"}, *rows]:
        sheet.append([row["text"], row["label"]])
    book.save(path)


def write_rasa(path: Path, rows: Rows) -> None:
    lines = ["nlu:"]
    for label, texts in by_label(rows).items():
        lines += [f"- intent: {label}", "  examples: |", *(f"    - {text}" for text in texts)]
    path.write_text("\n".join(lines), encoding="utf-8")


def write_alexa(folder: Path, rows: Rows) -> None:
    folder.mkdir()
    for label, texts in by_label(rows).items():
        model = {"invocationName": label, "intents": [{"name": "Ask", "samples": texts}]}
        (folder / f"{label}.json").write_text(json.dumps({"interactionModel": {"languageModel": model}}))


def write_fasttext(path: Path, rows: Rows) -> None:
    path.write_text("".join(f"__label__{row['label']} {row['text']}\n" for row in rows), encoding="utf-8")


def by_label(rows: Rows) -> dict[str, list[str]]:
    texts = defaultdict(list)
    for row in rows:
        texts[row["label"]].append(row["text"])
    return texts


WRITERS = {
    "rows.jsonl": write_json_lines,
    "rows.csv": write_delimited,
    "rows.parquet": lambda path, rows: pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), path),
    "rows.tsv": write_delimited,
    "rows.json": lambda path, rows: path.write_text(json.dumps(rows, indent=1)),
    "rows.xlsx": write_excel,
    "fasttext.txt": write_fasttext,
    "nlu.yml": write_rasa,
    "alexa": write_alexa,
}
TIMED = ("rows.csv", "rows.jsonl", "rows.parquet")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of corpora")
    parser.add_argument("--rows", type=int, default=1_000_000)
    args = parser.parse_args()
    with gzip.open(built(args.data, "clinc150") / "train.jsonl.gz") as file:
        rows = [json.loads(line) for line in file]
    expected = Counter((" ".join(row["text"].split()), row["label"]) for row in rows)
    differing = []
    with tempfile.TemporaryDirectory() as folder:
        for name, write in WRITERS.items():
            write(Path(folder, name), rows)
            same = Counter((row.text, row.label) for row in read_utterances(Path(folder, name))) == expected
            differing += [] if same else [name]
            print(json.dumps({"file": name, "rows": len(rows), "same_records": same}))
        for name in TIMED:
            WRITERS[name](Path(folder, name), list(islice(cycle(rows), args.rows)))
            wall, cpu = time.perf_counter(), time.process_time()
            count = len(read_utterances(Path(folder, name), labelled=True))
            wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
            print(json.dumps({"file": name, "rows": count, "seconds": round(wall, 2), "cpu": round(cpu, 2)}))
    if differing:
        sys.exit(f"other records came from {', '.join(differing)}")


if __name__ == "__main__":
    main()
