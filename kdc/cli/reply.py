"""`kdc reply`: the next turn of each conversation."""

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from kdc.cli import console, models, reading
from kdc.errors import DataError
from kdc.readers import text


def reply(
    model: models.Answering,
    data: Annotated[str, typer.Argument(help="Conversations, or - for stdin.")],
    beam: Annotated[int, typer.Option(min=1, help="The width of the beam search. 1 is greedy.")] = 1,
    temperature: Annotated[float, typer.Option(min=0, help="Above 0, sample at this temperature.")] = 0.0,
    seed: Annotated[int, typer.Option(help="Of the first conversation's sample. Each next one adds 1.")] = 0,
    candidate: Annotated[
        list[str] | None, typer.Option(help="A reply to rank, in place of writing one. Repeatable.")
    ] = None,
    candidates: Annotated[
        Path | None, typer.Option(dir_okay=False, help="A file of such replies, one a line.")
    ] = None,
    attention: Annotated[
        bool, typer.Option("--attention", help="Add the turns' attention and dependency tree.")
    ] = False,
    columns: reading.Columns = None,
    encoding: reading.Encoding = None,
) -> None:
    """Write the next turn of each conversation, or rank candidates for it."""
    listed = [line for line in text.lines(candidates, encoding) if line.strip()] if candidates else []
    if candidates and not listed:
        raise DataError(candidates, "is empty; write a candidate reply on each line")
    offered = [*(candidate or ()), *listed]
    predictor = models.open_model(model, "reply", "give one from `kdc train dialogue`")

    def records() -> Iterator[dict[str, Any]]:
        for own_seed, conversation in enumerate(reading.iter_conversations(data, columns, encoding), seed):
            record: dict[str, Any] = {"id": conversation.id}
            if offered:
                ranked = predictor.rank(conversation, offered)
                record |= {"reply": ranked[0].text, "ranked": ranked}
            else:
                record["reply"] = predictor.reply(
                    conversation, beam=beam, temperature=temperature, seed=own_seed
                )
            if attention:
                record |= asdict(predictor.attention([*conversation.messages, record["reply"]]))
            yield record

    shown = {"id": lambda record: record["id"] or "", "reply": lambda record: record["reply"]}
    if offered:
        shown["then"] = lambda record: " | ".join(other.text for other in record["ranked"][1:4])
    if attention:
        shown["parents"] = lambda record: " ".join(map(str, record["parents"]))
    console.emit(records(), shown)
