"""Whether a candidate may take the served version's place. Each check yields its reasons against.

A model is refused for each of these, unless the config's `allow` names it:

- `fewer_domains`: the training data lacks a domain of the served version.
- `less_data`: there are under half as many training rows, or messages, as the served version's record shows.
- `lower_level`: a metric's losses since its best version, less its gains, pass `worse_by`. If this is
  allowed, the total starts again from the served version, and one run's limit still holds.
- `near_baseline`: it is the first version, and little better than guessing.
- `other_signatures`: a signature or output is gone, or the inputs differ, as when data gains `history`.
- `other_test_data`: the served version scores far worse than its record shows, as when labels are corrupted.
  That is over 10 in `top1` or `link_f1`, 20 in `one_to_one` or 0.5 in `bpc`, widened as a default `Limit` is.
  Or its record has a metric with a default limit that cannot be measured now.

A router's guess is the test's most common label, or the most common one that a row enables. A linker's is
that every message replies to the one before, or starts a thread. Either must get a tenth of the way from the
better guess to 100, and at least two standard errors. A dialogue model needs a tenth fewer bits than a
unigram model of the training data's words.

A comparison on three rows or fewer, `oos` aside, always refuses the model, and so does a folder that serves
another kind. A version from `kdc export` has no record, so the next run cannot check `less_data`,
`lower_level` or `other_test_data`, and says so.
"""

import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from kdc.errors import ModelError
from kdc.kinds import CLASS_NAMES
from kdc.pipeline.config import WORSE_BY, Config, Limit
from kdc.pipeline.data import Data
from kdc.serving.versions import METADATA
from kdc.workflows.evaluate import Metrics, Scores

RECORD = METADATA.with_name("pipeline.json")  # What a version says of how it was made.

_LOWER_IS_BETTER = ("ece", "bpc")
_CHANCE = 3  # The rows that a model may lose by chance, so that no default limit is narrower.
_GAIN = 0.1  # The share of the way from guessing to a perfect score that a first version must go.
# The main metrics, and how far the served version's may move from its record before the data is in doubt.
_DRIFT = {"top1": 10, "bpc": 0.5, "link_f1": 10, "one_to_one": 20}


def against_succession(config: Config, data: Data, served: Path) -> Iterator[str]:
    """What can be told without training. Metrics miss these, as rows that are lost are not tested."""
    metadata, version = _read(served / METADATA), f"version {served.name}"
    if metadata.get("model") != CLASS_NAMES[config.kind]:
        held = f"a {metadata['model']}" if "model" in metadata else "no kdc model"
        yield f"{served} holds {held}, not a {CLASS_NAMES[config.kind]}; give this one an `output` of its own"
        return
    lost = sorted(set(metadata.get("domains", ())) - data.domains)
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
    names = [name for name in ("less_data", "lower_level", "other_test_data") if name not in config.allow]
    if names and not _read(served / RECORD):
        yield f"Not checked, as version {served.name} has no {RECORD.name}: {', '.join(names)}."


def against_signatures(config: Config, candidate: Any, served: Any) -> Iterator[str]:
    """TF Serving refuses a request with an input too few or too many, so today's clients would fail."""
    if "other_signatures" in config.allow:
        return
    for name, old in served.runtime.graph.signatures.items():
        if (new := candidate.runtime.graph.signatures.get(name)) is None:
            yield f"the signature {name!r} is gone; {_if_meant('other_signatures')}"
        elif (before := _inputs(old)) != (now := _inputs(new)):
            yield f"{name!r} takes {now}, and clients send {before}; {_if_meant('other_signatures')}"
        elif lost := sorted(old.structured_outputs.keys() - new.structured_outputs.keys()):
            yield f"{name!r} no longer returns {lost}; {_if_meant('other_signatures')}"


