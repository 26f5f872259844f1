"""From data to a `.keras` file: what `kdc train`, `kdc pipeline` and the TFX module all do."""

import logging
from collections.abc import Iterable, Sequence
from os import PathLike
from typing import Any, Literal, get_args

import kdc
from kdc.datasets import sources
from kdc.errors import KdcError
from kdc.files import model_path
from kdc.readers import ColumnNames, Source
from kdc.records import OUT_OF_SCOPE
from kdc.spool import Spool
from kdc.training.fingerprint import file_fingerprint
from kdc.training.fingerprint import fingerprint as fingerprint
from kdc.training.settings import require

log = logging.getLogger(__name__)

Kind = Literal["domains", "dialogue", "links"]
KINDS: tuple[Kind, ...] = get_args(Kind)
MODELS = {"domains": "DomainClassifier", "dialogue": "DialogueModel", "links": "ReplyLinker"}


def read(kind: str, source: Source, columns: ColumnNames = None, encoding: str | None = None) -> Spool[Any]:
    """The rows that a kind of model learns from. A `Spool` is taken as it is."""
    require("The kind of model", kind, KINDS)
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
) -> tuple[Spool[Any], Spool[Any]]:
    """The training and dev rows. Without `dev`, a part of `data` is held out."""
    rows = read(kind, data, columns, encoding)
    if dev is not None:
        return rows, read(kind, dev, columns, encoding)
    from kdc.splitting import count_links, split_chats, split_numbers

    if kind == "links":
        if unlabelled or not (links := count_links(rows)):
            return rows, Spool(())
        kept, held = split_chats(rows, seed)
        log.info(f"Held out {count_links(held):,} of {links:,} links as the dev set.")
        return kept, held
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
        callbacks: For `fit`.
        false_acceptance: For a router, the share of out-of-scope dev rows that its threshold accepts.
        settings: For the model's `from_examples`.
    """
    from kdc.training.resume import Resume
    from kdc.training.strategy import all_agree, cluster, has_workers, is_chief

    output = model_path(output)
    with cluster() as strategy:
        rows, held = read_split(
            kind, data, dev, columns, settings.get("seed", 0), settings.get("unlabelled", False), encoding
        )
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

        model = getattr(kdc, MODELS[kind]).from_examples(rows, **settings)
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
