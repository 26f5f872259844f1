"""`kdc demo`: the whole round on small made-up corpora, with no network."""

import tempfile
from pathlib import Path
from typing import Annotated, Any

import typer

import kdc
from kdc.cli import console, writing
from kdc.cli.quiet import start_training
from kdc.datasets.demo import demo_chats, demo_conversations, demo_tools, demo_utterances
from kdc.errors import KdcError
from kdc.files import check_output
from kdc.hub import ENGLISH, encoder_file
from kdc.serving.versions import check_directory
from kdc.workflows.train import fit

_REQUEST = "will it rain today"
_TOOL_TURNS = (("will it rain in Oslo?", 1), ("and in Paris?", 1), ("order a pizza, then dim the lamps", 2))
_USERS = (("sky_a", "pizza", "alarm"), ("sky_b", "lights"))
_TALK = (
    "help me plan my trip",
    "where are you going?",
    "I am going to Lima",
    "what will you eat?",
    "I would like curry",
    "anything else?",
    "which city was it?",
)


def demo(
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A folder to keep the models in.")
    ] = None,
) -> None:
    """Choose tools, and train, evaluate, export and use a router, a dialogue model and a reply linker."""
    if output:
        output = check_output(output, folder=True)
        check_directory(output / "router", "DomainClassifier")
        for name in ("router", "dialogue", "linker"):
            writing.model(output / f"{name}.keras")
    start_training()
    with tempfile.TemporaryDirectory() as scratch:
        _choose_tools()
        _route(output or Path(scratch))
        _talk(output or Path(scratch))
        _link(output or Path(scratch))


def _choose_tools() -> None:
    try:
        encoder = encoder_file(ENGLISH, "model.safetensors", download=False).parent
    except KdcError:
        _heading("A router from tools' descriptions is left out, as its encoder has not been downloaded")
        console.stdout.print("`kdc train domains tools.json -o router.keras` fetches it.")
        return
    _heading(f"A router from the descriptions of {len(tools := demo_tools())} tools, with no training")
    model, messages = kdc.DomainClassifier.from_tools(tools, pretrained=str(encoder)), []
    for text, top in _TOOL_TURNS:
        messages.append({"role": "user", "content": text})
        chosen = ", ".join(tool.name for tool in model.select_tools(messages, tools, top))
        console.stdout.print(f"  the top {top} for {text!r}: {chosen}")


def _route(folder: Path) -> None:
    rest, test = kdc.split(demo_utterances())
    train, dev = kdc.split(rest)
    _heading(f"A router, trained on {len(train):,} requests from simulated users")
    model = kdc.DomainClassifier.from_examples(train, pretrained=None, epochs=6)
    _fit(model, train, dev)
    metrics = model.evaluate(model.dataset(test), return_dict=True, verbose=0)
    console.stdout.print(
        f"On {len(test)} unseen requests: top-1 {metrics['top1']:.1f}%, top-3 {metrics['top3']:.1f}%"
    )
    model.save(folder / "router.keras")
    exported = kdc.load(version := kdc.export(model, folder / "router"))
    console.stdout.print(f"Exported as version {version.name} of a SavedModel, which is asked {_REQUEST!r}:")
    for enabled in _USERS:
        answer = exported.route(_REQUEST, enabled)
        console.stdout.print(f"  a user with {', '.join(enabled)} gets {answer.domain} ({answer.score:.2f})")


def _talk(folder: Path) -> None:
    train, dev = kdc.split(demo_conversations())
    _heading(f"A dialogue model, trained on {len(train)} conversations")
    model = kdc.DialogueModel.from_examples(train, word_width=32, units=32, decoder_units=64, epochs=8)
    _fit(model, train, dev)
    model.save(folder / "dialogue.keras")
    for number, turn in enumerate(_TALK):
        console.stdout.print(f"  {('user', 'assistant')[number % 2]:>9}: {turn}")
    console.stdout.print(f"  the model: {model.reply(_TALK)}")


def _link(folder: Path) -> None:
    unseen, *logs = demo_chats()
    train, dev = kdc.split(logs)
    _heading(f"A reply linker, trained on {len(train)} logs of a help channel")
    model = kdc.ReplyLinker.from_examples(train, pretrained=None, window=16, epochs=4)
    _fit(model, train, dev)
    model.save(folder / "linker.keras")
    for message, link in zip(shown := unseen.messages[:8], model.link(shown), strict=True):
        relation = "starts a thread" if link.parent == link.index else f"replies to {link.parent}"
        console.stdout.print(f"  {link.index} {relation:<15} <{message.speaker}> {message.text}")


def _fit(model: Any, train: list[Any], dev: list[Any]) -> None:
    from kdc.cli.progress import watching

    with watching(every_epoch=False) as callbacks:
        fit(model, train, dev, callbacks)


def _heading(text: str) -> None:
    console.stdout.print(f"\n{text}", style="bold")
