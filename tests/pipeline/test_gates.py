"""Scores and comparisons, on models whose answers are known."""

import json
import math
from pathlib import Path
from types import SimpleNamespace

import pytest
from parrot import Parrot

from kdc import Conversation, Message, Utterance
from kdc.answers import Candidate, Link
from kdc.errors import ModelError
from kdc.pipeline import gates
from kdc.pipeline.config import Config
from kdc.workflows.evaluate import DialogueScores, LinkScores, RoutingScores


def config(kind="domains", **keys):
    return Config(kind=kind, data="", output=Path(), work=Path(), **keys)


def requests(**counts):
    return [Utterance(name, name) for name, count in counts.items() for _ in range(count)]


def losses(candidate, served, rows, **keys):
    sides = gates.side_by_side(RoutingScores(candidate, rows), RoutingScores(served, rows))
    return list(gates.against_losses(config(**keys), sides, "7", {}))


@pytest.mark.parametrize(("most", "asked"), [(600, [100] * 6), (180, [30] * 6 + [100])])
def test_rows_are_routed_once_unless_a_cut_ranking_lacks_their_label(monkeypatch, most, asked):
    monkeypatch.setattr("kdc.workflows.evaluate._MOST_RANKED", most)
    model = Parrot([f"d{n}" for n in range(1, 101)])
    rows = [Utterance("", label) for label in ("d1", "d4", "d20", "d80", "new", "oos")]
    assert (RoutingScores(model, rows).ranks, model.asked) == ([1, 4, 20, 80, 0, 0], asked)


def test_new_domains_do_not_hide_a_loss_on_the_old():
    rows, served, candidate = (
        requests(a=300, b=100, new=600),
        Parrot(["a", "b"]),
        Parrot(["a", "b", "new"], ["b"]),
    )
    assert [RoutingScores(model, rows).metrics["top1"] for model in (served, candidate)] == [40, 90]
    assert (
        losses(candidate, served, rows)[0] == "top1 is 75 against version 7's 100, and may be worse by only 2"
    )
    assert not losses(
        candidate,
        served,
        rows,
        smallest_slice=999,
        limits={"top1": {"worse_by": 25}, "accuracy": {"worse_by": 25}},
    )


def test_a_broken_slice_is_refused_if_it_is_large_enough_to_tell():
    case = Parrot(["a", "b"], ["b"]), Parrot(["a", "b"]), requests(a=4950, b=50)
    [reason] = losses(*case)
    assert reason.startswith("accuracy on the slice 'label: b' is 0 against version 7's 100")
    assert not losses(*case, smallest_slice=51)


@pytest.mark.parametrize(("bpc", "refused"), [(0.5, False), (1.05, False), (1.06, True)])
def test_fewer_bits_are_better(bpc, refused):
    sides = {
        side: {"figures": {"bpc": value}, "slices": {}, "sizes": {"bpc": 100}}
        for side, value in [("candidate", bpc), ("served", 1)]
    }
    assert bool(list(gates.against_losses(config("dialogue"), sides, "1", {}))) == refused


@pytest.mark.parametrize("shared", [{}, {"oos": 9}, {"a": 3}])
def test_a_comparison_on_next_to_nothing_does_not_pass(shared):
    [reason] = losses(Parrot(["a", "b"]), Parrot(["a"]), requests(b=50, **shared))
    assert "test rows can compare it with version 7" in reason


@pytest.mark.parametrize(
    ("rows", "recall", "limit", "refused"),
    [
        (6, 50, {}, False),
        (6, 33, {}, True),
        (600, 89, {}, True),
        (600, 89, {"at_least": 1}, True),
        (6, 83, {"worse_by": 10}, True),
    ],
)
def test_only_default_limits_allow_for_few_rows(rows, recall, limit, refused):
    sides = {
        side: {"figures": {"oos_recall": value}, "slices": {}, "sizes": {"top1": 999, "oos_recall": rows}}
        for side, value in [("candidate", recall), ("served", 100)]
    }
    assert bool(list(gates.against_losses(config(limits={"oos_recall": limit}), sides, "1", {}))) == refused


def version(folder, metadata, record):
    (folder / "7/assets.extra").mkdir(parents=True)
    (folder / "7" / gates.METADATA).write_text(metadata)
    (folder / "7" / gates.RECORD).write_text(record)
    return folder / "7"


@pytest.mark.parametrize(
    ("rows", "recorded", "reasons"),
    [
        (requests(a=50, new=500), {"oos_auroc": 1}, []),
        (requests(a=50) + [Utterance("a", "b")] * 50, {}, ["version 7's own top1 has gone from 98 to 50"]),
        (requests(a=50), {"oos_recall": 80}, ["oos_recall was measured for version 7, and cannot be now"]),
    ],
)
def test_spoilt_test_data_shows_against_the_record(tmp_path, rows, recorded, reasons):
    served = version(tmp_path, "{}", json.dumps({"figures": {"top1": 98} | recorded}))
    sides = gates.side_by_side(*[RoutingScores(Parrot(["a", "b"]), rows)] * 2)
    assert [each.split(";")[0] for each in gates.against_record(config(), sides, served)] == reasons
    assert not list(gates.against_record(config(allow=["other_test_data"]), sides, served))


