"""The format of saved models, and the migration from earlier ones."""

import io
from typing import Any

from kdc.errors import ModelError

FORMAT = 3

# What format 1 called things.
_SETTINGS = {
    "effort": "epoch_multiplier",
    "meaning_weight": "embedding_weight",
    "rival_weight": "cluster_weight",
    "taste_rank": "user_factors",
    "nonsense": "negative_share",
    "guessing": "pseudo_label_weight",
    "hiding": "mention_masking",
    "forgetting": "metadata_dropout",
}
_BACKBONES = ("layers/router_network", "layers/dialogue_network", "layers/linker_network")
_LAYERS = {"backbone/glance": "backbone/first_pass", "backbone/look": "backbone/reranker"}


def check_format(config: dict[str, Any]) -> None:
    if (found := config.get("format")) not in range(1, FORMAT + 1):
        raise ModelError(f"the model has format {found}, and this kdc reads up to {FORMAT}; upgrade kdc")


def migrate_config(config: dict[str, Any]) -> dict[str, Any]:
    """A saved config, as the arguments of today's constructor."""
    check_format(config)
    if config["format"] == 1:
        settings = {_SETTINGS.get(name, name): value for name, value in config["settings"].items()}
        config = config | {"settings": settings, "trained": True}
    if config["format"] < 3 and "variant" in config["settings"]:
        config = config | {"settings": config["settings"] | {"overlap": False}}
    return {name: value for name, value in config.items() if name != "format"}


def migrate_weights(saved: Any) -> Any:
    """An HDF5 file of saved weights, under today's paths."""
    import h5py  # A LiteRT folder opens without it.

    if not (found := [path for path in _BACKBONES if path in saved]):
        return saved
    migrated = h5py.File(io.BytesIO(), "w")
    with saved:
        saved.copy(found[0], migrated, "backbone")
        for step_or_rate in ("optimizer/vars/0", "optimizer/vars/1"):
            saved.copy(step_or_rate, migrated, step_or_rate)
    for old, new in _LAYERS.items():
        if old in migrated:
            migrated.move(old, new)
    return migrated
