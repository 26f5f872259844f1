"""Every side, and which is set beside which."""

from typing import NamedTuple

from benchmarks.speed.commands import SMALL_JOBS

# A side is a function of the bench and any further inputs. It returns figures, named "what, unit".
SIDES = {
    "classifier-fit": ("kdc_training:classifier", False),
    "classifier-fit-teacher": ("kdc_training:classifier", True),
    "classifier-torch": ("torch_classifier:training",),
    "transformer-fit": ("kdc_training:transformer",),
    "transformer-torch": ("fine_tuning:training",),
    "accuracy-command": ("commands:to_accuracy",),
    "accuracy-minilm": ("commands:minilm_to_accuracy",),
    "route-savedmodel": ("kdc_answers:route_savedmodel",),
    "route-python": ("kdc_answers:route_python",),
    "route-command": ("commands:route",),
    "route-litert": ("litert_answers:route",),
    "route-onnx": ("onnx_router:route",),
    "abdcs-fit": ("kdc_training:dialogue",),
    "abdcs-torch": ("torch_dialogue:training",),
    "reply-savedmodel": ("kdc_answers:reply_savedmodel",),
    "reply-python": ("kdc_answers:reply_python",),
    "reply-command": ("commands:reply",),
    "reply-torch": ("torch_speaker:replying",),
    "matmul": ("arithmetic:limit",),
    "fasttext-clinc150": ("fasttext_router:route", "clinc150"),
    "fasttext-skills-70": ("fasttext_router:route", "skills-70"),
    "start-litert": ("litert_answers:start",),
    "link-100000": ("commands:link", 100_000),
    "link-1000000": ("commands:link", 1_000_000),
    **{f"start-{name}": ("commands:small_job", name) for name in SMALL_JOBS},
}


class Comparison(NamedTuple):
    title: str
    ours: tuple[str, ...]
    peer: str | None = None  # Without one, the sides are only listed.
    figures: tuple[str, ...] = ("",)  # Words of which a figure's name must hold one.
    goal: str = ""  # The ratio to reach, and the one to aim for.

    @property
    def sides(self):
        return (*self.ours, self.peer) if self.peer else self.ours


def _starts(title, *names):
    return Comparison(f"{title}, each on the smallest input", tuple(f"start-{name}" for name in names))


_ROUTERS = ("route-savedmodel", "route-python", "route-litert")

COMPARISONS = {
    "classifier": Comparison(
        "Classifier training", ("classifier-fit",), "classifier-torch", ("utterances/s",), "1.6×, 2×"
    ),
    "teacher": Comparison(
        "With the teacher", ("classifier-fit-teacher",), "classifier-fit", ("utterances/s",), "0.8×, 0.9×"
    ),
    "transformer": Comparison(
        "Fine-tuning the transformer", ("transformer-fit",), "transformer-torch", goal="1×, 2×"
    ),
    "accuracy": Comparison(
        "Time to 95.3 top-1 on clinc150", ("accuracy-command",), "accuracy-minilm", goal="2×, 4×"
    ),
    "request": Comparison("One request, p50", _ROUTERS, "route-onnx", (", ms",), "5×, 10×"),
    "batches": Comparison("Batches of 128", _ROUTERS, "route-onnx", ("utterances/s",), "10×, 20×"),
    "interfaces": Comparison(
        "Routing's interfaces", ("route-python", "route-command"), "route-savedmodel", goal="0.7×, 0.9×"
    ),
    "abdcs": Comparison("ABDCS training", ("abdcs-fit",), "abdcs-torch", ("tokens/s",), "1.4×, 2×"),
    "reply": Comparison(
        "Replying and ranking", ("reply-savedmodel", "reply-python"), "reply-torch", goal="1.3×, 2×"
    ),
    "reply-file": Comparison("Replying and ranking, from a file", ("reply-command",), "reply-torch"),
    "arithmetic": Comparison(
        "Share of the arithmetic limit",
        ("classifier-fit", "classifier-torch", "abdcs-fit", "abdcs-torch"),
        "matmul",
        ("GFLOP/s",),
    ),
    "fasttext": Comparison("fastText", ("fasttext-clinc150", "fasttext-skills-70")),
    "linking": Comparison("kdc link on an IRC log", ("link-100000", "link-1000000")),
    "answering": _starts("Commands that answer", "route-keras", "route-export", "reply", "link", "select"),
    "litert-start": _starts("kdc route from a LiteRT folder", "litert"),
    "tools": _starts("Tools", "help", "check", "prepare", "evaluate", "add", "export"),
    "trainers": _starts("Commands that train", "train-domains", "train-dialogue", "train-links"),
    "workflows": _starts("Commands with several steps", "demo", "pipeline"),
}
