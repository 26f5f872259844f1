"""Small inputs that have broken other routers."""

import random
import unicodedata

import numpy as np
import pytest

import kdc
from kdc.routing.dataset import dialogue_runs


@pytest.mark.parametrize("duplicate", ["sky_a", "sky_b"])
def test_the_enabled_duplicate_wins_and_is_not_rejected(router, duplicate):
    answer = router.route("will it rain today", [duplicate, "alarm"])
    assert answer.domain == duplicate
    assert answer.attention[duplicate] > 0.5 > answer.attention["alarm"]


def test_rivals_that_split_the_score_are_no_reason_to_reject(router):
    answer = router.route("will it rain today")
    assert answer.domain in ("sky_a", "sky_b")
    assert answer.ranked[1].score > 0.15
    assert answer.in_scope == pytest.approx(router.route("will it rain today", ["sky_a"]).in_scope)


def test_an_enabled_domain_that_does_not_suit_keeps_a_low_score(router):
    answer = router.route("order a pizza", ["alarm"], top=100)
    assert answer.domain == "pizza"
    assert {each.domain: each.score for each in answer.ranked}["alarm"] < 0.05
    assert len(answer.ranked) == len(router.domains)


def test_only_enabled_is_a_limit_that_inflates_nothing(router):
    weak = router.route("order a pizza", ["alarm"], only_enabled=True)
    assert (weak.domain, [each.domain for each in weak.ranked]) == (None, ["alarm"])
    assert weak.score < 0.05
    assert router.route("will it rain today", ["sky_b"], only_enabled=True).domain == "sky_b"
    nothing = router.route("order a pizza", only_enabled=True)
    assert (nothing.domain, nothing.ranked, nothing.score) == (None, (), 0)


@pytest.mark.parametrize("text", ["qzxv plorkk", "", "   ", "Жук", "xxxxxxxx jjj"])
def test_nonsense_and_blanks_are_rejected(router, text):
    answer = router.route(text, ["sky_a"])
    assert answer.domain is None
    assert np.isfinite([answer.score, answer.in_scope, *answer.attention.values()]).all()


def test_there_is_one_answer_a_row_whatever_its_neighbours(router):
    rows = [
        kdc.Utterance(text, None, enabled)
        for text, enabled in [("", ()), ("call a cab " * 9, ("cabs_a", "news")), ("dim", ())]
    ]
    for together, row in zip(router.route_all(rows), rows, strict=True):
        alone = router.route(row.text, row.enabled)
        assert (together.domain, together.score) == (alone.domain, pytest.approx(alone.score, abs=1e-5))


def test_case_and_composition_change_no_score(router):
    answers = [router.route(text) for text in ("ÉCOLE", "école", unicodedata.normalize("NFD", "école"))]
    assert answers[0] == answers[1] == answers[2]
    assert answers[0].ranked[0].domain == "school"


def test_other_scripts_are_told_apart(router):
    texts = ["दिन", "दान", "今天天气怎么样", "我要点披萨", "🍕", "⏰"]
    assert [router.route(text).ranked[0].domain for text in texts] == [
        "day",
        "gift",
        "sky_a",
        "pizza",
        "pizza",
        "alarm",
    ]


def test_enabled_names_may_be_unknown_repeated_or_in_any_order(router):
    plain = router.route("call a cab", ["cabs_b", "news"])
    messy = router.route("call a cab", ["news", "nope", "cabs_b", "news", "oos"])
    assert (messy.ranked, messy.attention) == (plain.ranked, plain.attention)
    assert (plain.unknown_enabled, messy.unknown_enabled) == ((), ("nope", "oos"))


def test_a_sorted_file_is_shuffled_and_bucketed(utterances, router):
    rows = sorted(utterances[0], key=lambda row: row.label)
    dataset = router.dataset(rows, shuffle=True)
    first, second = (
        [(features["text"].numpy(), labels.numpy()) for features, labels in dataset] for _ in range(2)
    )
    assert sorted(text.decode() for texts, _ in first for text in texts) == sorted(row.text for row in rows)
    assert np.mean([len(set(labels)) for _, labels in first]) > 5
    assert np.median([np.ptp([len(text) for text in texts]) for texts, _ in first]) <= 3
    assert list(first[0][0]) != list(second[0][0])