def against_bounds(config: Config, metrics: Metrics, slices: dict[str, Metrics]) -> Iterator[str]:
    """The limits that hold with or without a served version."""
    for name in config.limits.keys() - metrics.keys() - {"slices"}:
        yield f"{name} has a limit, and the test data cannot measure it"
    for what, name, value, limit in _limited(config, metrics, slices):
        if not math.isfinite(value):
            yield f"{name}{_where(what)} is {value}"
        elif limit.at_least is not None and value < limit.at_least:
            yield f"{name}{_where(what)} is {value:.4g}, and must be at least {limit.at_least:g}"
        elif limit.at_most is not None and value > limit.at_most:
            yield f"{name}{_where(what)} is {value:.4g}, and must be at most {limit.at_most:g}"


def against_baseline(config: Config, scores: Scores, name: str, baseline: float) -> Iterator[str]:
    """A first version must make a tenth fewer errors, or bits, than guessing, and win by more than chance."""
    if name == "bpc":
        needed = (1 - _GAIN) * baseline
    else:
        rows = scores.sizes(range(len(scores.slices_of)))[name]
        standard_error = math.sqrt(baseline * (100 - baseline) / rows)
        needed = min(baseline + max(_GAIN * (100 - baseline), 2 * standard_error), 100)
    if _loss(name, value := scores.metrics[name], needed) > 0 and "near_baseline" not in config.allow:
        yield (
            f"{name} is {value:.4g}, little or no better than guessing, which scores {baseline:.4g}; "
            f"it must reach {needed:.4g}. Check the data and settings; {_if_meant('near_baseline')}"
        )


def side_by_side(candidate: Scores, served: Scores) -> dict[str, dict[str, Any]]:
    """Both models' metrics on the rows that both could answer, so that new domains hide no losses."""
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


def total_losses(config: Config, sides: dict[str, dict[str, Any]], served: Path) -> Metrics:
    """How far each metric lies below its best version's: the sum of the losses since, less the gains.

    Each term compared two versions on the same rows, so the sum is fair while the test data changes.
    """
    totals = {} if "lower_level" in config.allow else _read(served / RECORD).get("total_losses", {})
    for title, name, value, before, _ in _compared(config, sides):
        totals[title] = round(totals.get(title, 0) + _loss(name, value, before), 9)
    return {title: total for title, total in totals.items() if total > 0}


def against_losses(
    config: Config, sides: dict[str, dict[str, Any]], version: str, totals: Metrics
) -> Iterator[str]:
    if (rows := max(size for name, size in sides["served"]["sizes"].items() if name in _DRIFT)) <= _CHANCE:
        yield f"only {rows} test rows can compare it with version {version}; give more that both can answer"
        return
    for title, name, value, before, most in _compared(config, sides):
        stated = f"{title} is {value:.4g} against version {version}'s {before:.4g}"
        if (loss := _loss(name, value, before)) > most:
            yield f"{stated}, and may be worse by only {most:.4g}"
        elif loss > 0 and (total := totals.get(title, 0)) > most:
            yield (
                f"{stated}, which makes it {total:.4g} worse than at its best, and the limit is {most:.4g}; "
                + _if_meant("lower_level")
            )


def _compared(
    config: Config, sides: dict[str, dict[str, Any]]
) -> Iterator[tuple[str, str, float, float, float]]:
    """Each judged metric's title and name, both models' values, and how much worse the candidate's may be."""
    candidate, served = sides["candidate"], sides["served"]
    for what, name, value, limit in _limited(config, candidate["figures"], candidate["slices"]):
        own = served["slices"][what] if what else served["figures"]
        most = limit.worse_by
        if most is None and (default := WORSE_BY[config.kind]["slices" if what else name]) is not None:
            most = _widened(default, name, own["rows"] if what else served["sizes"][name])
        if most is not None:
            yield name + _where(what), name, value, own[name], most


def _loss(name: str, value: float, before: float) -> float:
    return round(value - before if name in _LOWER_IS_BETTER else before - value, 9)


def _widened(limit: float, name: str, rows: float) -> float:
    """A default limit on so many rows. A lost row costs 100%, or a bit per character, of its share."""
    return round(max(limit, _CHANCE * (1 if name == "bpc" else 100) / rows), 9)


def _limited(
    config: Config, metrics: Metrics, slices: dict[str, Metrics]
) -> Iterator[tuple[str | None, str, float, Limit]]:
    """The slice, if any, and the name, value and limit of each metric that is judged."""
    for name, value in metrics.items():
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
