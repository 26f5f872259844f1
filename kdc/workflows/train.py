"""From data to a `.keras` file: what `kdc train`, `kdc pipeline` and the TFX module all do."""

import logging
from collections.abc import Iterable, Sequence
from os import PathLike
from typing import Any

import kdc
from kdc.datasets import sources
from kdc.errors import KdcError
from kdc.files import check_output, model_path
from kdc.kinds import CLASS_NAMES
from kdc.readers import ColumnNames, Source
from kdc.records import OUT_OF_SCOPE
from kdc.spool import Spool
from kdc.training.fingerprint import file_fingerprint, fingerprint
from kdc.training.settings import require

log = logging.getLogger(__name__)


def read(kind: str, source: Source, columns: ColumnNames = None, encoding: str | None = None) -> Spool[Any]:
    """The rows that a kind of model learns from. A `Spool` is taken as it is."""
    require("The kind of model", kind, CLASS_NAMES)
    if isinstance(source, Spool):
        return source
    if kind == "domains":
        return Spool(sources.iter_utterances(source, labelled=True, columns=columns, encoding=encoding))
    return Spool(sources.iter_conversations(source, columns=columns, encoding=encoding))


def read_split(
    kind: str,
    data: Source,
    dev: Source | None = None,
    columns: ColumnNames = None,
    seed: int = 0,
    unlabelled: bool = False,
    encoding: str | None = None,
    check: bool = True,
) -> tuple[Spool[Any], Spool[Any]]:
    """The training and dev rows, once they are checked. Without `dev`, a part of `data` is held out."""
    from kdc.evaluation.preflight import check_sets  # These bring NumPy, which `kdc --help` does without.
    from kdc.splitting import split_chats, split_numbers

    given = {"train": data, "dev": dev}
    sets = {name: read(kind, each, columns, encoding) for name, each in given.items() if each is not None}
    if check:
        check_sets(kind, sets, unlabelled)
    rows = sets["train"]
    if dev is not None:
        return rows, sets["dev"]
    if kind == "links":
        return (rows, Spool(())) if unlabelled else split_chats(rows, seed)
    kept, held = map(rows.take, split_numbers(rows, seed=seed))
    log.info(f"Held out {len(held):,} of {len(rows):,} as the dev set.")
    return kept, held


def train(
    kind: str,
    data: Source,
    output: str | PathLike[str],
    *,
    dev: Source | None = None,
    columns: ColumnNames = None,
    encoding: str | None = None,
    check: bool = True,
    callbacks: Iterable[Any] = (),
    false_acceptance: float | None = None,
    **settings: Any,
) -> Any:
    """Read, split, fit and save a model, and return it.

    An interrupted call is resumed by the next one with the same `output`, data and settings. With
    `TF_CONFIG` set, every worker makes this call, and only the chief writes.

    Args:
        kind: `domains`, `dialogue` or `links`.
        data: Anything that `kdc.read_utterances` or `kdc.read_conversations` takes.
        output: The `.keras` file to write.
        dev: The dev data. Without it, a part of `data` is held out.
        columns: The column of each field that has no usual name.
        encoding: That of text files that are not UTF-8.
        check: Whether to log what `kdc check` finds, and to stop if the data is plainly misread.
        callbacks: For `fit`.
        false_acceptance: For a router, the share of out-of-scope dev rows that its threshold accepts.
        settings: For the model's `from_examples`.
    """
    from kdc.training.resume import Resume
    from kdc.training.strategy import all_agree, cluster, has_workers, is_chief

    files = [each for each in (data, dev, settings.get("vectors")) if isinstance(each, str | PathLike)]
    output = check_output(model_path(output), files)
    with cluster() as strategy:
        seed, unlabelled = settings.get("seed", 0), settings.get("unlabelled", False)
        rows, held = read_split(kind, data, dev, columns, seed, unlabelled, encoding, check)
        if false_acceptance is not None and not (
            kind == "domains" and any(row.label in OUT_OF_SCOPE for row in held)
        ):
            raise KdcError("A false acceptance rate needs dev rows that are labelled oos")
        vectors = file_fingerprint(settings["vectors"]) if settings.get("vectors") else None
        if has_workers(strategy):
            run = (
                kind,
                fingerprint(rows),
                fingerprint(held),
                sorted((settings | {"vectors": vectors}).items()),
            )
            if not all_agree(strategy, repr(run)):
                raise KdcError("The workers differ in their data or settings; give each of them the same.")

        model = getattr(kdc, CLASS_NAMES[kind]).from_examples(rows, **settings)
        resume = Resume(output.with_name(f".{output.name}.resume"), keep=True, vectors=vectors)
        fit(model, rows, held, [*callbacks, resume])
        if false_acceptance is not None:
            model.calibrate(held, false_acceptance=false_acceptance)
        if is_chief(model.distribute_strategy):
            model.save(output)
            log.info(f"Saved {output}")
        resume.discard()
    return model


def fit(model: Any, rows: Sequence[Any], dev: Sequence[Any], callbacks: Iterable[Any] = ()) -> None:
    """A plain, silent `fit` on records."""
    model.fit(
        model.dataset(rows, shuffle=True),
        validation_data=model.dataset(dev) if len(dev) else None,
        callbacks=list(callbacks),
        verbose=0,
    )
