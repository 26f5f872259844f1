from types import SimpleNamespace

from kdc.records import Utterance
from kdc.routing.dataset import dialogue_runs, utterance_dataset
from kdc.routing.settings import RouterSettings
from kdc.spool import Spool


def test_a_view_of_a_spool_is_shuffled_as_a_list_is_and_unknown_labels_are_noted(caplog):
    rows = [Utterance("word " * number, ("a", "oos", "new")[number % 3]) for number in range(30)]
    preprocessor, settings = (
        SimpleNamespace(fields=["text"], tool_names={"a"}, name_examples=()),
        RouterSettings(batch_size=4),
    )

    def batches(rows):
        return [
            each["text"].numpy().tolist() for each, _ in utterance_dataset(rows, preprocessor, settings, True)
        ]

    assert batches(Spool(reversed(rows)).take(range(29, -1, -1))) == batches(rows)
    assert "10 rows teach nothing" in caplog.text


def test_a_run_of_one_dialogue_has_at_most_16_rows():
    turns = [f"turn {number}" for number in range(20)]
    rows = [Utterance(text, history=turns[:number]) for number, text in enumerate(turns)]
    assert dialogue_runs(rows).tolist() == [0] * 16 + [16] * 4
