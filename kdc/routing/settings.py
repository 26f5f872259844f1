"""A router's settings, and the recipes."""

from dataclasses import dataclass
from typing import Any

from kdc.errors import KdcError
from kdc.kinds import ENCODERS
from kdc.limits import MAX_HISTORY
from kdc.training.settings import Settings, require

AUTO, TRANSFORMER = "auto", "transformer"

_PLENTY = 50_000  # Distinct texts. With more, what makes up for scarce data only holds a BiLSTM back.
_ENOUGH_ROWS, _ENOUGH_TEXTS = 50_000, 10_000  # With more of both, a BiLSTM takes the transformer's place.
_SHORT = 100  # Characters.
_BILSTMS = ("small", "paper")  # The recipes that serve one.
_BILSTM_SETTINGS = {"encoder", "head", "word_width", "units", "vocabulary"}


@dataclass(frozen=True)
class RouterSettings(Settings):
    """The defaults are a BiLSTM that learns from the data alone. The recipes below change them."""

    word_width: int = 256
    dropout: float = 0.1
    learning_rate: float = 0.006
    encoder: str = "bilstm-max"  # Another kind of `SentenceEncoder`, or `transformer`.
    head: str = "matching"  # Or `paper`.
    hidden: int = 512
    vocabulary: int = 30_000  # The most pieces that are learnt from the training texts.
    pretrained: str | None = None  # A name, a folder, or `auto`, which goes by the data's language.
    transformer_shape: dict[str, Any] | None = None  # It is read from the pretrained encoder.
    transformer_rate: float = 1e-4  # Its highest learning rate. 0 freezes it.
    sharpness: float = 24.0  # Logits for each unit of cosine.
    encoded_texts: int = 30_000  # The most that the pretrained encoder reads.
    estimated: bool = False  # Whether vectors of pieces that the data lacks are estimated, and not encoded.
    epoch_multiplier: float = 1.0  # Scales the number of epochs that follows from the data's size.
    epoch_rows: int | None = None  # With more rows, each epoch takes a random sample of so many.

    denoise: bool = False  # Whether mentions, links and emoji are left out, and typos corrected.
    split_above: int | None = None  # Characters, above which a request's parts are tried too.
    prototypes: int = 0  # The most means of a label's examples. Without any, rejection goes by the match.
    threshold_margin: float = 0.4  # How far the default threshold lies from random words' `in_scope` to 1.
    label_names: bool = False  # Whether they count as examples.
    synthetic_texts: int = 0  # On which the encoder is distilled from a fine-tuned transformer.

    word_match: float = 0.0  # Its weight beside the cosine. Only a router from tools has one.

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
        if not (self.encoded_texts > 0 and self.epoch_multiplier > 0 and self.sharpness > 0):
            raise KdcError("`encoded_texts`, `epoch_multiplier` and `sharpness` must be positive")
        require("`encoder`", self.encoder, (*ENCODERS, TRANSFORMER))
        if self.encoder == TRANSFORMER and not (self.pretrained and self.head == "matching"):
            raise KdcError("A transformer needs a pretrained encoder, and a recipe other than `paper`.")
        if self.word_match and not (self.encoder == TRANSFORMER and self.word_match > 0):
            raise KdcError("`word_match` must be positive, and needs the transformer.")
        require("`head`", self.head, ("matching", "paper"))
        require("`attention`", self.attention, ("sigmoid", "softmax"))
        if not 0 <= self.history_turns <= MAX_HISTORY:
            raise KdcError(f"`history_turns` must be from 0 to {MAX_HISTORY}, not {self.history_turns!r}")
        if self.attention == "softmax" and (self.supervised or self.distilled):
            raise KdcError("Only sigmoid attention is supervised; turn `supervised` and `distilled` off")


_FEW_EXAMPLES: dict[str, Any] = {
    "prototypes": 8,
    "label_names": True,
    "negative_share": 0.0,
    "epoch_rows": _ENOUGH_ROWS,
}
_PRETRAINED: dict[str, Any] = {"pretrained": AUTO, "denoise": True, "split_above": 0}
_FINE_TUNED = RouterSettings(
    **_PRETRAINED | _FEW_EXAMPLES,
    encoder=TRANSFORMER,
    sharpness=16.0,
    history_turns=6,
    learning_rate=0.003,
    encoded_texts=4_000,
    batch_size=64,
    dropout=0.0,
    word_dropout=0.0,
    adversarial=0.1,
    embedding_weight=0.0,
)
_TOOLS = _FINE_TUNED.but(
    word_match=0.22,
    transformer_rate=0.0,  # So descriptions that come later are read as the first were.
    sharpness=12.0,
    epochs=6,
    batch_size=32,
    history_turns=4,
    prototypes=0,
    label_names=False,
    supervised=False,
    adversarial=0.0,
    cluster_weight=0.0,
    user_factors=1,
)
_QUICK_BILSTM = RouterSettings(encoded_texts=300, estimated=True, epoch_multiplier=0.45, embedding_weight=0.0)

