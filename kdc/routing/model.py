"""The domain classifier as a Keras model."""

import logging
from collections.abc import Iterable, Sequence
from functools import cached_property
from os import PathLike
from typing import Any, ClassVar, Self, TypeAlias

import keras
import numpy as np
import tensorflow as tf

from kdc.errors import KdcError
from kdc.layers.noise import Noise
from kdc.layers.tokenizer import Tokenizer
from kdc.records import Utterance
from kdc.routing import adding, lesson
from kdc.routing.batch import Features, RequestReader
from kdc.routing.calibration import Evidence, fit_temperature, fit_threshold
from kdc.routing.census import take_census
from kdc.routing.examiner import Examiner
from kdc.routing.feeding import utterance_dataset
from kdc.routing.graph import router_graph
from kdc.routing.groundwork import make_lexicon
from kdc.routing.guide import Guide
from kdc.routing.network import RouterNetwork
from kdc.routing.priming import prime, start_word_vectors
from kdc.routing.router import Router
from kdc.routing.settings import RECIPES, RouterSettings
from kdc.serving.graph import Graph
from kdc.training.batches import indexable
from kdc.training.model import Model
from kdc.training.settings import require
from kdc.training.tally import Tally, percent

log = logging.getLogger(__name__)

Labelled: TypeAlias = Iterable[Utterance] | tf.data.Dataset


