"""The domain classifier as a Keras model."""

import logging
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from os import PathLike
from typing import Any, ClassVar, Self, TypeAlias

import keras
import numpy as np
import tensorflow as tf

from kdc.errors import KdcError
from kdc.evaluation.routing import RANK_METRICS
from kdc.records import Utterance
from kdc.routing import losses
from kdc.routing.backbone import RouterBackbone
from kdc.routing.calibration import (
    DEFAULT_THRESHOLD,
    CalibrationData,
    carry_threshold,
    fit_temperature,
    fit_threshold,
)
from kdc.routing.dataset import utterance_dataset, utterances_of
from kdc.routing.inference import Inference, label_ranks
from kdc.routing.initialization import adding
from kdc.routing.initialization.statistics import collect_statistics
from kdc.routing.initialization.vocabulary import build_vocabulary
from kdc.routing.initialization.weights import Examples, initialize_head, initialize_word_vectors
from kdc.routing.predictor import RouterPredictor
from kdc.routing.preprocessor import NO_DOMAIN, UNKNOWN_DOMAIN, Features, RouterPreprocessor
from kdc.routing.settings import RECIPES, RouterSettings
from kdc.routing.signatures import router_graph
from kdc.serving.graph import Graph
from kdc.training.datasets import indexable
from kdc.training.inputs import preprocessed
from kdc.training.metrics import Accuracy, Loss, Total
from kdc.training.model import Task
from kdc.training.settings import require
from kdc.training.strategy import default_scope

log = logging.getLogger(__name__)

Labelled: TypeAlias = Iterable[Utterance] | tf.data.Dataset

_TERMS = ("main", "attention", "distillation", "embedding", "cluster", "negative")