RECIPES = {
    "best": _FINE_TUNED,
    "quick": _FINE_TUNED.but(
        transformer_rate=0.0,
        sharpness=20.0,
        learning_rate=0.0003,  # The head starts near its best, which larger steps only blur.
        threshold_margin=1 / 3,
        adversarial=0.0,
        encoded_texts=_ENOUGH_ROWS,
        batch_size=128,
    ),
    "small": RouterSettings(**_PRETRAINED | _FEW_EXAMPLES, synthetic_texts=30_000, threshold_margin=0.45),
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


def choose_settings(
    recipe: str,
    rows: int,
    texts: int,
    changes: dict[str, Any],
    with_vectors: bool = False,
    length: float = 0.0,
    with_tools: bool = False,
) -> RouterSettings:
    """The recipe with the user's changes, and otherwise suited to so many rows and distinct texts.

    `length` is that of a row with the turns that a transformer would read, in characters and on average.
    """
    require("`recipe`", recipe, RECIPES)
    if changes.get("pretrained") == "none" or with_vectors:
        changes = changes | {"pretrained": None}
    settings, bilstm = RECIPES[recipe], _QUICK_BILSTM if recipe == "quick" else RouterSettings()
    cost = max(length / _SHORT, 1.0)  # Of a row to a transformer, beside a short one.
    plentiful = rows * cost > _ENOUGH_ROWS and texts > _ENOUGH_TEXTS
    shaped = changes.get("head") == "paper" or (recipe != "small" and changes.keys() & _BILSTM_SETTINGS)
    if with_tools:
        pretrained = changes.get("pretrained", AUTO) is not None
        if pretrained and (
            not rows or changes.get("encoder") == TRANSFORMER or not (shaped or recipe in _BILSTMS)
        ):
            return _TOOLS.but(**changes)
        if not rows:
            raise KdcError("Descriptions alone need a pretrained encoder; give one, or give examples too.")
    elif changes.get("word_match"):
        raise KdcError("`word_match` needs tools' descriptions; give them as `tools`.")
    if recipe == "paper" or changes.get("encoder") == TRANSFORMER:
        settings = RECIPES["best"] if recipe == "small" else settings
    elif changes.get("pretrained", AUTO) is None:
        settings = bilstm
    elif plentiful or shaped:
        settings = bilstm.but(**_PRETRAINED)

    sized: dict[str, Any] = {}
    if settings.encoder == TRANSFORMER and settings.transformer_rate:
        settings = settings.but(epoch_rows=round(_ENOUGH_ROWS / cost))
    if settings.epochs is None:
        rows = max(min(rows, settings.epoch_rows or rows), 1)
        epochs, batch_size = min(22_000 * rows**-0.75, 40), max(rows // 64, 16)
        if settings.encoder == TRANSFORMER:
            epochs, batch_size = _fine_tuning_epochs(rows * cost), max(rows // 128, 16 if rows < 250 else 32)
            epochs = epochs if settings.transformer_rate else min(epochs, 2)
        sized = {
            "batch_size": min(batch_size, settings.batch_size),
            "epochs": max(round(changes.get("epoch_multiplier", settings.epoch_multiplier) * epochs), 1),
        }
    if texts > _PLENTY:
        sized |= {"adversarial": 0.0, "embedding_weight": 0.0}
    return settings.but(**sized | changes)


def _fine_tuning_epochs(rows: float) -> float:
    """Eight, and more for a tiny set to get its steps, or fewer for a large one to stay within minutes."""
    return min(max(8, 3_000 / rows), 20, 8 * (2_000 / rows) ** 0.65)


def expected_settings(
    rows: int, recipe: str = "best", vectors: Any = None, teacher: Any = None, tools: Any = (), **changes: Any
) -> RouterSettings:
    """What `from_examples` will choose for so many rows, if their texts are distinct."""
    return choose_settings(recipe, rows, rows, changes, vectors is not None, with_tools=bool(tools))
