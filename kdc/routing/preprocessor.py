"""Requests as numbers."""

from collections.abc import Callable, Mapping, Sequence
from numbers import Integral
from types import MappingProxyType
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from kdc.errors import KdcError
from kdc.layers.tokenizer import Tokenizer
from kdc.limits import MAX_TEXT
from kdc.ops.sequences import Sequences
from kdc.records import OUT_OF_SCOPE, Utterance
from kdc.routing.augmentation import Augmentation
from kdc.routing.cache import VectorCache
from kdc.routing.settings import RouterSettings
from kdc.routing.tools.names import ToolNames
from kdc.routing.tools.servers import Servers
from kdc.spool import Spool
from kdc.text.characters import UNKNOWN
from kdc.text.noise import ACCENTS, NoiseFilter, SpellingCorrector
from kdc.text.parts import find_parts, has_parts
from kdc.text.patterns import CONJUNCTION
from kdc.text.words import lookup_table
from kdc.training.blocks import Preprocessor

# Labels that are no domain.
NO_DOMAIN, UNKNOWN_DOMAIN = -1, -2

Features = dict[str, tf.Tensor]


class RouterPreprocessor(Preprocessor):
    """Turns `text`, `enabled` and `history` into the backbone's inputs, and labels into domain numbers.

    | Output | Shape | Holds |
    |---|---|---|
    | `token_ids` | `[texts, pieces]` | Each text. One that several rows share is here once |
    | `text` | `[rows]` | Which of them is each row's own |
    | `history` | `[rows, turns]` | Its earlier turns, latest first, and then −1 |
    | `enabled` | `[rows, slots]` | Its enabled domains, each once, and then −1 |
    | `parts` | `[rows, parts]` | Its sentences, clauses and windows, and then −1. Not in training |
    | `labels` | `[rows, slots]` | The domains that are right, and then −1. Only for labelled rows |
    | `cached` | `[texts, width]` | A frozen transformer's vectors for labelled rows, or zeros |

    In training it also applies `Augmentation`.

    Args:
        pieces: The vocabulary.
        domains: Their names, in order.
        trained_fields: Those of the three that the training data had.
        settings: The router's.
        dictionary: The words that typos are corrected to.
        signs: The emoji and lone characters that are no noise.
        tools: The domains that are tools, each with the checksum of its text.
    """

    def __init__(
        self,
        pieces: Sequence[str],
        domains: Sequence[str],
        trained_fields: Sequence[str],
        settings: RouterSettings,
        dictionary: Sequence[str] = (),
        signs: str = "",
        tools: Mapping[str, int] | None = None,
    ) -> None:
        super().__init__(Tokenizer(pieces, runs=(settings.transformer_shape or {}).get("runs", False)))
        self.signs, self.noise_filter = signs, NoiseFilter(signs)
        self.corrector = SpellingCorrector(dictionary)
        self.unknown_accents = "".join(sorted(ACCENTS - set("".join(pieces))))
        self.settings, self.trained_fields = settings, tuple(trained_fields)
        self.names = np.array(domains, object)  # Keras would track a list item by item.
        # The matching head can use an enabled set without having been trained on any.
        self.fields = tuple(dict.fromkeys([*trained_fields, *["enabled"] * (settings.head == "matching")]))
        numbers = dict.fromkeys(sorted(OUT_OF_SCOPE), NO_DOMAIN) | {name: n for n, name in enumerate(domains)}
        self.tools = MappingProxyType(dict(tools or {}))
        self.tool_names = names = ToolNames(domains, self.tools)
        self.servers = Servers(names, domains) if names.servers else None
        numbers |= {alias: numbers[name] for alias, name in names.aliases.items() if alias not in numbers}
        self.table = lookup_table(list(numbers), list(numbers.values()), UNKNOWN_DOMAIN)
        self.has_numeric_names = all(name.removeprefix("-").isdecimal() for name in domains)
        # What follows serves training, and is neither saved nor exported.
        self.augmentation = Augmentation(settings, pieces, len(domains))
        self.name_examples: Sequence[Utterance] = Spool(())  # Every training set gains them.
        self.cache = VectorCache()

    @property
    def resources(self) -> list[Any]:
        """What an export has to hold."""
        return [*self.tokenizer.resources, self.table, self.corrector, *filter(None, [self.servers])]

    @property
    def text_settings(self) -> dict[str, Any]:
        """What an export needs to read texts alike without TensorFlow."""
        return {
            "denoise": self.settings.denoise,
            "split_above": self.settings.split_above,
            "split_at_conjunctions": bool(self.settings.word_match),
            "dictionary": self.corrector.words,
            "signs": self.signs,
            "unknown_accents": self.unknown_accents,
            "limit": self.tokenizer.limit,
            "runs": self.tokenizer.runs,
        }

    def numbers(self, labels: tf.Tensor) -> tf.Tensor:
        """A label is a domain's name or, unless the names are numbers, its place among them.

        Of several names, which line breaks join, one that the model knows is taken.
        """
        if labels.dtype == tf.string:
            listed = self.listed(labels)
            return tf.maximum(
                tf.math.unsorted_segment_max(listed.values, listed.rows, listed.size), UNKNOWN_DOMAIN
            )
        if not (labels.dtype.is_integer and labels.shape.rank == 1):
            raise KdcError("A label is a domain's name or number, with one for each row.")
        if self.has_numeric_names:
            return self.numbers(tf.strings.as_string(labels))
        labels, message = tf.cast(labels, tf.int32), "A label must be a place in `model.domains`, or -1."
        tf.debugging.Assert(tf.reduce_all((labels >= NO_DOMAIN) & (labels < len(self.names))), [message])
        return labels

    def name_of(self, label: Any) -> Any:
        """The same for one label in Python."""
        if not isinstance(label, Integral) or self.has_numeric_names:
            return label
        if not NO_DOMAIN <= int(label) < len(self.names):
            raise KdcError(f"The label {label} is no place in `model.domains`; give the domains' names.")
        return "oos" if label == NO_DOMAIN else self.names[int(label)]

    def class_weights(self, class_weight: dict[Any, float]) -> Callable[[tf.Tensor], tf.Tensor]:
        """A function from a batch's labels to their weights."""
        names = [Utterance("", self.name_of(label)).label for label in class_weight]
        numbers = self.numbers(tf.constant(names, tf.string)).numpy()
        if UNKNOWN_DOMAIN in numbers:
            raise KdcError(
                f"`class_weight` names {names[numbers.argmin()]!r}, which is no domain of the model."
            )
        weights = np.ones(len(self.names) - UNKNOWN_DOMAIN, np.float32)
        weights[numbers - UNKNOWN_DOMAIN] = list(class_weight.values())
        return lambda labels: tf.gather(weights, self.numbers(labels) - UNKNOWN_DOMAIN)

    def listed(self, lists: tf.Tensor) -> Sequences:
        """The number of each name, as they were given."""
        names = Sequences.split(lists)
        return names._replace(values=self.table.lookup(tf.strings.strip(names.values)))

    def enabled_set(self, lists: tf.Tensor) -> tf.Tensor:
        """A server's name stands for all its tools."""
        return self._as_set(self.listed(lists) if self.servers is None else self.servers(lists))

    def _as_set(self, listed: Sequences) -> tf.Tensor:
        """Each row's known domains once, in rising order, and then −1."""
        distinct = listed.distinct(len(self.names))
        return distinct.pad(distinct.values + 1) - 1

    def call(
        self,
        x: Features,
        y: Any = None,
        sample_weight: Any = None,
        training: bool = False,
        seed: Any = None,
        split: bool = True,
    ) -> Any:
        """Without `split`, no text has parts."""
        settings = self.settings
        strings, inputs = self._gather_texts(x, split and not training)
        if "enabled" in x:
            inputs["enabled"] = self.enabled_set(x["enabled"])
        pieces = self._tokenize(strings)
        if training:
            pieces, changed = self.augmentation(x["text"], pieces, inputs["enabled"], seed)
            inputs |= changed
        elif settings.split_above is not None:  # With or without `split`, so that one trace serves both.
            inputs.setdefault("parts", tf.zeros([tf.size(x["text"]), 0], tf.int32))
        inputs["token_ids"] = pieces.padded()
        if y is not None and settings.transformer_shape and not settings.transformer_rate:
            width = settings.transformer_shape["width"]
            cached = tf.numpy_function(
                lambda ids: self.cache.look_up(ids, width), [inputs["token_ids"]], tf.float32
            )
            inputs["cached"] = tf.ensure_shape(cached, [None, width])
        if y is not None:
            y, given = self.numbers(y), y
            inputs["labels"] = self._as_set(self.listed(given)) if given.dtype == tf.string else y[:, None]
        return keras.utils.pack_x_y_sample_weight(inputs, y, sample_weight)

    def _gather_texts(self, x: Features, split: bool) -> tuple[tf.Tensor, Features]:
        """The batch's distinct texts, and which of them are each row's own, its turns and its parts."""
        own, lists = self._filtered(x["text"]), {}
        rows = tf.size(own)
        if "history" in x:
            turns = Sequences.split(x["history"])
            turns = turns.keep(turns.places_from_end < self.settings.history_turns)
            lists["history"] = turns._replace(
                values=self._filtered(turns.values), places=turns.places_from_end
            )
        if split and self.settings.split_above is not None:
            lists["parts"] = self._parts(own)
        nothing = tf.zeros([rows, 0], tf.int32)
        inputs = {"text": tf.range(rows), "history": nothing, "enabled": nothing}
        if not (lists or self.settings.transformer_shape):
            return own, inputs
        given = [own, *(each.values for each in lists.values())]
        strings, which = tf.unique(tf.concat(given, 0))
        inputs["text"], *others = tf.split(which, tf.stack(list(map(tf.size, given))), num=len(given))
        return strings, inputs | {
            name: each.pad(numbers + 1) - 1
            for (name, each), numbers in zip(lists.items(), others, strict=True)
        }

    def _filtered(self, texts: tf.Tensor) -> tf.Tensor:
        if not self.settings.denoise:
            return texts
        # A server takes any length.
        return self.noise_filter(tf.strings.substr(texts, 0, MAX_TEXT, unit="UTF8_CHAR"))

    def _parts(self, texts: tf.Tensor) -> Sequences:
        if self.settings.word_match:  # Each side may want another tool.
            texts = tf.strings.regex_replace(texts, CONJUNCTION, "\n")
        long = has_parts(texts) & (tf.strings.length(texts, unit="UTF8_CHAR") > self.settings.split_above)
        none = Sequences.from_rows(texts[:0], tf.zeros([0], tf.int32), tf.size(texts))
        return tf.cond(tf.reduce_any(long), lambda: find_parts(tf.where(long, texts, "")), lambda: none)

    def _tokenize(self, texts: tf.Tensor) -> Sequences:
        tokenizer = self.tokenizer
        if not self.settings.denoise:
            return tokenizer.encode(texts)
        words = tokenizer.splitter(texts, tokenizer.limit)
        if self.unknown_accents:
            words = words._replace(
                values=tf.strings.regex_replace(words.values, f"[{self.unknown_accents}]", "")
            )
        pieces = tokenizer.spell(self.corrector(words, tokenizer.ids.lookup(words.values) >= 0))
        return pieces.keep(pieces.values != UNKNOWN)