def succession(served):
    data = SimpleNamespace(domains=set(), summary={"train": {"rows": 9, "messages": 40}})
    return list(gates.against_succession(config("links"), data, served))


def test_conversations_are_counted_by_their_messages(tmp_path):
    record = json.dumps({"data": {"train": {"rows": 10, "messages": 900}}})
    [reason] = succession(version(tmp_path, '{"model": "ReplyLinker"}', record))
    assert "40 training messages, under half of version 7's 900" in reason


@pytest.mark.parametrize("files", [('{"model": "Re', "{}"), ('{"model": "ReplyLinker"}', '{"da')])
def test_a_truncated_file_of_the_served_version_is_an_error(tmp_path, files):
    with pytest.raises(ModelError, match="json is damaged"):
        succession(version(tmp_path, *files))


def test_bounds_need_no_served_version():
    limits = {"top1": {"at_least": 90}, "top3": {"at_least": 90}, "ece": {"at_most": 0.1}, "oos_recall": {}}
    figures = {"top1": 89.0, "top3": 90.0, "mrr": math.nan, "ece": 0.2}
    assert list(gates.against_bounds(config(limits=limits), figures, {})) == [
        "oos_recall has a limit, and the test data cannot measure it",
        "top1 is 89, and must be at least 90",
        "mrr is nan",
        "ece is 0.2, and must be at most 0.1",
    ]


def test_a_signature_that_clients_could_no_longer_call_is_refused():
    def model(**signatures):
        functions = {
            name: SimpleNamespace(
                structured_input_signature=((), dict.fromkeys(inputs)),
                structured_outputs=dict.fromkeys(outputs),
            )
            for name, (inputs, outputs) in signatures.items()
        }
        return SimpleNamespace(runtime=SimpleNamespace(graph=SimpleNamespace(signatures=functions)))

    served = model(gone=("a", "x"), wider=("a", "x"), poorer=("a", "xy"), richer=("a", "x"))
    candidate = model(wider=("ab", "x"), poorer=("a", "x"), richer=("a", "xy"), new=("a", "x"))
    assert [reason.split(";")[0] for reason in gates.against_signatures(config(), candidate, served)] == [
        "the signature 'gone' is gone",
        "'wider' takes ['a', 'b'], and clients send ['a']",
        "'poorer' no longer returns ['y']",
    ]
    assert not list(gates.against_signatures(config(allow=["other_signatures"]), candidate, served))


def against_guessing(scores, train=()):
    return list(gates.against_baseline(config(), scores, *scores.baseline(train)))


@pytest.mark.parametrize(
    ("a", "b", "c", "refused"), [(90, 0, 10, 1), (900, 5, 95, 1), (9, 1, 1, 1), (900, 30, 70, 0)]
)
def test_a_router_must_beat_the_most_common_label_by_a_tenth_and_by_chance(a, b, c, refused):
    assert len(against_guessing(RoutingScores(Parrot(["a", "b"]), requests(a=a, b=b, c=c)))) == refused


def test_a_router_that_only_follows_the_enabled_set_is_guessing():
    rows = [Utterance(name, label, [name]) for name in "abcd" for label in (name, name, name, "e")] * 20
    assert "which scores 75" in against_guessing(RoutingScores(Parrot(list("abcde")), rows))[0]


@pytest.mark.parametrize("labels", ["parents", "threads"])
def test_a_linker_must_beat_fixed_guesses(labels):
    def linker(parent):
        return SimpleNamespace(link=lambda _: [Link(n, max(parent(n), 0), 0, 1.0) for n in range(40)])

    parents = [0, 1, *range(38)]  # Two threads take turns.
    fields = [{"parents": [n]} if labels == "parents" else {"thread": n % 2} for n in parents]
    chats = [Conversation([Message("", **each) for each in fields])] * 3
    guesses = [lambda n: n, lambda n: n - 1, parents.__getitem__]
    assert [len(against_guessing(LinkScores(linker(guess), chats))) for guess in guesses] == [1, 1, 0]


@pytest.mark.parametrize(("bits", "refused"), [(math.log2(5), 1), (1.9, 1), (1, 0)])
def test_a_dialogue_model_must_beat_word_counts(bits, refused):
    def rank(_, texts):
        return [Candidate(0, texts[0], 0, -4 * bits * math.log(2))]

    talks = [Conversation([Message("one two three")] * 1000)]  # Four tokens, at 2 bits each.
    scores = DialogueScores(SimpleNamespace(metadata={"window": 2}, rank=rank), talks)
    assert len(against_guessing(scores, talks)) == refused


def test_links_are_sliced_by_how_far_back_the_parent_is():
    chat = Conversation(tuple(Message("", parents=[parent]) for parent in (0, 1, 1, 0)))
    previous = SimpleNamespace(link=lambda _: [Link(n, max(n - 1, 0), 0, 1.0) for n in range(4)])
    scores = LinkScores(previous, [chat, chat])
    assert scores.metrics["link_f1"] == 50
    assert scores.sizes(range(8)) == {"link_f1": 8, "one_to_one": 8}
    assert scores.slices() == {
        "parent further back": {"rows": 2, "link_f1": 0},
        "parent just before": {"rows": 2, "link_f1": 100},
        "starts a thread": {"rows": 4, "link_f1": 50},
    }