@keras.saving.register_keras_serializable("kdc")
class DomainClassifier(Router, Model):
    """Routes a request to one of many domains, knowing which of them its user has enabled.

    A dataset element is `(features, label)`, with one string a row in each. `features` has `text`, and
    may have `enabled` and `history`, whose items are joined by line breaks. `label` is a domain's name,
    or `oos`. `predict` gives a score for each of `domains`.

    Example:
        model = DomainClassifier.from_examples(train)
        model.fit(model.dataset(train, shuffle=True), validation_data=model.dataset(dev))
        model.route("rain today?", enabled=["sky_a"]).domain
    """

    settings: RouterSettings
    shown: ClassVar = dict.fromkeys(lesson.TERMS, tf.identity) | dict.fromkeys(lesson.RANKING, percent)

    def __init__(
        self,
        pieces: Sequence[str],
        domains: Sequence[str],
        fields: Sequence[str],
        settings: RouterSettings | dict[str, Any],
    ) -> None:
        super().__init__()
        self.settings = RouterSettings(**settings) if isinstance(settings, dict) else settings
        self.tokenizer = Tokenizer(pieces)
        self.reader = RequestReader(self.tokenizer, domains, fields, self.settings)
        self.guide: Guide | None = None
        self.assemble()

    @classmethod
    def from_examples(
        cls,
        rows: Iterable[Utterance],
        recipe: str = "best",
        *,
        vectors: str | PathLike[str] | None = None,
        **changes: Any,
    ) -> Self:
        """A compiled model with a vocabulary and domains for these rows.

        Args:
            rows: The training data.
            recipe: `best`, `quick` or `paper`.
            vectors: A GloVe or word2vec text file to start from, in place of the pretrained encoder.
            changes: To the recipe's `RouterSettings`.
        """
        require("`recipe`", recipe, RECIPES)
        if changes.get("pretrained") == "none":
            changes["pretrained"] = None
        rows = indexable(rows, Utterance)
        census = take_census(rows)
        settings = RECIPES[recipe].sized_for(len(rows), len(census.texts), changes)
        if not census.domains:
            raise KdcError("The training data has no rows that are in scope.")
        fields = ["text"]
        fields += ["enabled"] * census.has_enabled
        fields += ["history"] * bool(settings.history_turns and census.turns)

        lexicon = make_lexicon(census, settings, vectors)
        if vectors is not None:
            settings = settings.but(pretrained=None, word_width=len(next(iter(lexicon.vectors.values()))))
        model = cls.create(len(rows), lexicon.pieces, census.domains, fields, settings)
        start_word_vectors(model.network, lexicon.vectors_by_id)
        if settings.head == "matching":
            model.guide = Guide(lexicon, prime(model.network, model.reader, rows, census))
        return model

    @property
    def domains(self) -> list[str]:
        return list(self.reader.domains)

    @property
    def threshold(self) -> float:
        """What a request's `in_scope` must pass."""
        return float(self.network.threshold.numpy())

    def dataset(self, rows: Iterable[Utterance], shuffle: bool = False) -> tf.data.Dataset:
        """Batches for `fit`, `evaluate` and `predict`."""
        return utterance_dataset(indexable(rows, Utterance), self.reader, self.settings, shuffle)

    def calibrate(self, dev: Labelled, *, cost: float = 0.01, false_acceptance: float | None = None) -> None:
        """Fit the scores' temperature and the rejection threshold. `fit` does this with its dev set.

        Args:
            dev: Rows that the model was not trained on.
            cost: The share of in-scope accuracy that rejection may give up.
            false_acceptance: Instead, the share of out-of-scope rows that may be accepted.
        """
        evidence = self.evidence(dev)
        if not evidence.rank.any():
            log.warning("No dev row has a label that the model knows, so scores could not be calibrated.")
        if self.settings.head == "matching":  # The paper's sigmoid scores stay as they are.
            self.network.temperature.assign(fit_temperature(evidence))
        self.network.threshold.assign(fit_threshold(evidence, cost, false_acceptance))

    def evidence(self, rows: Labelled) -> Evidence:
        """How the model does on each labelled row."""
        return self.examiner.evidence(rows if isinstance(rows, tf.data.Dataset) else self.dataset(rows))

    def add(self, rows: Iterable[Utterance]) -> Self:
        """A copy of this model that also knows the rows' new domains, from a few examples of each.

        The old domains stay as they are. Rows under an old label, or `oos`, only teach the new domains
        what is not theirs.
        """
        rows = indexable(rows, Utterance)
        if self.settings.head != "matching":
            raise KdcError("A router of the `paper` recipe cannot be added to; train it anew.")
        if not (names := sorted(set(take_census(rows).domains) - set(self.domains))):
            raise KdcError("The model already has every label of these rows, so there is nothing to add.")
        pieces = [*self.tokenizer.pieces, *adding.missing_words(self.tokenizer, rows)]
        grown = type(self)(pieces, [*self.domains, *names], self.reader.fields, self.settings)
        adding.carry_over(self.network, grown.network)
        labels = np.array([names.index(row.label) if row.label in names else -1 for row in rows])
        adding.learn_new_domains(grown.network.head, grown.examiner.directions(grown.dataset(rows)), labels)
        return grown

    @cached_property
    def examiner(self) -> Examiner:
        return Examiner(self.network, self.reader)

    @cached_property
    def graph(self) -> Graph:
        return router_graph(self.network, self.reader)

    @property
    def facts(self) -> dict[str, Any]:  # type: ignore[override]
        return {
            "domains": self.reader.domains,
            "fields": self.reader.fields,
            "history_turns": self.reader.turns,
            "threshold": self.threshold,
        }

    def new_network(self) -> RouterNetwork:
        return RouterNetwork(
            self.settings, self.tokenizer.size, len(self.domains), "history" in self.reader.fields
        )

    def call(self, features: Features) -> tf.Tensor:
        return self.network.scores(self.network.judge(self.reader.read(features))[1].logits)

    def prepare(self, features: Features, label: tf.Tensor, noise: Noise) -> lesson.Lesson:
        batch = lesson.Lesson(self.reader.read(features), self.reader.numbers(label))
        return lesson.for_training(batch, self.network, self.teacher, self.guide, noise) if noise else batch

    def tallies(self, batch: lesson.Lesson, noise: Noise) -> dict[str, Tally]:
        return lesson.tallies(self.network, batch, noise)

    def dev_score(self, logs: dict[str, float]) -> float:
        return logs.get("val_top1", 0.0)

    def dev_margin(self) -> float:
        """Two standard errors of top-1, so that no early epoch is kept for its luck on a small dev set."""
        top1 = next(metric for metric in self.metrics if metric.name == "top1")
        return top1.margin() if self.settings.head == "matching" else 0.0

    def finish(self, dev: tf.data.Dataset | None) -> None:
        if self.guide:
            rows, labels = self.guide.examples
            adding.remember_centres(self.network.head, self.examiner.directions(self.dataset(rows)), labels)
        if dev is None:
            log.warning("There was no dev set to fit rejection on: `model.calibrate(dev)` is still to do.")
        else:
            self.calibrate(dev)

    def summarize(self, features: Features) -> None:
        reading, verdict = self.network.judge(self.reader.read(features))
        for name, weights in {"enablement": verdict.attention, "history": reading.history_weights}.items():
            if tf.size(weights):
                tf.summary.histogram(f"attention/{name}", weights)

    def named_vectors(self) -> dict[str, np.ndarray]:
        return dict(zip(self.domains, self.network.head.attention.vectors.numpy(), strict=True))

    def get_config(self) -> dict[str, Any]:
        own = {"pieces": self.tokenizer.pieces, "domains": self.domains, "fields": self.reader.fields}
        return super().get_config() | own
