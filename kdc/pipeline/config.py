"""A pipeline's YAML file, checked before any work is done."""

import inspect
from collections.abc import Collection, Iterator
from dataclasses import fields
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Literal

import yaml
from pydantic import BaseModel, Field, TypeAdapter, ValidationError

import kdc
from kdc.errors import DataError, KdcError
from kdc.files import local_path
from kdc.kinds import CLASS_NAMES, Kind
from kdc.readers.yaml_files import documents, line_of

# The metrics that a limit may name, and how much worse than the served version's each may be unasked.
WORSE_BY: dict[str, dict[str, float | None]] = {
    "domains": {"top1": 2, "accuracy": 3, "oos_recall": 10, "slices": 20}
    | dict.fromkeys(("top3", "mrr", "ece", "oos_auroc")),
    "dialogue": {"bpc": 0.05, "slices": 0.25},
    "links": {"link_f1": 2, "one_to_one": 5, "slices": 20}
    | dict.fromkeys(("link_precision", "link_recall", "vi", "exact_f1")),
}

Change = Literal[
    "fewer_domains", "less_data", "lower_level", "near_baseline", "other_signatures", "other_test_data"
]


class Limit(BaseModel):
    """What a metric may be, in its own unit.

    A limit on a metric that the test data cannot measure refuses the model, and so does a metric that is not
    finite. `worse_by` has these defaults, which widen to allow for three lost rows: on 6 `oos` rows,
    `oos_recall` may fall by 50. For `bpc` that is 3 divided by the number of turns.

    - A router has `top1` 2, `accuracy` 3, `oos_recall` 10 and `slices` 20. Its slices are `accuracy` by
      label, by whether that is enabled, and on rows with history. A limit may also name `top3`, `mrr`, `ece`
      or `oos_auroc`.
    - A dialogue model has `bpc` 0.05 and `slices` 0.25. Its slices are first, middle and last turns.
    - A linker has `link_f1` 2, `one_to_one` 5 and `slices` 20. Its slices are `link_f1` by how far back the
      parent is. A limit may also name `link_precision`, `link_recall`, `vi` or `exact_f1`.

    Attributes:
        at_least: The lowest value that is pushed.
        at_most: The highest.
        worse_by: How far it may fall behind the served version's, in one run or summed over many. A value
            that you give is exact, and `.inf` lifts the limit.
    """

    at_least: float | None = Field(default=None, allow_inf_nan=False)
    at_most: float | None = Field(default=None, allow_inf_nan=False)
    worse_by: float | None = Field(default=None, ge=0)


class Config(BaseModel, coerce_numbers_to_str=True):
    """The keys of a pipeline's YAML file.

    Paths start at the file's folder, also in `tfds:NAME@FOLDER`. An unknown or repeated key, a wrong type and
    a missing file are errors. So is an `output` or `work` that cannot be written, that holds an input, or
    that lies in a folder of data.

    Attributes:
        kind: `domains`, `dialogue` or `links`.
        data: The training data, in any format, or a `tfds:` name.
        dev: The dev data. Without it, training may hold out a part of `data`.
        test: What the model is judged on. Without it, about a tenth of `data` is set aside, up to about
            50,000 rows or conversations. A linker's needs `parents` or `thread`.
        columns: The column of each field that has no usual name, as in `{text: Question}`.
        encoding: That of text files that are not UTF-8.
        settings: Whatever the model's `from_examples` takes, and a router's `false_acceptance`, which needs
            `oos` rows.
        limits: A `Limit` for each metric.
        smallest_slice: Slices with fewer rows are reported and not judged.
        allow: The changes that are meant, which `kdc.pipeline.gates` lists.
        output: The folder of versions.
        work: The folder of the report and the candidate, by default `runs/NAME` beside `NAME.yaml`. It may
            not lie in `output`, as reports quote the data.
    """

    kind: Kind
    data: str
    dev: str | None = None
    test: str | None = None
    columns: dict[str, str] = {}
    encoding: str | None = None
    settings: dict[str, Any] = {}
    limits: dict[str, Limit] = {}
    smallest_slice: int = Field(default=50, ge=1)
    allow: list[Change] = []
    output: Path
    work: Path

    def inputs(self) -> list[Path]:
        """The local files and folders that a run reads."""
        sources = (self.data, self.dev, self.test, *map(self.settings.get, ("vectors", "pretrained")))
        names = (each.partition("@")[2] if each.startswith("tfds:") else each for each in sources if each)
        return [Path(name).resolve() for name in names if name and Path(name).exists()]


class _Mistake(Exception):
    def __init__(self, keys: tuple[Any, ...], problem: str) -> None:
        self.keys, self.problem = keys, problem


