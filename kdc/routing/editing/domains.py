"""A router's domains as arrays, from which an edited copy is built."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from typing import Any

import numpy as np

from kdc.errors import KdcError
from kdc.records import OUT_OF_SCOPE, Utterance
from kdc.routing.backbone import RouterBackbone
from kdc.routing.initialization.weights import initialize_word_vectors
from kdc.routing.prototypes import most_distinct
from kdc.routing.tools.descriptions import strongest, unit


class Domains:
    """`arrays` holds a row for each name. Nothing that is done here changes the model."""

    def __init__(self, model: Any) -> None:
        self.model, self.names, self.tools = model, model.domains, dict(model.preprocessor.tools)
        weights = model.backbone.domain_weights()
        self.arrays = {name: weight.numpy()[-len(self.names) :] for name, weight in weights.items()}
        self.extra_vectors, self.owners = np.zeros((0, model.backbone.width), np.float32), np.zeros(0, int)
        if extra := model.backbone.head.extra:
            self.extra_vectors, self.owners = extra.vectors.numpy(), extra.owners.numpy()

    def numbers(self, names: Iterable[str]) -> list[int]:
        places = {name: number for number, name in enumerate(self.names)}
        return [places[name] for name in names]

    def append(self, names: Sequence[str]) -> None:
        """Add domains that are as popular as most, and whose vectors are still to be set."""
        usual = {"popularity": np.median(self.arrays["popularity"])}
        for name, rows in self.arrays.items():
            new = np.full((len(names), *rows.shape[1:]), usual.get(name, 0), rows.dtype)
            self.arrays[name] = np.concatenate([rows, new])
        self.arrays["clusters"][len(self.names) :] = len(self.names) + np.arange(len(names))
        self.names += names

    def add_vectors(self, owners: Any, vectors: np.ndarray, absorbing: float = np.inf) -> None:
        """Give domains a further vector each. A domain matches as well as the best of its vectors.

        A further vector that it has takes the mean with the new one, if their cosine is above `absorbing`.
        """
        new = np.ones(len(owners), bool)
        for place, (owner, vector) in enumerate(zip(owners, vectors, strict=True)):
            own = np.flatnonzero(self.owners == owner)
            for alike in own[self.extra_vectors[own] @ vector > absorbing][:1]:
                self.extra_vectors[alike], new[place] = unit(self.extra_vectors[alike] + vector), False
        owners, vectors = np.array(owners, int)[new], vectors[new]
        self.extra_vectors, self.owners = (
            np.r_[self.extra_vectors, vectors],
            np.r_[self.owners, owners],
        )

    def drop(self, numbers: Sequence[int]) -> None:
        kept = ~np.isin(np.arange(len(self.names)), numbers)
        self.names = [name for name, stays in zip(self.names, kept, strict=True) if stays]
        self.tools = {name: self.tools[name] for name in self.names if name in self.tools}
        self.arrays = {name: rows[kept] for name, rows in self.arrays.items()}
        self.arrays["clusters"] = np.unique(self.arrays["clusters"], return_inverse=True)[1]
        owned = kept[self.owners]
        self.extra_vectors, self.owners = self.extra_vectors[owned], kept.cumsum()[self.owners[owned]] - 1

    def merge(self, gone: int, kept: int) -> None:
        """Let one domain take all that another took."""
        arrays, both = self.arrays, [kept, gone]
        self.owners[self.owners == gone] = kept
        self.add_vectors([kept], arrays["vectors"][[gone]])
        joins: dict[str, Any] = {"popularity": np.max, "small_talk": np.min, "factors": np.mean}
        for name in joins.keys() & arrays.keys():
            arrays[name][kept] = joins[name](arrays[name][both], 0)
        if "prototypes" in arrays:
            arrays["prototypes"][kept] = most_distinct(*arrays["prototypes"][both])
        for terms, weights in (("terms", "term_weights"), ("usage_terms", "usage_weights")):
            if terms in arrays:
                joined = strongest(arrays[terms][both].ravel(), arrays[weights][both].ravel())
                arrays[terms][kept], arrays[weights][kept] = joined
        self.drop([gone])

    def build(self, pieces: Sequence[str] = (), signs: str = "") -> Any:
        """A copy of the model with these domains, and perhaps a larger vocabulary."""
        config = self.model.get_config()
        config |= {"domains": self.names, "tools": self.tools, "extra_vectors": len(self.owners)}
        config |= {"pieces": [*config["pieces"], *pieces], "signs": config["signs"] + signs}
        _carry_over(self.model.backbone, (edited := self.model.from_config(config)).backbone)
        self.write(edited.backbone)
        return edited

    def write(self, backbone: RouterBackbone) -> None:
        old = self.model.backbone.domain_weights()
        for name, weight in backbone.domain_weights().items():
            others = old[name].numpy()[: -self.model.backbone.head.domains]  # The prototypes of `oos`.
            weight.assign(np.concatenate([others, self.arrays[name]]))
        if extra := backbone.head.extra:
            extra.vectors.assign(self.extra_vectors)
            extra.owners.assign(self.owners)


def _carry_over(old: RouterBackbone, new: RouterBackbone) -> None:
    """Copy the weights that belong to no domain. Those of new pieces start as they would in a new model."""

    def shared(backbone: RouterBackbone) -> list[Any]:
        extra: list[Any] = backbone.head.extra.weights if backbone.head.extra else []
        own = set(map(id, [*backbone.domain_weights().values(), *extra]))
        return [weight for weight in backbone.weights if id(weight) not in own]

    if not new.settings.transformer_shape:
        initialize_word_vectors(new, {})
    for source, target in zip(shared(old), shared(new), strict=True):
        grew = source.shape != target.shape
        target.assign(np.concatenate([source.numpy(), target.numpy()[source.shape[0] :]]) if grew else source)
    if new.settings.transformer_shape and old.multipliers.shape != new.multipliers.shape:
        new.encoder.initialize_from(old.multipliers.shape[0])


def require_editable(model: Any, edit: str) -> None:
    if model.settings.head != "matching":
        raise KdcError(
            f"A router of the `paper` recipe cannot {edit}; one of `best`, `quick` or `small` can."
        )


def remove_domains(model: Any, names: Iterable[str]) -> Any:
    """See `DomainClassifier.remove`."""
    require_editable(model, "have domains removed")
    servers, domains = model.preprocessor.tool_names.servers, Domains(model)
    gone = set[str]()
    for name in names:
        is_server = name in servers and name not in model.preprocessor.tool_names.domains
        gone.update(servers[name] if is_server else [_known(model, name)])
    if len(gone) == len(domains.names):
        raise KdcError("That would remove every domain, and a router needs at least one.")
    domains.drop(domains.numbers(gone))
    return domains.build()


def rename_domain(model: Any, old: str, new: str) -> Any:
    """See `DomainClassifier.rename`."""
    old, name, domains = _known(model, old), Utterance("", new).label, Domains(model)
    if name is None or name in OUT_OF_SCOPE:
        raise KdcError(f"A domain cannot be named {new!r}; to do without one, remove it.")
    if (meant := model.tool_names.resolve(name)) != old and not meant.endswith(f"/{name}"):
        name = meant  # As `files__search` is `files/search`. A bare name is taken as it stands.
    if name != old and name in domains.names:
        require_editable(model, "have domains merged")
        domains.merge(*domains.numbers([old, name]))
    else:
        domains.names[domains.names.index(old)] = name
        domains.tools = {name if each == old else each: value for each, value in domains.tools.items()}
    return domains.build()


def _known(model: Any, given: str) -> str:
    names = model.preprocessor.tool_names
    if (name := names.resolve(Utterance("", given).label or "")) not in names:
        ends = [each for each in model.domains if each.endswith(f"/{name}")]
        near = " or ".join(map(repr, ends or get_close_matches(name, model.domains)))
        raise KdcError(f"The model has no domain {given!r}" + (f"; did you mean {near}?" if near else "."))
    return name
