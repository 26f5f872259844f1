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
    variant: str = "abdcs-copy"
    scoring: str = "concat"  # Or `bilinear`.
    decoder_units: int = 256
    vocabulary: int = 2_000  # Word pieces. The output softmax is most of the work.
    window: int = 32  # The most turns that are read together.
    # `R`, `D` and `C` enter their layers scaled by this, which multiplies those layers' learning rate. At
    # 1 a narrow model learns to select sooner, but one of the default width saturates within a few steps.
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
