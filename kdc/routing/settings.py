"""A router's settings, and the recipes."""

from dataclasses import dataclass
from typing import Any, Self

from kdc.errors import KdcError
from kdc.layers.encoder import KINDS
from kdc.limits import MAX_HISTORY
from kdc.training.settings import Settings, require

_PLENTY = 50_000  # Distinct texts. With more, what makes up for scarce data only holds a model back.


@dataclass(frozen=True)
class RouterSettings(Settings):
    """The defaults are the `best` recipe."""

    word_width: int = 256
    dropout: float = 0.1
    learning_rate: float = 0.006
    encoder: str = "bilstm-max"
    head: str = "matching"  # Or `paper`.
    hidden: int = 512
    vocabulary: int = 30_000  # The most pieces that are learnt from the training texts.
    pretrained: str | None = "sentence-transformers/all-MiniLM-L6-v2"
    encoded_texts: int = 30_000  # The most that the pretrained encoder reads.
    estimated: bool = False  # Whether vectors of pieces that the data lacks are estimated, and not encoded.
    epoch_multiplier: float = 1.0  # Scales the number of epochs that follows from the data's size.

    attention: str = "sigmoid"  # Or `softmax`.
    supervised: bool = True
    distilled: bool = False
    alpha: float = 0.01  # The weight of the attention's losses.
    teacher_temperature: float = 16.0
    enablement_bias: bool = True
    random_enablement: float = 0.0  # The share of rows that get random domains in training.

    history_turns: int = 16  # How many of the latest earlier turns are read.
    word_dropout: float = 0.1
    adversarial: float = 0.08  # The adversarial perturbation of a word vector, as a share of its length.
    embedding_weight: float = 2.0  # Of the loss that draws utterance vectors to the pretrained encoder's.
    cluster_weight: float = 0.1  # Of the loss that holds duplicate domains' vectors together.
    user_factors: int = 32  # The rank of the prior that the enabled set gives for every domain.
    negative_share: float = 0.05  # Synthetic negatives, which are taught as out of scope, for each real row.

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (self.encoded_texts > 0 and self.epoch_multiplier > 0):
            raise KdcError("`encoded_texts` and `epoch_multiplier` must be positive")
        require("`encoder`", self.encoder, KINDS)
        require("`head`", self.head, ("matching", "paper"))
        require("`attention`", self.attention, ("sigmoid", "softmax"))
        if not 0 <= self.history_turns <= MAX_HISTORY:
            raise KdcError(f"`history_turns` must be from 0 to {MAX_HISTORY}, not {self.history_turns!r}")
        if self.attention == "softmax" and (self.supervised or self.distilled):
            raise KdcError("Only sigmoid attention is supervised; turn `supervised` and `distilled` off")

    def sized_for(self, rows: int, texts: int, changes: dict[str, Any]) -> Self:
        """A copy with the user's changes, that otherwise suits so many rows and distinct texts."""
        sized: dict[str, Any] = {}
        if self.epochs is None:
            epochs = min(22_000 * max(rows, 1) ** -0.75, 40)
            sized = {
                "batch_size": min(max(rows // 64, 16), self.batch_size),
                "epochs": max(round(changes.get("epoch_multiplier", self.epoch_multiplier) * epochs), 1),
            }
        if texts > _PLENTY:
            sized |= {"adversarial": 0.0, "embedding_weight": 0.0}
        return self.but(**sized | changes)


RECIPES = {
    "best": RouterSettings(),
    "quick": RouterSettings(encoded_texts=300, estimated=True, epoch_multiplier=0.45, embedding_weight=0.0),
    "paper": RouterSettings(
        word_width=128,
        encoder="bilstm",
        head="paper",
        pretrained=None,
        distilled=True,
        enablement_bias=False,
        random_enablement=0.5,
        history_turns=0,
        word_dropout=0.0,
        adversarial=0.0,
        embedding_weight=0.0,
        cluster_weight=0.0,
        user_factors=0,
        negative_share=0.0,
        dropout=0.2,
        batch_size=128,
        learning_rate=0.0002,
        epochs=25,
    ),
}
