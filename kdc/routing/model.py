"""The domain classifier as a Keras model."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, compress
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, Self, TypeAlias

import keras
import numpy as np
import tensorflow as tf

from kdc.errors import KdcError
from kdc.evaluation.routing import RANK_METRICS
from kdc.inspection.explaining import Explainer, Explanation
from kdc.readers import Source
from kdc.records import Tool, Utterance
from kdc.routing import losses
from kdc.routing.backbone import RouterBackbone
from kdc.routing.dataset import utterance_dataset, utterances_of
from kdc.routing.editing.adding import add_domains
from kdc.routing.editing.domains import remove_domains, rename_domain
from kdc.routing.finalizing import Finalizer, choose_threshold, set_temperature
from kdc.routing.inference import Inference, Inferred, label_ranks, label_targets
from kdc.routing.initialization.building import build_router
from kdc.routing.initialization.tools import as_tools
from kdc.routing.initialization.weights import Examples
from kdc.routing.predictor import RouterPredictor
from kdc.routing.preprocessor import NO_DOMAIN, UNKNOWN_DOMAIN, Features, RouterPreprocessor
from kdc.routing.settings import RouterSettings
from kdc.routing.signatures import router_graph
from kdc.serving.graph import Graph
from kdc.training.datasets import indexable
from kdc.training.inputs import preprocessed
from kdc.training.metrics import Accuracy, Loss, Total
from kdc.training.model import Task
from kdc.training.optimizer import SlowWeights

Labelled: TypeAlias = Iterable[Utterance] | tf.data.Dataset

_TERMS = ("main", "attention", "distillation", "embedding", "cluster", "negative", "synthetic")


@keras.saving.register_keras_serializable("kdc")
class DomainClassifier(RouterPredictor, Task):
    """Routes a request to one of many domains, knowing which of them its user has enabled.

    `fit` takes texts and labels, a dict or data frame with `text`, `enabled` and `history`, or
    `kdc.Utterance` records. A label is a domain's name or `oos`. An integer is a place in `domains`, with −1
    for `oos`, unless the names are numbers themselves. `predict` gives a score for each of `domains`.

    `fit` also takes a dataset of `(features, label)` with one string a row in each. `features` has `text`,
    and may have `enabled` and `history`, whose items are joined by line breaks. Several labels are joined
    likewise.

    Example:
        ```python
        model = DomainClassifier.from_examples(rows)
        model.fit(rows)
        model.route("rain today?", enabled=["sky_a"]).domain
        ```
    """

    settings: RouterSettings
    extra_vectors: int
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
        dictionary: Sequence[str] = (),
        signs: str = "",
        tools: dict[str, int] | None = None,
        extra_vectors: int = 0,
    ) -> None:
        settings = RouterSettings.of(settings)
        preprocessor = RouterPreprocessor(pieces, domains, fields, settings, dictionary, signs, tools)
        self.__dict__["extra_vectors"] = extra_vectors  # Keras takes no attributes yet.
        super().__init__(settings, preprocessor, trained)
        self.examples: Examples | None = None

    @classmethod
    def from_examples(
        cls,
        rows: Iterable[Utterance],
        recipe: str = "best",
        *,
        tools: Any = (),
        vectors: str | PathLike[str] | None = None,
        teacher: "DomainClassifier | None" = None,
        **changes: Any,
    ) -> Self:
        """A compiled model with a vocabulary and domains for these rows.

        Args:
            rows: The training data.
            recipe: `best`, `quick`, `small` or `paper`.
            tools: Descriptions of the domains, as for `from_tools`. A tool needs no row.
            vectors: A GloVe or word2vec text file to start from, in place of the pretrained encoder.
            teacher: For `small`, a trained `best` router to learn from. Without it, one is trained here.
            changes: To the recipe's `RouterSettings`.
        """
        return build_router(
            cls, indexable(rows, Utterance), as_tools(tools), recipe, vectors, teacher, changes
        )

    @classmethod
    def from_tools(cls, tools: Any, recipe: str = "best", **changes: Any) -> Self:
        """A model that routes to tools by their descriptions. It is ready, and `fit` teaches it their use.

        Under `best` and `quick`, `fit` keeps the encoder frozen, so that later tools are read as the first
        were. It moves only the vectors of the tools that a batch uses, so a tool without any logged use stays
        as its description made it. A used tool also gains the word pieces of its requests. If `from_examples`
        is given `tools` under `small` or `paper`, or without a pretrained encoder, descriptions are only
        further examples.

        The threshold rejects only what plainly suits nothing. It rises slightly with the size of the first
        catalogue, and `fit` does not change it.

        Args:
            tools: What `kdc.read_tools` gives, or anything that it takes.
            recipe: Each gives the same model.
            changes: To its `RouterSettings`.
        """
        if not (tools := as_tools(tools)):
            raise KdcError("There are no tools to route to.")
        return cls.from_examples((), recipe, tools=tools, **changes)

    @property
    def domains(self) -> list[str]:
        """Their names, in the order of `predict`'s scores."""
        return self.preprocessor.names.tolist()

    @property
    def threshold(self) -> float:
        """What a request's `in_scope` must pass."""
        return float(self.backbone.threshold.numpy())

    @threshold.setter
    def threshold(self, value: float) -> None:
        if not 0 <= value <= 1:
            raise KdcError(f"A threshold is from 0 to 1, not {value!r}")
        self.backbone.threshold.assign(value)

    def new_backbone(self) -> RouterBackbone:
        with_history = "history" in self.preprocessor.fields
        return RouterBackbone(
            self.settings, self.tokenizer.size, len(self.domains), with_history, self.extra_vectors
        )

    def call(self, inputs: Features, training: bool = False) -> tf.Tensor:
        return self.backbone.scores(self.backbone(inputs, training=training)["logits"])

    def compute_losses(
        self, x: Features, y: tf.Tensor, sample_weight: Any = None, training: bool = False, seed: Any = None
    ) -> dict[str, Total]:
        settings, head, inputs = self.settings, self.backbone.head, self.backbone.embed(x)
        right = label_targets(x, y, head.domains)
        if training and settings.adversarial:
            inputs["embeddings"] += settings.adversarial * losses.adversarial_perturbation(
                self.backbone, inputs, y, right, seed
            )
        outputs = self.backbone(inputs, training=training, seed=seed)
        logits, attention, enabled = outputs["logits"], outputs["attention_logits"], x["enabled"]

        choice, scope = losses.head_loss(head, outputs, y, right)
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
                losses.attention_loss(attention, enabled, right),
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
        for name, loss in self._unlabelled_losses(x, outputs["texts"]).items():
            totals[name] = Total.of(loss, tf.ones_like(loss))
            totals["loss"] = totals["loss"]._replace(sum=totals["loss"].sum + totals[name].sum)
        ranks = label_ranks(logits, right)
        return totals | {
            name: Total.of(metric(ranks), y != NO_DOMAIN) for name, metric in RANK_METRICS.items()
        }

    def _unlabelled_losses(self, x: Features, texts: tf.Tensor) -> dict[str, tf.Tensor]:
        """Those of the texts that the preprocessor has added to the batch."""
        head, found = self.backbone.head, {}
        if "negatives" in x:
            found["negative_loss"] = losses.scope_loss(
                head.match(tf.gather(texts, x["negatives"])), NO_DOMAIN
            )
        if "synthetic" in x:
            pair = tf.gather(texts, x["synthetic"]), x["synthetic_targets"]
            distance = self.settings.embedding_weight * losses.embedding_loss(*pair)
            found["synthetic_loss"] = distance + losses.soft_label_loss(head, *pair)
        return found

    @property
    def micro_batched(self) -> bool:  # type: ignore[override]
        return bool(self.settings.transformer_shape) and self.backbone.encoder.trainable

    def micro_batch(self, data: Any, half: tf.Tensor) -> Any:
        """Texts keep their places, and those of the other half's rows are emptied."""
        by_text = {name: data[0][name] for name in ("token_ids", "cached") if name in data[0]}
        x, *rest = super().micro_batch(data, half)
        used = tf.concat(
            [tf.reshape(x[name], [-1]) for name in ("text", "history", "negatives") if name in x], 0
        )
        kept = tf.math.unsorted_segment_sum(tf.ones_like(used), used, tf.shape(by_text["token_ids"])[0]) > 0
        return x | by_text | {"token_ids": tf.where(kept[:, None], by_text["token_ids"], 0)}, *rest

    def slow_weights(self) -> SlowWeights | None:
        """The transformer's. They follow the default schedule at their own peak, and cap any other rate."""
        if not self.settings.transformer_shape:
            return None
        most = self.settings.transformer_rate or RouterSettings.transformer_rate  # A user may unfreeze it.
        share = min(most / self.settings.learning_rate, 1.0) if self.has_default_optimizer else 1.0
        return SlowWeights(
            self.backbone.encoder.trainable_weights, lambda rate: tf.minimum(share * rate, most)
        )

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

    def finalizer(
        self, train: tf.data.Dataset, dev: tf.data.Dataset | None, fine_tuning: bool
    ) -> Callable[[], None]:
        for stale in ("_grown", "_tool_scorer"):
            self.__dict__.pop(stale, None)
        return Finalizer(self, train, dev, fine_tuning)

    def calibrate(
        self, dev: Labelled, *, cost: float | None = None, false_acceptance: float | None = None
    ) -> None:
        """Fit the scores' temperature and the rejection threshold.

        If some rows are labelled `oos`, the threshold handles the most rows rightly. If none is, the default
        is lowered until about one point of accuracy is given up, though not below 0.4 on under 100 rows.

        Args:
            dev: Labelled rows that the model was not trained on, at best from live traffic.
            cost: Instead, the share of in-scope accuracy that rejection may give up.
            false_acceptance: Instead, the share of out-of-scope rows that may be accepted.
        """
        data = self.infer(dev).data
        self.threshold = choose_threshold(self, data, cost, false_acceptance)
        set_temperature(self, data)

    def add(self, rows: Any = (), *, tools: Any = ()) -> Self:
        """A copy of this model that has learnt from a few examples, or from tools' descriptions.

        Either may be of new domains or of old ones, and no other domain changes. Rows labelled `oos` only
        teach the new domains what is not theirs.

        About ten examples are enough for a new domain. The vocabulary gains only what the model could not
        read, and without a pretrained encoder a new domain is known only by the words that several of its
        examples share. An old domain gains a vector and prototypes from the examples that the model gets
        wrong, or in a router from tools from all of them. A known tool gets its new description, and keeps
        what its use has taught. A copy's first answer takes about two seconds, as its graph is traced anew.

        Args:
            rows: Labelled utterances. Anything else is taken for `tools`.
            tools: As for `from_tools`.
        """
        given = list(rows) if isinstance(rows, Iterator) else rows
        if isinstance(given, Collection) and all(isinstance(row, Utterance) for row in given):
            return add_domains(self, list(given), as_tools(tools))
        return add_domains(self, [], as_tools([*as_tools(given), *as_tools(tools)]))

    def remove(self, *names: str | Iterable[str]) -> Self:
        """A copy of this model without these domains. A server's name stands for all its tools."""
        return remove_domains(self, chain(*([each] if isinstance(each, str) else each for each in names)))

    def rename(self, old: str, new: str) -> Self:
        """A copy of this model in which a domain has a new name. If that is another's, the two are merged.

        A merged domain keeps both vectors, and matches as well as the better one.
        """
        return rename_domain(self, old, new)

    def explain(
        self,
        text: str,
        examples: Source,
        enabled: Sequence[str] = (),
        history: Sequence[str] = (),
        **options: Any,
    ) -> Explanation:
        """Route a request as `route` does, and say why. `kdc.Explainer` is faster for several.

        `examples` is the training data, as a file or as rows, for a model stores no texts.
        """
        return Explainer(self, examples).explain(text, enabled, history, **options)

    def _knowing(self, tools: Sequence[Tool]) -> RouterPredictor:
        grown = self.__dict__.get("_grown", self)  # Untracked.
        if new := {tool.domain: tool for tool in tools if tool.domain not in grown.tool_names}:
            grown = self.__dict__["_grown"] = grown.add(list(new.values()))
        return grown

    def infer(self, rows: Labelled, split: bool = True) -> Inferred:
        """The vectors and outcomes of labelled rows. Without `split`, each text is read whole."""
        batches = rows if isinstance(rows, tf.data.Dataset) else self.dataset(rows, batch_size=256)
        return self.inference(batches, split)

    @cached_property
    def inference(self) -> Inference:
        return Inference(self.preprocessor, self.backbone)

    def export(
        self, filepath: str | PathLike[str], format: str = "tf_saved_model", verbose: Any = None
    ) -> Path:
        """Write a SavedModel at this very path or, as `litert`, a folder that answers without TensorFlow."""
        if format != "litert":
            return super().export(filepath, format, verbose)
        from kdc.routing.litert.export import export_litert

        self._finalize()
        return export_litert(self, filepath)

    def new_graph(self) -> Graph:
        return router_graph(self.backbone, self.preprocessor)

    @property
    def metadata(self) -> dict[str, Any]:  # type: ignore[override]
        return {
            "domains": self.domains,
            "fields": list(self.preprocessor.trained_fields),
            "history_turns": self.settings.history_turns,
            "threshold": self.threshold,
            "tools": dict(self.preprocessor.tools),
            "used": list(compress(self.domains, tools.used(self.backbone.head)))
            if (tools := self.backbone.tools)
            else [],
            "width": self.backbone.width,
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
            "dictionary": self.preprocessor.corrector.words,
            "signs": self.preprocessor.signs,
            "tools": dict(self.preprocessor.tools),
            "extra_vectors": self.extra_vectors,
            "domains": self.domains,
            "fields": list(self.preprocessor.trained_fields),
        }
