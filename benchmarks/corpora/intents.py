"""Utterances and their intents."""

import re
from operator import itemgetter

from benchmarks.corpora.sources import csv_rows
from benchmarks.corpora.splits import divide, split_files

XSID_LANGUAGES = "ar da de-ba de-muc de-st de en gsw id it ja kk lt nap nl no sr tr zh"


def clinc150(source, few_shot):
    return _labelled(clinc150_pairs(source) | _shots(few_shot, "CLINC150"))


def banking77(source, few_shot):
    return _labelled(banking77_pairs(source) | _shots(few_shot, "BANKING77"))


def clinc150_pairs(source):
    """The official splits."""
    builder, files = source.originals()
    return {
        split.replace("validation", "dev"): [(row.text, row.label) for row in builder.records(paths, split)]
        for split, paths in files.items()
    }


def banking77_pairs(source):
    """Dev is a tenth of the official train, chosen by the text as written, which kdc's reader would tidy."""
    _, files = source.originals()
    train, test = (
        [(row["text"], row["category"]) for row in csv_rows(path.read_bytes().decode())]
        for [path] in (files["train"], files["test"])
    )
    return divide(train, itemgetter(0), ["dev", *["train"] * 9]) | {"test": test}


def hint3(bot, source):
    """Version 1: a bot's examples, and its live traffic."""

    def pairs(split):
        rows = source.csv(f"dataset/v1/{split}/{bot}_{split}.csv")
        return [(row["sentence"], row["label"].replace("NO_NODES_DETECTED", "oos")) for row in rows]

    return _labelled({split: pairs(split) for split in ("train", "test")})


def xsid(source):
    """Version 0.7. Every fifth sentence of the official dev is dev, and the rest are train.

    Within a language, a text that is in several splits stays only in test, or else in dev.
    """
    splits = {"train": [], "dev": [], "test": []}
    for language in XSID_LANGUAGES.split():
        valid, test = (_sentences(source, language, name) for name in ("valid", "test"))
        taken = set()
        for split, rows in {"test": test, "dev": valid[::5], "train": valid}.items():
            splits[split] += [row for row in rows if row["text"] not in taken]
            taken.update(row["text"] for row in rows)
    return split_files(splits)


def _sentences(source, language, split):
    conll = source.text(f"data/xSID-0.7/{language}.{split}.conll")
    texts, intents = (re.findall(rf"^# {key} = (.*)", conll, re.MULTILINE) for key in ("text", "intent"))
    return [
        {"text": text.strip(), "label": intent.strip(), "language": language}
        for text, intent in zip(texts, intents, strict=True)
    ]


def _shots(source, corpus):
    """The usual few-shot training rows."""

    def pairs(folder):
        return zip(
            *(source.text(f"{folder}/{name}").splitlines() for name in ("seq.in", "label")), strict=True
        )

    return {f"train-{shots}shot": pairs(f"Datasets/{corpus}/train_{shots}") for shots in (5, 10)}


def _labelled(splits):
    return split_files(
        {split: [{"text": text, "label": label} for text, label in pairs] for split, pairs in splits.items()}
    )
