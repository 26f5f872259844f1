"""A dialogue model's settings."""

from dataclasses import dataclass
from typing import NamedTuple

from kdc.errors import KdcError
from kdc.training.settings import Settings, require

MAX_WINDOW = 1_024


class Parts(NamedTuple):
    """What a variant is made of."""

    flat: bool = False  # The decoder runs on through the joined turns.
    summary: bool = False  # It is given the state of an LSTM over the earlier turns.
    selection: bool = False  # It is given the context that attention selects.
    words: bool = False  # It attends over the earlier turns' words at each step.
    copying: bool = False  # It may copy those words, and selection knows how far back a turn lies.


VARIANTS = {
    "abdcs-copy": Parts(summary=True, selection=True, words=True, copying=True),
    "abdcs-wa": Parts(selection=True, words=True),
    "abdcs": Parts(selection=True),
    "hred": Parts(summary=True),
    "lstm": Parts(flat=True),
    "no-context": Parts(),
}


@dataclass(frozen=True)
class DialogueSettings(Settings):
    """A dialogue model's settings. `overlap=False` and `source_weight=0` give the paper's own attention.

    Args:
        variant: `abdcs-copy`, `abdcs-wa`, `abdcs`, `hred`, `lstm` or `no-context`.
        scoring: The attention's `F`: `concat` or `bilinear`.
        decoder_units: The width of the decoder.
        vocabulary: The most word pieces. The output softmax is most of the work.
        window: The most turns that are read together.
        embedding_scale: It multiplies the word vectors' initial size. Unless it is given, a corpus of under
            5,000 windows gets 4, as its few steps would never part words that stand in the same places.
            `abdcs-wa` is the exception.
        pace: `R`, `D` and `C` enter their layers scaled by this, which multiplies those layers' learning
            rate. At 1, an attention of the default width saturates within a few steps.
        overlap: Whether a turn's score gains a learnt weight for each piece that it shares with the latest.
        source_weight: That of the loss which draws the attention to the turn whose words a reply repeats.
            Unless it is given, `abdcs` gets four times the default.
    """

    variant: str = "abdcs-copy"
    scoring: str = "concat"
    decoder_units: int = 256
    vocabulary: int = 2_000
    window: int = 32
    embedding_scale: float = 1.0
    pace: float = 0.15
    overlap: bool = True
    source_weight: float = 0.5
    dropout: float = 0.1
    batch_size: int = 16
    learning_rate: float = 0.008
    patience: int | None = 3

    def __post_init__(self) -> None:
        super().__post_init__()
        require("`variant`", self.variant, VARIANTS)
        require("`scoring`", self.scoring, ("concat", "bilinear"))
        if not 2 <= self.window <= MAX_WINDOW:
            raise KdcError(f"`window` must be from 2 to {MAX_WINDOW}, not {self.window!r}")

    @property
    def parts(self) -> Parts:
        return VARIANTS[self.variant]