def test_a_tiny_corpus_trains_with_a_label_of_one_example(new_router, fit):
    rows = [
        kdc.Utterance(f"{verb} the {thing}", verb)
        for verb in ("open", "paint")
        for thing in ("door", "gate", "box", "lid", "jar")
    ]
    train, dev = kdc.split([*rows, kdc.Utterance("sing a song", "sing")])
    model = fit(new_router(train), train, dev)
    assert [model.route(text).domain for text in ("sing a song", "open the box", "qzxv plorkk")] == [
        "sing",
        "open",
        None,
    ]
    assert model.route("open the box", ["open"], only_enabled=True).domain == "open"


def test_the_enabled_duplicate_wins_though_training_had_no_enabled_sets(new_router, fit):
    requests = {
        "will it rain": ["sky_a", "sky_b"],
        "is it sunny": ["sky_a", "sky_b"],
        "wake me up": ["alarm"],
    }
    model = fit(
        new_router(rows := [kdc.Utterance(text, label) for text in requests for label in requests[text]]),
        rows,
    )
    assert [model.route("will it rain", [name]).domain for name in ("sky_a", "sky_b")] == ["sky_a", "sky_b"]
    assert model.route("wake me up", ["sky_a"]).domain == "alarm"


def bookings(count, seed):
    draw, rows = random.Random(seed), []
    for _ in range(count):
        label, small_talk = (
            draw.choice(["cab", "table", "room"]),
            draw.choices(["hello", "nice day", "thanks", "one moment"], k=3),
        )
        history = small_talk.copy()
        history.insert(draw.randrange(4), f"find me a {label}")
        rows += [
            kdc.Utterance("yes, book it", label, history=history),
            kdc.Utterance(f"find me a {label}", label, history=small_talk[:1]),
        ]
    return rows


def test_history_decides_a_bare_yes_and_the_answer_names_the_turn(new_router, fit):
    model = fit(new_router(bookings(300, 0), epochs=6), bookings(300, 0), bookings(20, 1))
    for row in bookings(10, 2)[::2]:
        answer = model.route(row.text, history=["hello"] * 20 + list(row.history))
        assert answer.ranked[0].domain == row.label
        assert len(answer.history_attention) == 24
        assert model.route(row.text, history=row.history).history_turn == row.history.index(
            f"find me a {row.label}"
        )
    assert model.route("find me a cab").history_turn is None
    assert model.route("find me a cab", history=["find me a room"]).history_attention != ()


def test_rows_that_share_turns_are_batched_together_in_any_file_order():
    talks = [[f"turn {turn} of {talk}" for turn in range(10)] for talk in range(30)]
    rows = [
        kdc.Utterance(turns[n], str(talk), history=turns[max(n - 5, 0) : n])
        for talk, turns in enumerate(talks)
        for n in range(0, 10, 2)
    ]
    random.Random(0).shuffle(rows)
    runs = dialogue_runs(rows)
    assert len(set(runs)) == len({(run, row.label) for run, row in zip(runs, rows, strict=True)}) == 30


def test_adding_a_domain_keeps_the_others(router, utterances):
    examples = [
        "water the plants",
        "water my roses",
        "are the plants dry",
        "feed the plants",
        "water the lawn",
    ]
    grown = router.add([kdc.Utterance(text, "garden") for text in examples])
    assert grown.domains == [*router.domains, "garden"]
    assert grown.route("please water the plants").domain == "garden"
    before, after = (
        [answer.domain for answer in model.route_all(utterances[1])] for model in (router, grown)
    )
    assert np.mean(np.array(before, object) == np.array(after, object)) >= 0.99


@pytest.mark.parametrize(
    ("rows", "changes", "message"),
    [
        ([], {}, "no rows"),
        ([kdc.Utterance("hi")], {}, "needs a `label`"),
        ([kdc.Utterance("hi", "a")], {"unit": 3}, "not 'unit'"),
        ([kdc.Utterance("hi", "a")], {"learning_rate": -1}, "must be positive"),
        ([kdc.Utterance("hi", "a")], {"pretrained": "nobody/nothing"}, "--pretrained none"),
    ],
)
def test_mistakes_name_their_remedy(new_router, rows, changes, message):
    with pytest.raises(kdc.KdcError, match=message):
        new_router(rows, **changes)
