import pytest
from bag_router import BagRouter
from parrot import Parrot

import kdc
from kdc import Utterance
from kdc.inspection import traffic

REFUNDS = [f"refund my last order {end}" for end in ("now", "today", "please", "soon", "again")]
FARES = [f"how dear is a taxi {end}" for end in ("there", "home", "back")]
STRAYS = ["xylophone lessons", "purple elephants"]


def review(texts, train=None, **options):
    return kdc.review(BagRouter("rain", "taxi"), [Utterance(text) for text in texts], train, **options)


def test_rejected_requests_are_grouped_with_their_repeats():
    found = review(["rain", "", *FARES, *STRAYS, *REFUNDS, REFUNDS[0], "rain taxi", "my big taxi"])
    assert (found.requests, found.rejected, found.doubtful) == (14, 11, 2)
    assert (found.suspects, found.overlaps) == (None, None)
    refunds, fares = found.groups
    assert (refunds.size, refunds.rejected, set(refunds.typical)) == (6, 6, set(REFUNDS))
    assert (fares.size, fares.nearest) == (3, "taxi")
    assert {(each.row, each.text) for each in fares.requests} == set(enumerate(FARES, 2))


def test_the_requests_to_label_cover_one_group_after_another():
    chosen = review([*STRAYS, *FARES, *REFUNDS, "rain"], to_label=4).to_label
    assert chosen[0].text in REFUNDS and chosen[1].text in FARES
    assert {each.text for each in chosen[2:]} == set(STRAYS)
    assert [each.domain for each in chosen[1].ranked] == ["taxi", "rain"]


def test_a_frequent_request_comes_first_and_is_a_group_on_its_own():
    found = review([*REFUNDS, *["a human"] * 9])
    assert (found.to_label[0].text, found.to_label[0].count) == ("a human", 9)
    assert found.groups[0].typical == ("a human",)


@pytest.mark.parametrize(("texts", "proposed"), [(["rain", "taxi"], 0), (["hello"], 1)])
def test_little_to_find(texts, proposed):
    found = review(texts)
    assert (found.groups, len(found.to_label)) == ((), proposed)


def test_large_traffic_is_read_once_and_joins_the_groups_of_a_sample(monkeypatch):
    monkeypatch.setattr(traffic, "SAMPLE", 20)
    monkeypatch.setattr(traffic, "MAX_SPLIT", 20)
    texts = [f"{start} {n}" for n in range(60) for start in ("refund my last order", "how dear is a taxi")]
    router = BagRouter("rain", "taxi")
    groups = kdc.review(router, [Utterance(text) for text in texts * 2 + STRAYS]).groups
    assert [(group.size, len({each.text[:3] for each in group.requests})) for group in groups] == [
        (120, 1)
    ] * 2
    assert sorted(router.read) == sorted((text, False) for text in texts + STRAYS)


def labelled(label, start, ends="one two three four five six"):
    return [Utterance(f"{start} {end}", label) for end in ends.split()]


TRAIN = [
    *labelled("rain", "will it be wet"),
    *labelled("taxi", "send me a cab"),
    *labelled("news", "read the headlines"),
]


def test_clean_training_data_has_no_faults():
    others = [
        Utterance("send me a cab if it will be wet", labels=["taxi", "rain"]),
        Utterance("order pizza", "pizza"),
        *(Utterance(text, "oos") for text in STRAYS),
    ]
    found = review(["rain"], TRAIN + others)
    assert (found.suspects, found.overlaps) == ((), ())


def test_a_wrong_label_is_found_with_its_place():
    [suspect] = review(["rain"], [*TRAIN, Utterance("send me a cab now", "news")]).suspects
    assert (suspect.label, suspect.suggested, suspect.place) == ("news", "taxi", "row 19")


def test_an_example_that_is_wrongly_out_of_scope_is_found():
    [suspect] = review(["rain"], [*TRAIN, Utterance("send me a cab", "oos")]).suspects
    assert (suspect.label, suspect.suggested) == ("oos", "taxi")


def test_two_intents_that_mean_the_same_overlap_and_make_no_suspects():
    found = review(["rain"], TRAIN + labelled("cab", "send me a cab", "now soon later"))
    assert [pair.intents for pair in found.overlaps] == [("cab", "taxi")]
    assert found.suspects == ()


@pytest.mark.parametrize(
    ("call", "remedy"),
    [
        (lambda: kdc.review(Parrot(["a"]), [Utterance("a")]), "give its .keras file"),
        (lambda: kdc.Explainer(Parrot(["a"]), TRAIN), "give its .keras file"),
        (lambda: review([""]), "no requests"),
        (lambda: review(["a"], to_label=-1), "at least 0"),
    ],
)
def test_refusals(call, remedy):
    with pytest.raises(kdc.KdcError, match=remedy):
        call()
