"""`kdc train`: from data to a `.keras` file."""

import logging
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

import kdc
from kdc.cli import models, reading
from kdc.cli.quiet import start_tensorflow
from kdc.errors import KdcError
from kdc.records import OUT_OF_SCOPE
from kdc.splitting import split_numbers
from kdc.spool import Spool

app = typer.Typer(help="Train a model.", no_args_is_help=True)
log = logging.getLogger(__name__)

Data = Annotated[str, typer.Argument(help="The training data.")]
Dev = Annotated[str | None, typer.Option(help="The dev data. Without it, a tenth of DATA is held out.")]
Epochs = Annotated[int | None, typer.Option(min=1, help="Without it, this follows the recipe and the data.")]
Rate = Annotated[float | None, typer.Option(help="Adam's learning rate.")]
Seed = Annotated[int, typer.Option(min=0, help="Decides the split, the first weights and the shuffling.")]
Logdir = Annotated[Path | None, typer.Option(file_okay=False, help="A folder for TensorBoard.")]


@app.command()
def domains(
    data: Data,
    output: models.Output,
    recipe: Annotated[str | None, typer.Option(metavar="best|paper", help="Without it, best.")] = None,
    pretrained: Annotated[
        str | None, typer.Option(metavar="NAME|FOLDER|none", help="The sentence encoder to learn from.")
    ] = None,
    vectors: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="GloVe or word2vec text vectors.")
    ] = None,
    encoder: Annotated[str | None, typer.Option(help="bilstm, bilstm-mean, bilstm-max, cnn or sum.")] = None,
    false_acceptance: Annotated[
        float | None,
        typer.Option(
            min=0, max=0.999, help="Set the threshold to accept this share of out-of-scope dev rows."
        ),
    ] = None,
    dev: Dev = None,
    epochs: Epochs = None,
    learning_rate: Rate = None,
    seed: Seed = 0,
    logdir: Logdir = None,
    columns: reading.Columns = None,
) -> None:
    """Train a router on labelled utterances."""
    if vectors and pretrained not in (None, "none"):
        raise KdcError("--vectors takes the place of --pretrained; give one of them")
    train, held = _read(
        lambda source: reading.iter_utterances(source, columns, labelled=True), data, dev, seed
    )
    if false_acceptance is not None and not any(row.label in OUT_OF_SCOPE for row in held):
        raise KdcError("--false-acceptance needs dev rows that are labelled oos")
    settings = _given(
        recipe=recipe, vectors=vectors, encoder=encoder, epochs=epochs, learning_rate=learning_rate
    )
    if pretrained is not None:
        settings["pretrained"] = None if pretrained == "none" else pretrained
    start_tensorflow()
    model = kdc.DomainClassifier.from_examples(train, seed=seed, **settings)
    _fit(model, train, held, logdir)
    if false_acceptance is not None:
        model.calibrate(held, false_acceptance=false_acceptance)
    _save(model, output)


@app.command()
def dialogue(
    data: Data,
    output: models.Output,
    variant: Annotated[
        str | None, typer.Option(help="abdcs-copy (the default), abdcs-wa, abdcs, hred, lstm or no-context.")
    ] = None,
    scoring: Annotated[
        str | None, typer.Option(metavar="concat|bilinear", help="How turns are scored.")
    ] = None,
    dev: Dev = None,
    epochs: Epochs = None,
    learning_rate: Rate = None,
    seed: Seed = 0,
    logdir: Logdir = None,
    columns: reading.Columns = None,
) -> None:
    """Train a dialogue model on conversations."""
    train, held = _read(lambda source: reading.iter_conversations(source, columns), data, dev, seed, Spool)
    settings = _given(variant=variant, scoring=scoring, epochs=epochs, learning_rate=learning_rate)
    start_tensorflow()
    model = kdc.DialogueModel.from_examples(train, seed=seed, **settings)
    _fit(model, train, held, logdir)
    _save(model, output)


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _read(
    read: Callable[[str], Iterable[Any]],
    data: str,
    dev: str | None,
    seed: int,
    hold: Callable[..., Any] = list,
) -> tuple[Sequence[Any], Sequence[Any]]:
    rows = hold(read(data))
    if dev is not None:
        return rows, hold(read(dev))
    train, held = (hold(rows[number] for number in numbers) for numbers in split_numbers(rows, seed=seed))
    log.info(f"Held out {len(held):,} of {len(rows):,} as the dev set.")
    return train, held


def _fit(model: Any, train: Sequence[Any], dev: Sequence[Any], logdir: Path | None) -> None:
    from kdc.cli.progress import fit

    fit(model, train, dev, logdir)


def _save(model: Any, output: Path) -> None:
    model.save(output)
    log.info(f"Saved {output}")
