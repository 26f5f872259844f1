import json
import pickle

import pytest
import tensorflow as tf
import tensorflow_datasets as tfds
from hypothesis import given, settings
from hypothesis import strategies as st

from kdc.datasets.tfds import Clinc150, examples, load_conversations, load_utterances
from kdc.errors import DataError
from kdc.records import Conversation, Message, Utterance


def test_clinc150_joins_out_of_scope_rows_to_their_split(originals):
    assert load_utterances(f"tfds:clinc150@{originals}/clinc150") == [
        Utterance("rain today?", "weather"),
        Utterance("wake me at six", "alarm"),
        Utterance("who won", "oos"),
    ]
    assert load_utterances(f"tfds:clinc150:dev@{originals}/clinc150/data") == [
        Utterance("is it cold", "weather")
    ]


def test_banking77_reads_quoted_line_breaks(originals):
    assert load_utterances(f"tfds:banking77@{originals}/banking77") == [
        Utterance("Where is it, please?", "card_arrival"),
        Utterance("€1 came back", "reverted?"),
    ]


def test_sgd_labels_a_turn_with_the_service_that_answers(originals):
    texts = ("A bus to Oslo.", "Booked.", "Thanks. And a car?", "What size?")
    assert load_utterances(f"tfds:sgd@{originals}/sgd") == [
        Utterance(texts[0], "Buses_1", (), (), "train-1_00000"),
        Utterance(texts[2], "Autos_1", ("Buses_1",), texts[:2], "train-1_00000"),
        Utterance("Small.", "Autos_1", ("Autos_1", "Buses_1"), texts, "train-1_00000"),
    ]
    last = load_utterances(f"tfds:sgd/routing:validation@{originals}/sgd")[-1]
    assert (last.text, last.group) == ("turn 14", "dev-1_00000")
    assert last.history == tuple(f"turn {at}" for at in range(2, 14))


def test_sgd_also_gives_conversations(originals):
    [trip] = load_conversations(f"tfds:sgd@{originals}/sgd")
    assert (trip.id, len(trip.messages)) == ("train-1_00000", 6)
    assert trip.messages[:2] == (Message("A bus to Oslo.", "user"), Message("Booked.", "system"))


def test_kdconv_has_a_config_a_topic(originals):
    film = Conversation((Message("看过吗？", "a"), Message("看过。", "b")), "film-train-0")
    travel = Conversation((Message("去哪？", "a"),), "travel-train-0")
    assert load_conversations(f"tfds:kdconv@{originals}/kdconv") == [film, travel]
    assert load_conversations(f"tfds:kdconv/travel@{originals}/kdconv") == [travel]
    with pytest.raises(DataError, match=r"hold no kdconv/music"):
        load_conversations(f"tfds:kdconv/music@{originals}/kdconv")


def test_ubuntu_irc_keeps_links_and_sees_an_edited_annotation(originals):
    name = f"tfds:ubuntu-irc@{originals}/ubuntu_irc"
    [day] = load_conversations(name)
    assert [message.parents for message in day.messages] == [None, (1,), (1,), (1, 2)]
    asked = day.messages[2]
    assert (asked.speaker, asked.text, f"{asked.time:%H:%M}") == ("bob", "since when?", "10:01")

    (originals / "ubuntu_irc/data/train/day.annotation.txt").write_text("1 1 -\n2 2 -\n1 3 -\n2 3 -\n")
    assert load_conversations(name)[0].messages[2].parents == (2,)


def test_a_builder_works_in_plain_tfds_code(originals, tmp_path, network):
    arguments = {"data_dir": tmp_path / "mine", "builder_kwargs": {"folder": originals / "clinc150"}}
    test, info = tfds.load("clinc150", split="test", as_supervised=True, with_info=True, **arguments)
    assert info.features["label"].names == ["alarm", "oos", "translate", "weather"]
    assert sorted(test.as_numpy_iterator()) == [(b"how tall is it", 1), (b"say it in Thai", 2)]
    assert "10.18653/v1/D19-1131" in info.citation
    assert not network.google.mock_calls

    builder = Clinc150(folder=originals / "clinc150", data_dir=tmp_path / "mine")
    assert builder.is_prepared()
    assert builder.info.features["label"].num_classes == 4
    assert pickle.loads(pickle.dumps(builder)).data_dir == builder.data_dir
    assert not Clinc150(data_dir=tmp_path / "mine").is_prepared()  # A folder never passes for the download.


def test_files_edited_under_a_builder_are_not_kept_under_the_old_hash(originals):
    builder = Clinc150(folder=originals / "clinc150")
    file = originals / "clinc150/data/data_full.json"
    file.write_text(file.read_text().replace("today", "tomorrow"))
    with pytest.raises(DataError, match="changed after this builder was made"):
        builder.download_and_prepare()


@pytest.mark.parametrize(
    ("content", "cause"),
    [("{\n\nnot json", "line 3"), (json.dumps({"train": []}), "'oos_train' is missing"), ("[]", "format")],
)
def test_a_damaged_file_is_named(originals, content, cause):
    (originals / "clinc150/data/data_full.json").write_text(content)
    with pytest.raises(DataError, match=rf"data_full\.json: .*{cause}"):
        load_utterances(f"tfds:clinc150@{originals}/clinc150")


def test_a_wrong_folder_is_told_what_it_lacks(originals):
    with pytest.raises(DataError, match=r"expected a folder with .* train\.csv, test\.csv"):
        load_utterances(f"tfds:banking77@{originals}/clinc150")


words = st.none() | st.text(min_size=1)


def message(index):
    time, parents = st.none() | st.datetimes(), st.lists(st.integers(0, index))
    return st.builds(Message, st.text(), words, time, parents, thread=words, role=words)


messages = st.integers(0, 3).flatmap(lambda count: st.tuples(*map(message, range(count))))


@settings(derandomize=True, max_examples=8, deadline=None, database=None)
@given(st.lists(st.builds(Conversation, messages, words), min_size=1, max_size=3))
def test_any_conversations_come_back_whole_and_in_order(conversations):
    features = examples.features(Conversation)
    written = [features.serialize_example(examples.encode(c, at)) for at, c in enumerate(conversations)]
    dataset = tf.data.Dataset.from_tensor_slices(written[::-1]).map(features.deserialize_example)
    assert examples.conversations(dataset) == conversations
