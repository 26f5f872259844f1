"""The domain classifier as a Keras model."""

import logging
from collections.abc import Sequence
from functools import cached_property
from itertools import compress
from os import PathLike
from typing import Any, ClassVar, Self

import keras
import numpy as np
import tensorflow as tf

from kdc.errors import KdcError
from kdc.layers.noise import Noise
from kdc.layers.tokenizer import UNKNOWN, Tokenizer
from kdc.layers.vocabulary import count_words
from kdc.layers.words import lookup_table
from kdc.records import OUT_OF_SCOPE, Utterance
from kdc.routing import lesson
from kdc.routing.adding import learn_new_domains, remember_centres
from kdc.routing.batch import (
    NO_DOMAIN,
    UNKNOWN_DOMAIN,
    Requests,
    domain_numbers,
    randomise_enabled,
    read_requests,
)
from kdc.routing.calibration import Evidence, fit_temperature, fit_threshold
from kdc.routing.feeding import utterance_dataset
from kdc.routing.graph import in_scope, router_graph
from kdc.routing.groundwork import make_lexicon
from kdc.routing.guide import Guide
from kdc.routing.network import RouterNetwork, bags
from kdc.routing.priming import prime, start_word_vectors
from kdc.routing.router import Router
from kdc.routing.settings import RECIPES, RouterSettings
from kdc.routing.verdict import label_ranks
from kdc.serving.graph import STRINGS, Graph
from kdc.training.model import Model
from kdc.training.settings import require
from kdc.training.tally import Tally, percent

log = logging.getLogger(__name__)

