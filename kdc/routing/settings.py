"""A router's settings, and the recipes.

`best`, `quick` and `small` differ from the paper in these ways:

- **Matching.** A domain's match is the cosine of its vector with the request's. The attention shares those
  vectors, and is supervised as in the paper. Self-distillation and random enablement are off.
- **A prior from the enabled set** adds popularity, a bonus for being enabled, and user factors from a
  factorisation of which domains are enabled together. If the data has no enabled sets, an enabled domain gets
  a fixed bonus that settles near ties, and no domain starts as more popular than another.
- **Duplicate domains,** whose texts are statistically alike, have their vectors drawn together. The text then
  finds the cluster, and the enabled set chooses within it.

`best` and `quick` take the mean of a transformer's outputs, and start the domains' vectors from a logistic
regression on it. `quick` encodes each text once and trains only the head, so raise its `learning_rate` where
class weights or further rows are to move it far. `best` trains every layer but the embeddings, for 8 epochs
on 400 to 2,000 rows, up to 20 on fewer, and 2 on 15,000. With over 50,000 rows and 10,000 distinct texts,
where a transformer would take hours on a CPU, both train a BiLSTM, and so does `small`, without a teacher.
Longer rows count as one for every 100 characters, history included.

The BiLSTM corrects a sum of word vectors. It trains from 40 epochs of batches of 16, for under a thousand
rows, to one epoch of batches of 128, from about 360,000. Under `small` it starts from the word and domain
vectors of a `best` teacher. Without a teacher, the frozen encoder gives the first word vectors, also for some
25,000 pieces that the data lacks, and a target vector for each text. Above 50,000 distinct texts, those
targets and the adversarial perturbation are left out.
"""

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
    """The keywords of `DomainClassifier.from_examples`, beside those of `Settings`.

    The defaults are a BiLSTM that learns from the data alone, and each of `RECIPES` changes them. A model's
    `settings` has the values that it was given. Under `best` and `quick`, a change to `encoder`, `head`,
    `word_width`, `units` or `vocabulary` brings the BiLSTM in place of the transformer.

    Args:
        encoder: `transformer`, or a `kind` of `SentenceEncoder`. Naming the transformer keeps it on data of
            any size.
        head: `matching`, or `paper` for the paper's feed-forward layer and sigmoids.
        hidden: The width of the paper's hidden layer, and of the one that reads history.
        vocabulary: The most word pieces that are learnt from the training texts.
        pretrained: The Hugging Face name or the folder of a BERT or XLM-RoBERTa in safetensors. `auto` goes
            by the data's language, and None learns from the data alone.
        transformer_shape: The transformer's sizes, which are read from the pretrained encoder.
        transformer_rate: The transformer's highest learning rate, also under your own optimizer. 0 freezes
            it. `learning_rate` is then the head's alone.
        sharpness: Logits for each unit of cosine.
        encoded_texts: The most texts that the frozen encoder reads before training. A transformer reads 20 of
            each domain if that is more.
        estimated: Whether the vectors of pieces that the data lacks are estimated from the encoder's input
            embeddings, which is quicker than encoding them.
        epoch_multiplier: Scales the number of epochs that follows from the data's size.
        epoch_rows: With more rows than this, each epoch takes a new random sample of so many.
        denoise: Whether mentions, links and emoji are left out, and typos corrected.
        split_above: The length in characters above which a request's parts are tried too. None reads every
            request whole.
        prototypes: The most means of a label's examples that are kept for rejection. Without any, rejection
            goes by the best match.
        threshold_margin: How far the default threshold lies from random words' `in_scope` towards 1.
        label_names: Whether `cancel_order` or `cancelOrder` adds the example "cancel order". Names such as
            `x7f3`, or `intent_1` beside `intent_2`, add none.
        synthetic_texts: The most made-up texts on which a BiLSTM learns its teacher's vectors and softened
            scores. Each joins two examples, and drops or replaces some of their words.
        word_match: The weight of matching words beside the cosine. Only a router from tools has one.
        attention: `sigmoid` or `softmax`, over the enabled domains.
        supervised: Whether the attention is taught the label, by the paper's `L_a`.
        distilled: Whether it is taught the best earlier epoch's attention, by the paper's `L_d`.
        alpha: The weight of those two losses.
        teacher_temperature: Divides the teacher's attention logits.
        enablement_bias: Whether being enabled adds a learnt value to a domain's logit.
        random_enablement: The share of training rows that get as many random domains in place of their
            enabled set, drawn anew at each step.
        history_turns: How many of the latest earlier turns are read: 16 by a BiLSTM, 6 by a transformer, 4 by
            a router from tools, and none under `paper`.
        word_dropout: The share of word pieces that training drops from a text.
        adversarial: How far training moves each word vector in the direction that most raises the loss, as a
            share of its length.
        embedding_weight: The weight of the loss that draws utterance vectors to the pretrained encoder's.
        cluster_weight: The weight of the loss that holds duplicate domains' vectors together.
        user_factors: The rank of the prior that the enabled set gives for every domain.
        negative_share: Synthetic negatives for each real row. They are made of random pieces, and taught as
            out of scope.
    """

    word_width: int = 256
    dropout: float = 0.1
    learning_rate: float = 0.006
    encoder: str = "bilstm-max"
    head: str = "matching"
    hidden: int = 512
    vocabulary: int = 30_000
    pretrained: str | None = None
    transformer_shape: dict[str, Any] | None = None
    transformer_rate: float = 1e-4
    sharpness: float = 24.0
    encoded_texts: int = 30_000
    estimated: bool = False
    epoch_multiplier: float = 1.0
    epoch_rows: int | None = None

    denoise: bool = False
    split_above: int | None = None
    prototypes: int = 0
    threshold_margin: float = 0.4
    label_names: bool = False
    synthetic_texts: int = 0

    word_match: float = 0.0

    attention: str = "sigmoid"
    supervised: bool = True
    distilled: bool = False
    alpha: float = 0.01
    teacher_temperature: float = 16.0
    enablement_bias: bool = True
    random_enablement: float = 0.0

    history_turns: int = 16
    word_dropout: float = 0.1
    adversarial: float = 0.08
    embedding_weight: float = 2.0
    cluster_weight: float = 0.1
    user_factors: int = 32
    negative_share: float = 0.05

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
