"""Records as TFDS examples, and back. What is unknown is stored as empty, or as the label -1."""

import logging
from collections.abc import Iterator
from datetime import datetime
from typing import Any

import numpy as np
import tensorflow as tf
import tensorflow_datasets as tfds

from kdc.records import Conversation, Message, Utterance

log = logging.getLogger(__name__)

_OPTIONAL_TEXTS = ("speaker", "thread", "role")


def features(record: type[Utterance | Conversation]) -> tfds.features.FeaturesDict:
    """The features of a record. TFDS shuffles what it writes; `index` is the place in the original files."""
    text, sequence = tfds.features.Text, tfds.features.Sequence
    if record is Utterance:
        lists = {"enabled": sequence(text()), "history": sequence(text())}
        fields = {"text": text(), "label": tfds.features.ClassLabel(), "group": text(), **lists}
    else:
        message = {name: text() for name in ("text", "time", *_OPTIONAL_TEXTS)}
        fields = {"id": text(), "messages": sequence({**message, "parents": sequence(np.int64)})}
    return tfds.features.FeaturesDict({"index": np.int64, **fields})


def encode(record: Utterance | Conversation, index: int) -> dict[str, Any]:
    """A record as an example with `features`."""
    if isinstance(record, Utterance):
        return {
            "index": index,
            "text": record.text,
            "label": record.label or -1,
            "enabled": list(record.enabled),
            "history": list(record.history),
            "group": record.group or "",
        }
    messages = [
        {
            "text": message.text,
            "time": message.time.isoformat() if message.time else "",
            "parents": list(message.parents or ()),
            **{name: getattr(message, name) or "" for name in _OPTIONAL_TEXTS},
        }
        for message in record.messages
    ]
    return {"index": index, "id": record.id or "", "messages": messages}


def utterances(dataset: tf.data.Dataset, info: tfds.core.DatasetInfo) -> list[Utterance]:
    """Undo `encode`, in the order of the original files."""
    return [
        Utterance(
            text=row["text"].decode(),
            label=_label(row["label"], info.features["label"]),
            enabled=tuple(map(bytes.decode, row["enabled"])),
            history=tuple(map(bytes.decode, row["history"])),
            group=row["group"].decode(),
        )
        for row in sorted(_rows(dataset), key=lambda row: row["index"])
    ]


def conversations(dataset: tf.data.Dataset) -> list[Conversation]:
    """Undo `encode`, in the order of the original files."""
    flat = dataset.map(
        lambda example: {"index": example["index"], "id": example["id"], **example["messages"]}
    )
    return [
        Conversation(tuple(_message(row, at) for at in range(len(row["text"]))), row["id"].decode())
        for row in sorted(_rows(flat), key=lambda row: row["index"])
    ]


def text_and_label(info: tfds.core.DatasetInfo) -> tuple[str, str] | None:
    """The features that make anyone's dataset a text-classification set, if it is one."""
    if not isinstance(info.features, tfds.features.FeaturesDict):
        return None
    scalars = {
        name: feature
        for name, feature in sorted(info.features.items())
        if isinstance(feature, tfds.features.Tensor) and feature.shape == ()
    }
    texts = [name for name, feature in scalars.items() if feature.tf_dtype == tf.string and name != "label"]
    labels = [
        name
        for name, feature in scalars.items()
        if isinstance(feature, tfds.features.ClassLabel)
        or (name == "label" and not feature.tf_dtype.is_floating)
    ]
    match info.supervised_keys:
        case (text, label) if text in texts and label in labels:
            return text, label
        case (text, label) if (
            text in texts and f"{label}_name" in texts
        ):  # A number, with its name beside it.
            return text, f"{label}_name"
        case None if len(texts) == 1 and labels:
            if len(labels) > 1:
                log.warning("%s has the labels %s. Using %s.", info.name, ", ".join(labels), labels[0])
            return texts[0], labels[0]
    return None


def labelled_texts(
    dataset: tf.data.Dataset, info: tfds.core.DatasetInfo, text: str, label: str
) -> list[Utterance]:
    """The utterances of anyone's dataset, from the features that `text_and_label` chose."""
    rows = _rows(dataset.map(lambda example: {"text": example[text], "label": example[label]}))
    return [Utterance(row["text"].decode(), _label(row["label"], info.features[label])) for row in rows]


def _rows(dataset: tf.data.Dataset) -> Iterator[dict[str, Any]]:
    """Examples as Python values. They are fetched in batches, since each fetch is a call into TensorFlow."""
    for batch in dataset.ragged_batch(1024):
        columns = [
            c.to_list() if isinstance(c, tf.RaggedTensor) else c.numpy().tolist() for c in batch.values()
        ]
        for values in zip(*columns, strict=True):
            yield dict(zip(batch, values, strict=True))


def _label(value: int | bytes, feature: tfds.features.Tensor) -> str | None:
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(feature, tfds.features.ClassLabel):
        return feature.int2str(value) if value >= 0 else None
    return str(value)


def _message(row: dict[str, Any], at: int) -> Message:
    time = row["time"][at].decode()
    return Message(
        text=row["text"][at].decode(),
        time=datetime.fromisoformat(time) if time else None,
        parents=row["parents"][at],
        **{name: row[name][at].decode() for name in _OPTIONAL_TEXTS},
    )