def read_config(path: Path) -> Config:
    """Read a config. Its paths are taken from the file's own folder."""
    given, root = _load(path)
    if not isinstance(given, dict):
        raise DataError(path, "a config is a mapping, with at least `kind`, `data` and `output`")
    lines: dict[tuple[Any, ...], int] = {}
    for keys, line in _keys(root):
        if keys in lines:  # YAML would keep the last, in silence.
            raise DataError(path, f"`{'.'.join(keys)}` is given twice; keep one", line)
        lines[keys] = line
    try:
        return _located(_checked(given, path), path.parent)
    except _Mistake as mistake:
        name = ".".join(map(str, mistake.keys))
        found = lines.get(mistake.keys) or lines.get(mistake.keys[:1])
        raise DataError(path, f"{name!r} {mistake.problem}", found) from None


def work_folder(path: Path) -> Path:
    """A config's `work`, as far as that can be told of one with a mistake."""
    try:
        work = Path(_load(path)[0]["work"]).expanduser()
    except (OSError, KdcError, KeyError, TypeError):
        work = _default_work(path)
    return path.parent / work


def _load(path: Path) -> tuple[Any, Any]:
    """The file's value, and its root node, which knows the lines."""
    try:
        roots = documents(path, text := path.read_text(encoding="utf-8-sig"))
        return yaml.safe_load(text), next(iter(roots), None)
    except UnicodeDecodeError:
        raise DataError(path, "this is not UTF-8 text; save it as UTF-8") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else None
        raise DataError(path, f"is not valid YAML ({error.problem})", line) from None


def _default_work(path: Path) -> Path:
    """Not in `output`, which a server reads: reports quote users' texts."""
    return Path("runs", path.stem)


def _keys(node: yaml.Node, above: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], int]]:
    """Each key's path and line, as deep as a config goes."""
    for key, value in node.value if isinstance(node, yaml.MappingNode) and len(above) < 3 else ():
        yield (keys := (*above, key.value)), line_of(key)
        yield from _keys(value, keys)


def _checked(given: dict[Any, Any], path: Path) -> Config:
    _refuse_unknown(given, Config.model_fields)
    given = {key: value for key, value in given.items() if value is not None}
    config: Config = _typed(Config, {"work": _default_work(path)} | given)
    _refuse_unknown(config.limits, WORSE_BY[config.kind], "limits")
    for metric, limit in given.get("limits", {}).items():
        _refuse_unknown(limit, Limit.model_fields, "limits", metric)
    config.settings = _settings(config.kind, config.settings)
    return config


def _settings(kind: Kind, given: dict[str, Any]) -> dict[str, Any]:
    """The model's settings and its `from_examples`'s own arguments, each as the type that it takes."""
    model = getattr(kdc, CLASS_NAMES[kind])
    settings = inspect.get_annotations(model)["settings"]
    own = {field.name: field.type for field in fields(settings)}
    _, *arguments, _ = inspect.signature(model.from_examples).parameters.values()
    types = own | {argument.name: argument.annotation for argument in arguments}
    if kind == "domains":
        types["false_acceptance"] = float | None
    _refuse_unknown(given, types, "settings")
    typed = {name: _typed(types[name], value, "settings", name) for name, value in given.items()}
    try:
        settings(**{name: value for name, value in typed.items() if name in own})
    except KdcError as error:
        raise _Mistake(("settings",), f"is wrong: {error}") from None
    return typed


def _located(config: Config, folder: Path) -> Config:
    def existing(source: str, *keys: str) -> str:
        if source.startswith("tfds:"):
            name, _, copy = source.partition("@")
            return f"{name}@{existing(copy, *keys)}" if copy else source
        if not (path := folder / Path(source).expanduser()).exists():
            raise _Mistake(keys, f"names {str(path)!r}, which does not exist; paths start at the config")
        return str(path)

    for key in ("data", "dev", "test"):
        if (source := getattr(config, key)) is not None:
            setattr(config, key, existing(source, key))
    if vectors := config.settings.get("vectors"):
        config.settings["vectors"] = existing(vectors, "settings", "vectors")
    if (pretrained := config.settings.get("pretrained")) and (folder / pretrained).is_dir():
        config.settings["pretrained"] = str(folder / pretrained)
    config.output, config.work = ((folder / local_path(p)).resolve() for p in (config.output, config.work))
    return config


def _refuse_unknown(given: Collection[Any], known: Collection[str], *above: str) -> None:
    for key in given:
        if key not in known:
            near = get_close_matches(str(key), known, 1)
            remedy = f"did you mean {near[0]!r}?" if near else f"the keys here are {', '.join(known)}"
            raise _Mistake((*above, key), f"is not known; {remedy}")


def _typed(wanted: Any, value: Any, *above: str) -> Any:
    """This also reads `1e-3`, which YAML leaves as text."""
    try:
        return TypeAdapter(wanted).validate_python(value)
    except ValidationError as error:
        first = error.errors()[0]
        problem = {
            "missing": "is missing",
            "model_type": "must be a mapping, as in {at_least: 90}",
        }.get(first["type"], f"is wrong: {first['msg']}")
        raise _Mistake(above or first["loc"], problem) from None
