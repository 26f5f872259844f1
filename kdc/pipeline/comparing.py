"""Whether a candidate may take the served version's place. Each check yields its reasons against."""

import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from kdc.errors import ModelError
from kdc.pipeline.config import WORSE_BY, Config, Limit
from kdc.pipeline.data import Data
from kdc.pipeline.scoring import Figures, Scores
from kdc.pipeline.train import MODELS
from kdc.serving.export import FACTS

RECORD = FACTS.with_name("pipeline.json")  # What a version says of how it was made.

_LOWER_IS_BETTER = ("ece", "bpc")
_CHANCE = 3  # The rows that a model may lose by chance, so that no default limit is narrower.
# The main figures, and how far the served version's may move from its record before the data is in doubt.
_DRIFT = {"top1": 10, "bpc": 0.5, "link_f1": 10, "one_to_one": 20}


def against_succession(config: Config, data: Data, served: Path) -> Iterator[str]:
    """What can be told without training. Figures miss these, as rows that are lost are not tested."""
    facts, version = _read(served / FACTS), f"version {served.name}"
    if facts.get("model") != MODELS[config.kind]:
        held = f"a {facts['model']}" if "model" in facts else "no kdc model"
        yield f"{served} holds {held}, not a {MODELS[config.kind]}; give this one an `output` of its own"
        return
    lost = sorted(set(facts.get("domains", ())) - data.domains)
    if lost and "fewer_domains" not in config.allow:
        names = ", ".join(map(repr, lost[:5])) + ", …" * (len(lost) > 5)
        yield f"the data lacks {len(lost):,} of {version}'s domains ({names}); {_if_meant('fewer_domains')}"
    now, before = data.summary["train"], _read(served / RECORD).get("data", data.summary)["train"]
    unit = "messages" if "messages" in before else "rows"
    if 2 * now[unit] < before[unit] and "less_data" not in config.allow:
        yield (
            f"there are {now[unit]:,} training {unit}, under half of {version}'s {before[unit]:,}; "
            + _if_meant("less_data")
        )


def unchecked(config: Config, served: Path) -> Iterator[str]:
    """A finding, and no reason against: a version from `kdc export` has no record to go by."""
    names = [name for name in ("less_data", "other_test_data") if name not in config.allow]
    if names and not _read(served / RECORD):
        yield f"Not checked, as version {served.name} has no {RECORD.name}: {', '.join(names)}."


def against_signatures(config: Config, candidate: Any, served: Any) -> Iterator[str]:
    """TF Serving refuses a request with an input too few or too many, so today's clients would fail."""
    if "other_signatures" in config.allow:
        return
    for name, old in served.graph.signatures.items():
        if (new := candidate.graph.signatures.get(name)) is None:
            yield f"the signature {name!r} is gone; {_if_meant('other_signatures')}"
        elif (before := _inputs(old)) != (now := _inputs(new)):
            yield f"{name!r} takes {now}, and clients send {before}; {_if_meant('other_signatures')}"
        elif lost := sorted(old.structured_outputs.keys() - new.structured_outputs.keys()):
            yield f"{name!r} no longer returns {lost}; {_if_meant('other_signatures')}"


def against_bounds(config: Config, figures: Figures, slices: dict[str, Figures]) -> Iterator[str]:
    """The limits that hold with or without a served version."""
    for name in config.limits.keys() - figures.keys() - {"slices"}:
        yield f"{name} has a limit, and the test data cannot measure it"
    for what, name, value, limit in _limited(config, figures, slices):
        if not math.isfinite(value):
            yield f"{name}{_where(what)} is {value}"
        elif limit.at_least is not None and value < limit.at_least:
            yield f"{name}{_where(what)} is {value:.4g}, and must be at least {limit.at_least:g}"
        elif limit.at_most is not None and value > limit.at_most:
            yield f"{name}{_where(what)} is {value:.4g}, and must be at most {limit.at_most:g}"


def side_by_side(candidate: Scores, served: Scores) -> dict[str, dict[str, Any]]:
    """Both models' figures on the rows that both could answer, so that new domains hide no losses."""
    shared = sorted(candidate.answerable() & served.answerable())
    return {
        side: {"figures": scores.on(shared), "slices": scores.slices(shared), "sizes": scores.sizes(shared)}
        for side, scores in {"candidate": candidate, "served": served}.items()
    }


def against_record(config: Config, sides: dict[str, dict[str, Any]], served: Path) -> Iterator[str]:
    """Spoilt test data makes both models look alike, so the served one is also compared with its past."""
    if "other_test_data" in config.allow:
        return
    now, sizes = sides["served"]["figures"], sides["served"]["sizes"]
    version, remedy = f"version {served.name}", f"check the test data; {_if_meant('other_test_data')}"
    for name, then in _read(served / RECORD).get("figures", {}).items():
        if name not in sizes:
            continue
        if name not in now:
            yield f"{name} was measured for {version}, and cannot be now; {remedy}"
        elif name in _DRIFT and _loss(name, now[name], then) > _widened(_DRIFT[name], name, sizes[name]):
            yield f"{version}'s own {name} has gone from {then:.4g} to {now[name]:.4g}; {remedy}"


def against_losses(config: Config, sides: dict[str, dict[str, Any]], version: str) -> Iterator[str]:
    candidate, served = sides["candidate"], sides["served"]
    if (rows := max(size for name, size in served["sizes"].items() if name in _DRIFT)) <= _CHANCE:
        yield f"only {rows} test rows can compare it with version {version}; give more that both can answer"
        return
    for what, name, value, limit in _limited(config, candidate["figures"], candidate["slices"]):
        own = served["slices"][what] if what else served["figures"]
        most = limit.worse_by
        if most is None and (default := WORSE_BY[config.kind]["slices" if what else name]) is not None:
            most = _widened(default, name, own["rows"] if what else served["sizes"][name])
        if most is not None and _loss(name, value, own[name]) > most:
            yield (
                f"{name}{_where(what)} is {value:.4g} against version {version}'s {own[name]:.4g}, "
                f"and may be worse by only {most:.4g}"
            )


def _loss(name: str, value: float, before: float) -> float:
    return round(value - before if name in _LOWER_IS_BETTER else before - value, 9)


def _widened(limit: float, name: str, rows: float) -> float:
    """A default limit on so many rows. A lost row costs 100%, or a bit per character, of its share."""
    return round(max(limit, _CHANCE * (1 if name == "bpc" else 100) / rows), 9)


def _limited(
    config: Config, figures: Figures, slices: dict[str, Figures]
) -> Iterator[tuple[str | None, str, float, Limit]]:
    """The slice, if any, and the name, value and limit of each figure that is judged."""
    for name, value in figures.items():
        if name in WORSE_BY[config.kind]:
            yield None, name, value, config.limits.get(name, Limit())
    for what, own in slices.items():
        if own["rows"] >= config.smallest_slice:
            limit = config.limits.get("slices", Limit())
            yield from ((what, name, own[name], limit) for name in own.keys() - {"rows"})


def _where(what: str | None) -> str:
    return f" on the slice {what!r}" if what else ""


def _if_meant(change: str) -> str:
    return f"if that is meant, add {change} to `allow`"


def _inputs(signature: Any) -> list[str]:
    return sorted(signature.structured_input_signature[1])


def _read(path: Path) -> dict[str, Any]:
    try:
        return json.loads(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except ValueError:
        raise ModelError(f"{path} is damaged; restore it, or move that version out of the folder") from None
