import pytest
import tensorflow_datasets as tfds
from tensorflow_datasets.core import registered

from kdc.datasets.tfds import examples, load_conversations, load_utterances
from kdc.datasets.tfds.corpus import without_gcs
from kdc.errors import DataError
from kdc.records import Utterance


class KdcTestTickets(tfds.core.GeneratorBasedBuilder):
    VERSION = tfds.core.Version("1.0.0")

    def _info(self):
        features = {
            "title": tfds.features.Text(),
            "body": tfds.features.Text(),
            "queue": tfds.features.ClassLabel(names=["007", "billing"]),
        }
        return tfds.core.DatasetInfo(
            builder=self, features=tfds.features.FeaturesDict(features), supervised_keys=("body", "queue")
        )

    def _split_generators(self, dl_manager):
        return {"train": self._generate_examples("007"), "dev": self._generate_examples(-1)}

    def _generate_examples(self, queue):
        yield 0, {"title": "Help", "body": "I was\ncharged twice", "queue": queue}


def test_a_users_own_builder_can_be_named():
    assert load_utterances("tfds:kdc_test_tickets") == [Utterance("I was charged twice", "007")]
    assert load_utterances("tfds:kdc_test_tickets:dev") == [Utterance("I was charged twice", None)]


@pytest.mark.parametrize(
    ("name", "config", "keys"),
    [
        ("ag_news_subset", None, ("description", "label")),
        ("imdb_reviews", None, ("text", "label")),
        ("clinc_oos", None, ("text", "intent_name")),
        ("glue", "sst2", ("sentence", "label")),
        ("glue", "mrpc", None),  # Two texts.
        ("gigaword", None, None),  # Text to text.
        ("mnist", None, None),
    ],
)
def test_text_and_label_are_found_in_tfds_own_sets(name, config, keys):
    with without_gcs():
        info = registered.imported_builder_cls(name)(config=config).info
    assert examples.text_and_label(info) == keys


def test_splits_can_be_joined_and_sliced_and_a_folder_have_any_name(originals):
    folder = (originals / "clinc150").rename(originals / "me@home [1]")
    assert len(load_utterances(f"tfds:clinc150:train[:2]+dev@{folder}")) == 3
    for split in ("valid", "train[", "train[:0]"):
        with pytest.raises(DataError, match=r"It has train \(3\), validation \(1\), test \(2\)"):
            load_utterances(f"tfds:clinc150:{split}@{folder}")


@pytest.mark.parametrize(
    ("load", "name", "message"),
    [
        (load_utterances, "tfds:", "expected tfds:NAME"),
        (load_utterances, "tfds:clinc150@", "expected tfds:NAME"),
        (load_utterances, "tfds:clinc", "no dataset is named clinc. Try clinc150"),
        (load_utterances, "tfds:huggingface:imdb", "no dataset is named huggingface"),
        (load_utterances, "tfds:sgd/turns", "no config turns. It has routing, chat"),
        (load_utterances, "tfds:sgd/chat", "no single text with a label"),
        (load_utterances, "tfds:mnist", "its features: image, label"),
        (load_utterances, "tfds:trec@here", "only kdc's own builders read a folder"),
        (load_conversations, "tfds:clinc150", "no conversations"),
        (load_conversations, "tfds:trec", "no conversations"),
    ],
)
def test_a_wrong_name_is_refused_before_any_contact(load, name, message, network):
    with pytest.raises(DataError, match=message):
        load(name)
    assert not (network.urls or network.hosts or network.google.mock_calls)
