"""`kdc train`: from data to a `.keras` file."""

from pathlib import Path
from typing import Annotated, Any

import typer

from kdc.cli import models, reading, writing
from kdc.cli.quiet import start_if_needed, start_tensorflow, start_training
from kdc.errors import KdcError
from kdc.files import check_output
from kdc.readers import Source
from kdc.readers.tools import read_tools
from kdc.routing.settings import TRANSFORMER, expected_settings
from kdc.training.tf_config import count_workers
from kdc.workflows.train import read_sets, train

app = typer.Typer(help="Train a model.", no_args_is_help=True)

Data = Annotated[str, typer.Argument(help="The training data.")]
Dev = Annotated[str | None, typer.Option(help="The dev data. Without it, up to a tenth of DATA is held out.")]
Epochs = Annotated[int | None, typer.Option(min=1, help="Without it, this follows the recipe and the data.")]
Rate = Annotated[float | None, typer.Option(help="Adam's learning rate.")]
Seed = Annotated[int, typer.Option(min=0, help="Decides the split, the first weights and the shuffling.")]
Logdir = Annotated[Path | None, typer.Option(help="A folder for TensorBoard.")]


@app.command()
def domains(
    data: Annotated[str, typer.Argument(help="Labelled utterances, an agent's log, or a list of tools.")],
    output: models.Output,
    tools: Annotated[
        str | None,
        typer.Option(metavar="FILE|FOLDER", help="Tools whose descriptions add to DATA's examples."),
    ] = None,
    recipe: Annotated[
        str | None, typer.Option(metavar="best|quick|small|paper", help="Without it, best.")
    ] = None,
    pretrained: Annotated[
        str | None, typer.Option(metavar="NAME|FOLDER|none", help="Without it, by the data's language.")
    ] = None,
    vectors: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="GloVe or word2vec text vectors.")
    ] = None,
    encoder: Annotated[
        str | None, typer.Option(help="transformer, bilstm, bilstm-mean, bilstm-max, cnn or sum.")
    ] = None,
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
    encoding: reading.Encoding = None,
) -> None:
    """Train a router on labelled utterances, on tools' descriptions, or on both."""
    if vectors and pretrained not in (None, "none"):
        raise KdcError("--vectors takes the place of --pretrained; give one of them")
    settings = _given(
        recipe=recipe,
        tools=tools,
        pretrained=pretrained,
        vectors=vectors,
        encoder=encoder,
        false_acceptance=false_acceptance,
        epochs=epochs,
        learning_rate=learning_rate,
    )
    _train("domains", data, output, dev, columns, encoding, seed, logdir, settings)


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
    encoding: reading.Encoding = None,
) -> None:
    """Train a dialogue model on conversations."""
    settings = _given(variant=variant, scoring=scoring, epochs=epochs, learning_rate=learning_rate)
    _train("dialogue", data, output, dev, columns, encoding, seed, logdir, settings)


@app.command()
def links(
    data: Data,
    output: models.Output,
    unlabelled: Annotated[
        bool, typer.Option("--unlabelled", help="Learn from the messages alone, without their parents.")
    ] = False,
    pretrained: Annotated[
        str | None,
        typer.Option(metavar="NAME|FOLDER|none", help="The encoder whose word vectors it starts from."),
    ] = None,
    dev: Annotated[
        str | None, typer.Option(help="The dev data. Without it, a tenth of the links, unless --unlabelled.")
    ] = None,
    epochs: Epochs = None,
    learning_rate: Rate = None,
    seed: Seed = 0,
    logdir: Logdir = None,
    columns: reading.Columns = None,
    encoding: reading.Encoding = None,
) -> None:
    """Train a linker, which finds the message that each one replies to."""
    settings = _given(
        unlabelled=unlabelled, pretrained=pretrained, epochs=epochs, learning_rate=learning_rate
    )
    _train("links", data, output, dev, columns, encoding, seed, logdir, settings)


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _train(
    kind: str,
    data: str,
    output: Path,
    dev: str | None,
    columns: reading.Columns,
    encoding: reading.Encoding,
    seed: int,
    logdir: Path | None,
    settings: dict[str, Any],
) -> None:
    inputs = (data, dev, settings.get("vectors"), settings.get("pretrained"), settings.get("tools"))
    output = writing.model(output, *inputs)
    logdir = logdir and check_output(logdir, inputs, folder=True)
    if logdir and logdir.resolve().is_relative_to(output.resolve()):
        raise KdcError(f"{output} cannot be both the model and a folder of logs; choose another --logdir")
    start_if_needed(data, dev)
    if count_workers() > 1:
        start_tensorflow()
        from kdc.training.strategy import join_cluster

        join_cluster()  # Before reading, which may use TensorFlow.
    # Faults in the data show before the wait for TensorFlow.
    names, unlabelled = reading.column_names(columns), settings.get("unlabelled", False)
    source: Source = data
    if kind == "domains":
        offered, holds_rows = reading.tools_in(data, columns, encoding)
        if "tools" in settings and not holds_rows:
            raise KdcError("DATA is a list of tools, and so is --tools; put both in a folder, and give that")
        if "tools" in settings:  # They take the place of those that a log has.
            offered = read_tools(settings["tools"], encoding=encoding)
        settings, source = settings | _given(tools=offered or None), data if holds_rows else ()
    rows, held = read_sets(kind, source, dev, names, unlabelled, encoding, check="tools" not in settings)
    changes = {name: value for name, value in settings.items() if name != "false_acceptance"}
    router = expected_settings(len(rows), **changes) if kind == "domains" else None
    start_training(large_ops=bool(router and router.encoder == TRANSFORMER and not router.word_match))
    from kdc.cli.progress import watching

    with watching(logdir) as callbacks:
        train(kind, rows, output, dev=held, check=False, callbacks=callbacks, seed=seed, **settings)
