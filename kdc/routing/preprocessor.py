"""Requests as numbers."""

from collections.abc import Callable, Container, Iterable, Sequence
from itertools import takewhile
from numbers import Integral
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from kdc.errors import KdcError
from kdc.layers.tokenizer import RESERVED, UNKNOWN, Tokenizer
from kdc.limits import MAX_TEXT
from kdc.ops.random import integers, split_seed, uniform
from kdc.ops.sequences import Sequences
from kdc.records import OUT_OF_SCOPE, Utterance
from kdc.routing.cache import VectorCache
from kdc.routing.settings import RouterSettings
from kdc.spool import Spool
from kdc.text.noise import ACCENTS, NoiseFilter, SpellingCorrector
from kdc.text.parts import find_parts, has_parts
from kdc.text.words import lookup_table
from kdc.training.blocks import Preprocessor

# Labels that are no domain.
NO_DOMAIN, UNKNOWN_DOMAIN = -1, -2

_NEGATIVE_LENGTH = 8  # The most pieces of a synthetic negative.
_LEAST_NEGATIVES = 4  # In a whole batch, however many replicas share it.
_SYNTHETIC_PASSES = 3  # Over the made-up texts, in a whole training.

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
    | `cached` | `[texts, width]` | A frozen transformer's vectors for labelled rows, or zeros |

    In training it also drops words, draws random enabled sets, and adds `negatives`, `synthetic` texts
    and the targets of distillation.

    Args:
        pieces: The vocabulary.
        domains: Their names, in order.
        trained_fields: Those of the three that the training data had.
        settings: The router's.
        dictionary: The words that typos are corrected to.
        signs: The emoji and lone characters that are no noise.
    """

    def __init__(
        self,
        pieces: Sequence[str],
        domains: Sequence[str],
        trained_fields: Sequence[str],
        settings: RouterSettings,
        dictionary: Sequence[str] = (),
        signs: str = "",
    ) -> None:
        super().__init__(Tokenizer(pieces, runs=(settings.transformer_shape or {}).get("runs", False)))
        self.signs, self.noise_filter, self.corrector = (
            signs,
            NoiseFilter(signs),
            SpellingCorrector(dictionary),
        )
        self.knows_accents = "\u0301" in pieces
        self.settings, self.trained_fields = settings, tuple(trained_fields)
        self.names = np.array(domains, object)  # Keras would track a list item by item.
        # The matching head can use an enabled set without having been trained on any.
        self.fields = tuple(dict.fromkeys([*trained_fields, *["enabled"] * (settings.head == "matching")]))
        numbers = dict.fromkeys(sorted(OUT_OF_SCOPE), NO_DOMAIN) | {name: n for n, name in enumerate(domains)}
        self.table = lookup_table(list(numbers), list(numbers.values()), UNKNOWN_DOMAIN)
        self.has_numeric_names = all(name.removeprefix("-").isdecimal() for name in domains)
        # What follows serves training, and is neither saved nor exported.
        self.target_rows = self.targets = self.synthetic_ids = self.synthetic_targets = None
        self.name_examples: Sequence[Utterance] = ()
        self.cache = VectorCache()
        # A saved model does not know its data's words. The common ones open the vocabulary.
        common = takewhile(lambda piece: len(piece.strip()) > 1, pieces)
        self.set_words({*common, *(piece for piece in pieces if len(piece) == 2 and piece[0] == " ")})

    @property
    def resources(self) -> list[Any]:
        """What an export has to hold."""
        return [*self.tokenizer.resources, self.table, self.corrector]

    def set_name_examples(self, rows: Iterable[Utterance]) -> None:
        """Give the rows that every training set gains."""
        self.name_examples = Spool(rows)

    def set_synthetic_texts(self, ids: np.ndarray, targets: np.ndarray, rows: int) -> None:
        """Give made-up texts and a teacher's vectors, which the batches of so many rows share out."""
        trained = min(rows, self.settings.epoch_rows or rows) * (self.settings.epochs or 1)
        self.synthetic_share = min(_SYNTHETIC_PASSES * len(ids) / trained, 16)
        with tf.device("CPU"):
            self.synthetic_ids, self.synthetic_targets = tf.constant(ids), tf.constant(targets)

    def set_words(self, words: Container[str]) -> None:
        """Name the training data's words, which synthetic negatives are not made of."""
        pieces = enumerate(self.tokenizer.pieces, len(RESERVED))
        others = [number for number, piece in pieces if piece not in words]
        self.negative_pieces = np.array(others + [UNKNOWN] * (1 + len(others) // 8), np.int32)

    def set_embedding_targets(self, targets: dict[str, np.ndarray]) -> None:
        """Give the pretrained encoder's vectors for some texts."""
        if targets and self.settings.embedding_weight:
            self.target_rows = lookup_table(list(targets), range(1, len(targets) + 1), 0)
            with tf.device("CPU"):
                self.targets = tf.pad(np.stack(list(targets.values())), [[1, 0], [0, 0]])

    def numbers(self, labels: tf.Tensor) -> tf.Tensor:
        """A label is a domain's name or, unless the names are numbers, its place among them."""
        if labels.dtype == tf.string:
            return self.table.lookup(tf.strings.strip(labels))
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
        return names._replace(values=self.numbers(names.values))

    def as_set(self, listed: Sequences) -> tf.Tensor:
        """Each row's known domains once, in rising order, and then −1."""
        count, known = len(self.names), listed.keep(listed.values >= 0)
        keys = tf.unique(known.rows * count + known.values).y
        keys = -tf.math.top_k(-keys, tf.size(keys)).values
        return Sequences.from_rows(keys % count + 1, keys // count, listed.size).padded() - 1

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
        settings, rows = self.settings, tf.size(x["text"])
        word_seed, enabled_seed, negative_seed = split_seed(seed, 3, training)
        strings, inputs = self._gather_texts(x, split and not training)
        if "enabled" in x:
            inputs["enabled"] = self.as_set(self.listed(x["enabled"]))
        pieces = self._tokenize(strings)

        if training and settings.word_dropout:
            short = tf.gather(pieces.lengths, pieces.rows) < 3
            pieces = pieces.keep(short | (uniform(tf.shape(pieces.rows), word_seed) >= settings.word_dropout))
        if training and settings.random_enablement:
            inputs["enabled"] = randomize_enabled(
                inputs["enabled"], len(self.names), settings.random_enablement, enabled_seed
            )
        if training and settings.negative_share:
            negatives = self._negatives(rows, negative_seed)
            inputs["negatives"] = pieces.size + tf.range(negatives.size)
            pieces = pieces.followed_by(negatives)
        if training and self.synthetic_ids is not None:
            count = tf.cast(tf.math.ceil(tf.cast(rows, tf.float32) * self.synthetic_share), tf.int32)
            chosen = integers([count], 0, len(self.synthetic_ids), negative_seed)
            inputs["synthetic"] = pieces.size + tf.range(count)
            inputs["synthetic_targets"] = tf.gather(self.synthetic_targets, chosen)
            pieces = pieces.followed_by(Sequences.from_padded(tf.gather(self.synthetic_ids, chosen)))
        if training and self.target_rows is not None:  # Zeros, for a text that the encoder did not read.
            inputs["embedding_targets"] = tf.gather(self.targets, self.target_rows.lookup(x["text"]))
        inputs["token_ids"] = pieces.padded()
        if y is not None and settings.transformer_shape and not settings.transformer_rate:
            width = settings.transformer_shape["width"]
            cached = tf.numpy_function(
                lambda ids: self.cache.look_up(ids, width), [inputs["token_ids"]], tf.float32
            )
            inputs["cached"] = tf.ensure_shape(cached, [None, width])
        return keras.utils.pack_x_y_sample_weight(
            inputs, None if y is None else self.numbers(y), sample_weight
        )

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
        inputs |= {} if self.settings.split_above is None else {"parts": nothing}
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
        return self.noise_filter(
            tf.strings.substr(texts, 0, 4 * MAX_TEXT)
        )  # Bytes. A server takes any length.

    def _parts(self, texts: tf.Tensor) -> Sequences:
        long = has_parts(texts) & (tf.strings.length(texts, unit="UTF8_CHAR") > self.settings.split_above)
        none = Sequences.from_rows(texts[:0], tf.zeros([0], tf.int32), tf.size(texts))
        return tf.cond(tf.reduce_any(long), lambda: find_parts(tf.where(long, texts, "")), lambda: none)

    def _tokenize(self, texts: tf.Tensor) -> Sequences:
        tokenizer = self.tokenizer
        if not self.settings.denoise:
            return tokenizer.encode(texts)
        words = tokenizer.splitter(texts, tokenizer.limit)
        if not self.knows_accents:
            words = words._replace(values=tf.strings.regex_replace(words.values, ACCENTS, ""))
        pieces = tokenizer.spell(self.corrector(words, tokenizer.ids.lookup(words.values) >= 0))
        return pieces.keep(pieces.values != UNKNOWN)

    def _negatives(self, rows: tf.Tensor, seed: tf.Tensor) -> Sequences:
        """Texts that no domain wants, of random pieces that are no word of the training data."""
        count_seed, length_seed, piece_seed = split_seed(seed, 3, True)
        share = max(self.settings.negative_share, _LEAST_NEGATIVES / self.settings.batch_size)
        count = tf.cast(tf.cast(rows, tf.float32) * share + uniform([], count_seed), tf.int32)
        owners = tf.repeat(tf.range(count), integers([count], 1, _NEGATIVE_LENGTH + 1, length_seed))
        chosen = integers(tf.shape(owners), 0, len(self.negative_pieces), piece_seed)
        return Sequences.from_rows(tf.gather(self.negative_pieces, chosen), owners, count)


def randomize_enabled(enabled: tf.Tensor, domains: int, share: float, seed: tf.Tensor) -> tf.Tensor:
    """Give a share of the rows as many distinct random domains in place of their own."""
    (rows, slots), seeds = tf.unstack(tf.shape(enabled), 2), split_seed(seed, 3, True)
    shuffled = tf.argsort(uniform([domains], seeds[0]))
    drawn = tf.gather(shuffled, (integers([rows, 1], 0, domains, seeds[1]) + tf.range(slots)) % domains)
    return tf.where((uniform([rows, 1], seeds[2]) < share) & (enabled >= 0), drawn, enabled)