@keras.saving.register_keras_serializable("kdc")
class DomainClassifier(RouterPredictor, Task):
    """Routes a request to one of many domains, knowing which of them its user has enabled.

    `fit` takes texts and labels, `kdc.Utterance` records, or a dataset of `(features, label)` with one string
    a row in each. `features` has `text`, and may have `enabled` and `history`, whose items are joined by line
    breaks. `label` is a domain's name, or `oos`. `predict` gives a score for each of `domains`.

    Example:
        model = DomainClassifier.from_examples(rows)
        model.fit(rows, validation_split=0.1)
        model.route("rain today?", enabled=["sky_a"]).domain
    """

    settings: RouterSettings
    predictor: ClassVar = RouterPredictor
    monitor = "top1"
    reported: ClassVar = dict.fromkeys(
        ["loss", *(f"{term}_loss" for term in _TERMS), "beta"], Loss
    ) | dict.fromkeys(RANK_METRICS, Accuracy)

    def __init__(
        self,
        pieces: Sequence[str],
        domains: Sequence[str],
        fields: Sequence[str],
        settings: Any,
        trained: bool = False,
    ) -> None:
        settings = RouterSettings.of(settings)
        super().__init__(settings, RouterPreprocessor(pieces, domains, fields, settings), trained)
        self.examples: Examples | None = None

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
        statistics = collect_statistics(rows)
        settings = RECIPES[recipe].sized_for(len(rows), len(statistics.texts), changes)
        if not statistics.domains:
            raise KdcError("The training data has no rows that are in scope.")
        fields = ["text"]
        fields += ["enabled"] * statistics.has_enabled
        fields += ["history"] * bool(settings.history_turns and statistics.has_history)

        vocabulary = build_vocabulary(statistics, settings, vectors)
        if vectors is not None:
            settings = settings.but(pretrained=None, word_width=len(next(iter(vocabulary.vectors.values()))))
        with default_scope(settings.batch_size):
            model = cls(vocabulary.pieces, statistics.domains, fields, settings)
        model.preprocessor.set_words(vocabulary.words)
        model.preprocessor.set_embedding_targets(vocabulary.text_vectors)
        initialize_word_vectors(model.backbone, vocabulary.vectors_by_id)
        if settings.head == "matching":
            model.examples = initialize_head(model.backbone, model.tokenizer, rows, statistics)
        return model

    @property
    def domains(self) -> list[str]:
        return self.preprocessor.names.tolist()

    @property
    def threshold(self) -> float:
        """What a request's `in_scope` must pass."""
        return float(self.backbone.threshold.numpy())

    def new_backbone(self) -> RouterBackbone:
        with_history = "history" in self.preprocessor.fields
        return RouterBackbone(self.settings, self.tokenizer.size, len(self.domains), with_history)

    def call(self, inputs: Features, training: bool = False) -> tf.Tensor:
        return self.backbone.scores(self.backbone(inputs, training=training)["logits"])

    def compute_losses(
        self, x: Features, y: tf.Tensor, sample_weight: Any = None, training: bool = False, seed: Any = None
    ) -> dict[str, Total]:
        settings, head, inputs = self.settings, self.backbone.head, self.backbone.embed(x)
        if training and settings.adversarial:
            inputs["embeddings"] += settings.adversarial * losses.adversarial_perturbation(
                self.backbone, inputs, y
            )
        outputs = self.backbone(inputs, training=training, seed=seed)
        logits, attention, enabled = outputs["logits"], outputs["attention_logits"], x["enabled"]

        choice, scope = losses.head_loss(head, outputs, y)
        choice = self.compiled_objectives(choice, y, y >= 0, logits, head.activate(logits), sample_weight)
        terms, beta, known = {"main_loss": (1.0, choice + scope)}, 0.0, y != UNKNOWN_DOMAIN
        if training and settings.distilled and (teacher := self.teacher):
            beta, targets = (
                tf.convert_to_tensor(teacher.beta),
                teacher.logits(x, "attention_logits", attention),
            )
            loss = losses.distillation_loss(attention, enabled, targets, settings.teacher_temperature)
            terms["distillation_loss"] = settings.alpha * beta, loss
        if settings.supervised:
            terms["attention_loss"] = (
                settings.alpha * (1 - beta),
                losses.attention_loss(attention, enabled, y),
            )
        if "embedding_targets" in x:
            loss = losses.embedding_loss(tf.gather(outputs["texts"], x["text"]), x["embedding_targets"])
            terms["embedding_loss"] = settings.embedding_weight, loss
        if training and settings.cluster_weight and settings.head == "matching":
            terms["cluster_loss"] = settings.cluster_weight, losses.cluster_loss(head)

        values = {name: loss for name, (_, loss) in terms.items()}
        values["loss"] = sum(weight * loss for weight, loss in terms.values())
        totals = {name: Total.of(loss, known, sample_weight) for name, loss in values.items()}
        if "distillation_loss" in terms:
            totals["beta"] = Total.of(beta, known)
        if "negatives" in x:
            loss = losses.scope_loss(head.match(tf.gather(outputs["texts"], x["negatives"])), NO_DOMAIN)
            totals["negative_loss"] = Total.of(loss, tf.ones_like(loss))
            totals["loss"] = totals["loss"]._replace(sum=totals["loss"].sum + totals["negative_loss"].sum)
        ranks = label_ranks(logits, y)
        return totals | {
            name: Total.of(metric(ranks), y != NO_DOMAIN) for name, metric in RANK_METRICS.items()
        }

    def dataset(
        self,
        rows: Iterable[Utterance],
        shuffle: bool = False,
        *,
        batch_size: int | None = None,
        sample_weight: Any = None,
    ) -> tf.data.Dataset:
        """Batches for `fit`, `evaluate` and `predict`."""
        settings = self.settings.but(batch_size=batch_size or self.settings.batch_size)
        return utterance_dataset(
            indexable(rows, Utterance), self.preprocessor, settings, shuffle, sample_weight
        )

    def to_records(self, x: Any, y: Any) -> Sequence[Utterance]:
        return utterances_of(x, None if y is None else list(map(self.preprocessor.name_of, y)))

    def class_weights(self, class_weight: dict[Any, float]) -> Callable[[tf.Tensor], tf.Tensor]:
        return self.preprocessor.class_weights(class_weight)

    def dev_margin(self) -> float:
        """Two standard errors of top-1, so that no early epoch is kept for its luck on a small dev set."""
        return self.trackers["top1"].margin() if self.settings.head == "matching" else 0.0

    def finalizer(self, dev: tf.data.Dataset | None, fine_tuning: bool) -> Callable[[], None]:
        threshold = self.threshold
        calibrated = fine_tuning and threshold != DEFAULT_THRESHOLD
        before = self._infer(dev)[0] if calibrated and dev is not None else None

        def finalize() -> None:
            if self.examples:
                adding.store_centres(
                    self.backbone.head, self._infer(self.examples.rows)[1], self.examples.labels
                )
            if before is not None:
                self.backbone.threshold.assign(carry_threshold(threshold, before, self._infer(dev)[0]))
            elif dev is not None:
                self.calibrate(dev)
            elif not calibrated:
                log.warning(
                    "There was no dev set to fit rejection on: `model.calibrate(dev)` is still to do."
                )

        return finalize

    def calibrate(self, dev: Labelled, *, cost: float = 0.01, false_acceptance: float | None = None) -> None:
        """Fit the scores' temperature and the rejection threshold. `fit` does this with its dev set.

        Args:
            dev: Rows that the model was not trained on.
            cost: The share of in-scope accuracy that rejection may give up.
            false_acceptance: Instead, the share of out-of-scope rows that may be accepted.
        """
        data, _ = self._infer(dev)
        if not np.isfinite(data.rank).any():
            log.warning("No dev row has a label that the model knows, so scores could not be calibrated.")
        if self.settings.head == "matching":  # The paper's sigmoid scores stay as they are.
            self.backbone.temperature.assign(fit_temperature(data))
        self.backbone.threshold.assign(fit_threshold(data, cost, false_acceptance))

    def add(self, rows: Iterable[Utterance]) -> Self:
        """A copy of this model that also knows the rows' new domains, from a few examples of each.

        The old domains stay as they are. Rows under an old label, or `oos`, only teach the new domains
        what is not theirs.
        """
        rows = indexable(rows, Utterance)
        if self.settings.head != "matching":
            raise KdcError("A router of the `paper` recipe cannot be added to; train it anew.")
        statistics = collect_statistics(rows)
        if not (names := sorted(set(statistics.domains) - set(self.domains))):
            raise KdcError("The model already has every label of these rows, so there is nothing to add.")
        pieces = [*self.tokenizer.pieces, *adding.missing_pieces(self.tokenizer, statistics)]
        grown = type(self)(
            pieces, [*self.domains, *names], self.preprocessor.trained_fields, self.settings, self.trained
        )
        adding.carry_over(self.backbone, grown.backbone)
        rows = [*rows, *adding.without_rare_words(grown.tokenizer, rows)]
        labels = np.array([names.index(row.label) if row.label in names else -1 for row in rows])
        adding.learn_new_domains(grown.backbone.head, grown._infer(rows)[1], labels)
        return grown

    def _infer(self, rows: Labelled) -> tuple[CalibrationData, np.ndarray]:
        return self._inference(
            rows if isinstance(rows, tf.data.Dataset) else self.dataset(rows, batch_size=256)
        )

    @cached_property
    def _inference(self) -> Inference:
        return Inference(self.preprocessor, self.backbone)

    def new_graph(self) -> Graph:
        return router_graph(self.backbone, self.preprocessor)

    @property
    def metadata(self) -> dict[str, Any]:  # type: ignore[override]
        return {
            "domains": self.domains,
            "fields": list(self.preprocessor.trained_fields),
            "history_turns": self.settings.history_turns,
            "threshold": self.threshold,
        }

    def write_summaries(self, features: Features) -> None:
        outputs = self.backbone(inputs := preprocessed(self.preprocessor, features))
        for name, output, slots in (
            ("enablement", "attention", "enabled"),
            ("history", "history_attention", "history"),
        ):
            if tf.size(outputs[output]):
                tf.summary.histogram(f"attention/{name}", outputs[output][inputs[slots] >= 0])

    def projector_vectors(self) -> dict[str, np.ndarray]:
        return dict(zip(self.domains, self.backbone.head.attention.vectors.numpy(), strict=True))

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            "domains": self.domains,
            "fields": list(self.preprocessor.trained_fields),
        }
