"""How `kdc route --explain` shows its reasons at a terminal."""

from dataclasses import replace
from typing import TYPE_CHECKING

from kdc.cli import console
from kdc.readers.rows import located
from kdc.records import Utterance

if TYPE_CHECKING:
    from kdc.inspection.explaining import Explanation

_WORDS = 5
_EFFECTS = {
    "part": lambda effect: console.shortened(effect.part),
    "weight": lambda effect: f"{effect.weight:+.1f}",
    "in_scope": lambda effect: f"{effect.in_scope:+.2f}",
    "without it": lambda effect: effect.without or "(rejected)",
}
_EXAMPLES = {
    "nearest example": lambda example: console.shortened(example.text),
    "label": lambda example: ", ".join(example.labels) or "oos",
    "cosine": lambda example: f"{example.similarity:.2f}",
    "where": lambda example: located(example.file, example.place),
}


def show(row: Utterance, explanation: "Explanation") -> None:
    route, threshold = explanation.route, f"the threshold of {explanation.threshold:.3f}"
    if explanation.shortfall is None:
        outcome = f"Sent to {route.domain}: in_scope is {route.in_scope:.3f}, above {threshold}."
    else:
        outcome = (
            f"Rejected: in_scope is {route.in_scope:.3f}, {explanation.shortfall:.3f} below {threshold}."
        )
    console.stdout.print(console.printable(console.shortened(row.text)), style="bold")
    console.stdout.print(outcome)
    if route.ranked:
        console.stdout.print(
            "Ranked: " + ", ".join(f"{each.domain} {each.score:.2f}" for each in route.ranked)
        )
    if route.unknown_enabled:
        console.stdout.print(f"Enabled, but unknown to the model: {', '.join(route.unknown_enabled)}")
    if route.history_turn is not None:
        console.stdout.print(f"The turn used most: {console.shortened(row.history[route.history_turn])}")
    heaviest = sorted(explanation.words, key=lambda word: -abs(word.weight))[:_WORDS]
    context = {"(the enabled set)": explanation.enabled, "(the history)": explanation.history}
    effects = sorted(heaviest, key=lambda word: -word.weight)
    effects += [replace(effect, part=name) for name, effect in context.items() if effect]
    for records, columns in ((effects, _EFFECTS), (explanation.examples, _EXAMPLES)):
        console.stdout.print()
        console.emit(records, columns)
    console.stdout.print()