_TERMS = ("main_loss", "attention_loss", "distillation_loss", "meaning_loss", "rival_loss", "nonsense_loss")
_EVIDENCE = 64  # The best domains of a dev row, which hold nearly all of its score.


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
    shown: ClassVar = dict.fromkeys(("loss", *_TERMS, "beta"), tf.identity) | dict.fromkeys(
        ("top1", "top3", "mrr"), percent
    )

    def __init__(
        self,
        pieces: Sequence[str],
        domains: Sequence[str],
        fields: Sequence[str],
        settings: RouterSettings | dict[str, Any],
    ) -> None:
        super().__init__()
        self.settings = RouterSettings(**settings) if isinstance(settings, dict) else settings
        self._domains, self._fields = (
            "\n".join(domains),
            " ".join(fields),
        )  # Keras would track lists item by item.
        self.tokenizer = Tokenizer(pieces)
        numbers = dict.fromkeys(sorted(OUT_OF_SCOPE), NO_DOMAIN) | {name: n for n, name in enumerate(domains)}
        self.numbers = lookup_table(list(numbers), list(numbers.values()), UNKNOWN_DOMAIN)
        self.guide: Guide | None = None
        self.assemble()

    @classmethod
    def from_examples(
        cls,
        rows: Sequence[Utterance],
        recipe: str = "best",
        *,
        vectors: str | PathLike[str] | None = None,
        **changes: Any,
    ) -> Self:
        """A compiled model with a vocabulary and domains for these rows.

        Args:
            rows: The training data.
            recipe: `best` or `paper`.
            vectors: A GloVe or word2vec text file to start from, in place of the pretrained encoder.
            changes: To the recipe's `RouterSettings`.
        """
        require("`recipe`", recipe, RECIPES)
        settings = RECIPES[recipe].sized_for(len(rows), changes)
        if not (domains := sorted(_labels(rows))):
            raise KdcError("The training data has no rows that are in scope.")
        fields = ["text"]
        fields += ["enabled"] * any(row.enabled for row in rows)
        fields += ["history"] * bool(settings.history_turns and any(row.history for row in rows))

        lexicon = make_lexicon(rows, settings, vectors)
        if vectors is not None:
            settings = settings.but(pretrained=None, word_width=len(next(iter(lexicon.vectors.values()))))
        model = cls.create(len(rows), lexicon.pieces, domains, fields, settings)
        start_word_vectors(model.network, lexicon.vectors_by_id)
        if settings.head == "matching":
            model.guide = Guide(lexicon, prime(model.network.head, rows, domains, model._bags))
        return model

    def _bags(self, texts: list[str]) -> np.ndarray:
        """The direction of the sum of each text's word vectors."""
        chunks = (tf.constant(texts[start : start + 2048]) for start in range(0, len(texts), 2048))
        sums = [bags(*self.network.look_up(self.tokenizer.encode(chunk))) for chunk in chunks]
        return keras.utils.normalize(np.concatenate(sums))

    def utterance_vectors(self, rows: Sequence[Utterance]) -> np.ndarray:
        """The direction of `u` for each row."""
        return keras.utils.normalize(self._examine(rows, slice(-1, None))[0])

    def add(self, rows: Sequence[Utterance]) -> Self:
        """A copy of this model that also knows the rows' new domains, from a few examples of each.

        The old domains stay as they are. Rows under an old label, or `oos`, only teach the new domains
        what is not theirs.
        """
        if self.settings.head != "matching":
            raise KdcError("Only a router of the `best` recipe can be added to; train the paper's anew.")
        if not (names := sorted(_labels(rows) - set(self.domains))):
            raise KdcError("The model already has every label of these rows, so there is nothing to add.")
        # A word that the vocabulary could not spell, or could only spell, gets a vector of its own.
        words = sorted(count_words(row.text for row in rows).keys() - set(self.tokenizer.pieces))
        if words and self.settings.pretrained:
            words = list(compress(words, (self.tokenizer(tf.constant(words)).numpy() == UNKNOWN).any(1)))
        grown = type(self)(
            [*self.tokenizer.pieces, *words], [*self.domains, *names], self._fields.split(), self.settings
        )
        start_word_vectors(grown.network, {})
        for old, new in zip(self.network.weights, grown.network.weights, strict=True):
            new.assign(
                np.concatenate([old.numpy(), new.numpy()[old.shape[0] :]]) if old.shape != new.shape else old
            )
        labels = np.array([names.index(row.label) if row.label in names else -1 for row in rows])
        learn_new_domains(grown.network.head, grown.utterance_vectors(rows), labels)
        return grown

    @property
    def domains(self) -> list[str]:
        return self._domains.split("\n")

    @property
    def threshold(self) -> float:
        """What a request's `in_scope` must pass."""
        return float(self.network.threshold.numpy())

    @cached_property
    def facts(self) -> dict[str, Any]:  # type: ignore[override]
        return {
            "domains": self.domains,
            "fields": self._fields.split(),
            "history_turns": self.settings.history_turns,
        }

    @cached_property
    def graph(self) -> Graph:
        return router_graph(self.network, self.read, [*self.tokenizer.resources, self.numbers], self.facts)

    def dataset(self, rows: Sequence[Utterance], shuffle: bool = False) -> tf.data.Dataset:
        """Batches for `fit`, `evaluate` and `predict`."""
        s = self.settings
        return utterance_dataset(rows, self._fields.split(), s.history_turns, s.batch_size, shuffle, s.seed)

    def new_network(self) -> RouterNetwork:
        return RouterNetwork(self.settings, self.tokenizer.size, len(self.domains), "history" in self._fields)

    def read(self, features: dict[str, tf.Tensor]) -> Requests:
        used = {name: features[name] for name in self._fields.split() if name in features}
        return read_requests(
            used, self.tokenizer, self.numbers, len(self.domains), self.settings.history_turns
        )

    def call(self, features: dict[str, tf.Tensor]) -> tf.Tensor:
        return self.network.scores(self.network.judge(self.read(features))[1].logits)

    def prepare(self, features: dict[str, tf.Tensor], label: tf.Tensor, noise: Noise) -> lesson.Lesson:
        settings, requests = self.settings, self.read(features)
        if noise and settings.random_enablement:
            enabled = randomise_enabled(
                requests.enabled, len(self.domains), settings.random_enablement, noise
            )
            requests = requests._replace(enabled=enabled)
        batch = lesson.Lesson(requests, domain_numbers(label, self.numbers))
        if noise and settings.distilled and "enabled" in self._fields and (teacher := self.teacher):
            beta = tf.convert_to_tensor(teacher.beta)
            taught = tf.cond(
                beta > 0,
                lambda: tf.sigmoid(
                    teacher.network.judge(requests)[1].attention_logits / settings.teacher_temperature
                ),
                lambda: tf.fill(tf.shape(requests.enabled.rows), 0.5),
            )
            batch = batch._replace(beta=beta, taught=taught)
        if noise and self.guide:
            if settings.meaning_weight:
                batch = batch._replace(meanings=self.guide.meanings(requests.strings))
            if settings.nonsense:
                batch = batch._replace(nonsense=self.guide.nonsense(tf.size(label), settings.nonsense, noise))
        return batch

    def tallies(self, batch: lesson.Lesson, noise: Noise) -> dict[str, Tally]:
        return lesson.tallies(self.network, batch, noise)

    def dev_score(self, logs: dict[str, float]) -> float:
        return logs.get("val_top1", -logs["val_loss"])

    def dev_margin(self) -> float:
        """Two standard errors of top-1, so that an early epoch is not kept for its luck on a small dev set."""
        right, rows = next(metric for metric in self.metrics if metric.name == "top1").totals.numpy()
        return 200 * (rows - right + 1) ** 0.5 / max(rows, 1) if self.settings.head == "matching" else 0.0

    def finish(self, dev: tf.data.Dataset | None) -> None:
        if self.guide:
            rows, labels = self.guide.examples
            remember_centres(self.network.head, self.utterance_vectors(rows), labels)
        if isinstance(dev, tf.data.Dataset):
            self.calibrate(dev)
        else:
            log.warning(
                "There was no dev set to fit scores and rejection on: `model.calibrate(dev)` is still to do."
            )

    def calibrate(
        self,
        dev: Sequence[Utterance] | tf.data.Dataset,
        *,
        cost: float = 0.01,
        false_acceptance: float | None = None,
    ) -> None:
        """Fit the scores' temperature and the rejection threshold. `fit` does this with its dev set.

        Args:
            dev: Rows that the model was not trained on.
            cost: The share of in-scope accuracy that rejection may give up.
            false_acceptance: Instead, the share of out-of-scope rows that may be accepted.
        """
        evidence = self.evidence(dev)
        if self.settings.head == "matching":  # The paper's sigmoid scores stay as they are.
            self.network.temperature.assign(fit_temperature(evidence))
        self.network.threshold.assign(fit_threshold(evidence, cost, false_acceptance))

    def evidence(self, rows: Sequence[Utterance] | tf.data.Dataset) -> Evidence:
        """How the model does on each labelled row."""
        return Evidence(*self._examine(rows, slice(-1)))

    def _examine(self, rows: Sequence[Utterance] | tf.data.Dataset, columns: slice) -> list[np.ndarray]:
        batches = rows if isinstance(rows, tf.data.Dataset) else self.dataset(rows)
        return [
            np.concatenate(column)
            for column in zip(*(self._weigh(*batch)[columns] for batch in batches), strict=True)
        ]

    @cached_property
    def _weigh(self) -> Any:
        def weigh(features: dict[str, tf.Tensor], names: tf.Tensor) -> tuple[tf.Tensor, ...]:
            requests, label = self.read(features), domain_numbers(names, self.numbers)
            reading, verdict = self.network.judge(requests)
            best = tf.math.top_k(verdict.logits, min(_EVIDENCE, len(self.domains))).values
            return (
                tf.equal(label, NO_DOMAIN),
                label_ranks(verdict.logits, label),
                best,
                in_scope(verdict, requests),
                reading.utterance,
            )

        traced = tf.function(
            weigh, input_signature=[dict.fromkeys(self._fields.split(), STRINGS), STRINGS], autograph=False
        )
        return lambda features, names: traced(
            {name: features.get(name, tf.zeros_like(names)) for name in self._fields.split()}, names
        )

    def summarize(self, features: dict[str, tf.Tensor]) -> None:
        reading, verdict = self.network.judge(self.read(features))
        for name, weights in {"enablement": verdict.attention, "history": reading.history_weights}.items():
            if tf.size(weights):
                tf.summary.histogram(f"attention/{name}", weights)

    def named_vectors(self) -> dict[str, np.ndarray]:
        return dict(zip(self.domains, self.network.head.attention.vectors.numpy(), strict=True))

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            "pieces": self.tokenizer.pieces,
            "domains": self.domains,
            "fields": self._fields.split(),
        }


def _labels(rows: Sequence[Utterance]) -> set[str]:
    labels = {row.label or "" for row in rows}
    if "" in labels:
        raise KdcError("Every training row needs a `label`.")
    return labels - OUT_OF_SCOPE
