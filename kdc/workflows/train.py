"""From data to a `.keras` file: what `kdc train`, `kdc pipeline` and the TFX module all do."""

import logging
import math
from collections.abc import Iterable, Sequence
from itertools import chain
from os import PathLike
from typing import Any

import kdc
from kdc.datasets import sources
from kdc.errors import KdcError
from kdc.files import check_output, model_path
from kdc.kinds import CLASS_NAMES
from kdc.readers import ColumnNames, Source
from kdc.records import OUT_OF_SCOPE
from kdc.routing.settings import expected_settings
from kdc.spool import Spool
from kdc.training.fingerprint import file_fingerprint, fingerprint
from kdc.training.settings import require

log = logging.getLogger(__name__)

_LEAST_ROWS = 3_000  # With fewer, a tenth says too little to be worth keeping from a pretrained router.
_FINAL_RATE, _FINAL_EPOCHS = 0.3, 0.5  # For the held-out rows, as shares of the main training's.


def read(kind: str, source: Source, columns: ColumnNames = None, encoding: str | None = None) -> Spool[Any]:
    """The rows that a kind of model learns from. A `Spool` is taken as it is."""
    require("The kind of model", kind, CLASS_NAMES)
    if isinstance(source, Spool):
        return source
    if kind == "domains":
        return Spool(sources.iter_utterances(source, labelled=True, columns=columns, encoding=encoding))
    return Spool(sources.iter_conversations(source, columns=columns, encoding=encoding))


def read_sets(
    kind: str,
    data: Source,
    dev: Source | None = None,
    columns: ColumnNames = None,
    unlabelled: bool = False,
    encoding: str | None = None,
    check: bool = True,
) -> tuple[Spool[Any], Spool[Any] | None]:
    """The training rows and any dev rows, once they are checked."""
    from kdc.evaluation.preflight import check_sets  # It brings NumPy, which `kdc --help` does without.

    given = {"train": data, "dev": dev}
    sets = {name: read(kind, each, columns, encoding) for name, each in given.items() if each is not None}
    if check:
        check_sets(kind, sets, unlabelled)
    return sets["train"], sets.get("dev")


def hold_out(
    kind: str, rows: Spool[Any], settings: dict[str, Any], needed: bool
) -> tuple[Spool[Any], Spool[Any]]:
    """The training and dev rows, where no dev set was given. Unless dev is `needed`, it may be empty.

    Dev is a tenth, up to about 50,000 rows. A router with prototypes, or from tools, needs none for under
    3,000 rows.
    """
    from kdc.splitting import split_chats, split_numbers

    seed = settings.get("seed", 0)
    if kind == "links":
        return (rows, Spool(())) if settings.get("unlabelled") else split_chats(rows, seed)
    if kind == "domains" and len(rows) < _LEAST_ROWS and not needed:
        expected = expected_settings(len(rows), **settings)
        if (expected.prototypes or expected.word_match) and expected.patience is None:
            return rows, Spool(())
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
        dev: The dev data. Without it, a part of `data` may be held out, which a pretrained router is
            trained on last.
        columns: The column of each field that has no usual name.
        encoding: That of text files that are not UTF-8.
        check: Whether to log what `kdc check` finds, and to stop if the data is plainly misread.
        callbacks: For `fit`.
        false_acceptance: For a router, the share of out-of-scope dev rows that its threshold accepts.
        settings: For the model's `from_examples`. With a router's `tools`, `data` may be empty.
    """
    from kdc.training.resume import Resume
    from kdc.training.strategy import all_agree, cluster, has_workers, is_chief

    files = [each for each in (data, dev, settings.get("vectors")) if isinstance(each, str | PathLike)]
    output = check_output(model_path(output), files)
    with cluster() as strategy:
        check = check and not settings.get("tools")  # Whose names labels may spell in other ways.
        rows, held = read_sets(kind, data, dev, columns, settings.get("unlabelled", False), encoding, check)
        if held is None:
            rows, held = hold_out(kind, rows, settings, needed=false_acceptance is not None)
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
        # An epoch that is a sample does not show whether the other rows have changed.
        sampled = len(rows) > (getattr(model.settings, "epoch_rows", None) or len(rows))
        whole = {"rows": fingerprint(rows)} if sampled else {}
        resume = Resume(output.with_name(f".{output.name}.resume"), True, vectors=vectors, **whole)
        if fitted := bool(rows) or not settings.get("tools"):
            fit(model, rows, held, [*callbacks, resume])
        if false_acceptance is not None or (held and not fitted):
            model.calibrate(held, false_acceptance=false_acceptance)
        elif dev is None and held and kind == "domains" and model.settings.denoise:
            _fit_held_out(model, rows, held)
        if is_chief(model.distribute_strategy):
            model.save(output)
            log.info(f"Saved {output}")
        if fitted:
            resume.discard()
    return model


def _fit_held_out(model: Any, rows: Sequence[Any], held: Sequence[Any]) -> None:
    """Train a calibrated router on its dev rows, among as many others so that it forgets nothing."""
    from kdc.splitting import sample
    from kdc.training.progress import LogProgress

    log.info("Training on the held-out rows too.")
    both = Spool(chain(held, (rows[n] for n in sorted(sample(range(len(rows)), len(held), 0)))))
    model.optimizer.learning_rate = _FINAL_RATE * model.settings.learning_rate
    epochs = math.ceil(_FINAL_EPOCHS * model.settings.epochs)
    model.fit(
        model.dataset(both, shuffle=True), epochs=epochs, verbose=0, callbacks=[LogProgress("Training")]
    )
    model.optimizer.learning_rate = model.settings.learning_rate


def fit(model: Any, rows: Sequence[Any], dev: Sequence[Any], callbacks: Iterable[Any] = ()) -> None:
    """A plain, silent `fit` on records."""
    model.fit(
        model.dataset(rows, shuffle=True),
        validation_data=model.dataset(dev) if len(dev) else None,
        callbacks=list(callbacks),
        verbose=0,
    )
