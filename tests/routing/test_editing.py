"""Editing a router that was trained on examples, and rows with several labels."""

import numpy as np
import pytest

import kdc


def answers(model, rows):
    return np.array([route.domain for route in model.route_all(rows)], object)


def test_removing_and_merging_change_only_the_answers_that_the_domain_won(router, utterances, tmp_path):
    rows = [kdc.Utterance(row.text) for row in utterances[1]]
    router.remove("news").rename("pizza", "alarm").rename("bank", "money").save(tmp_path / "edited.keras")
    before, after = answers(router, rows), answers(kdc.load(tmp_path / "edited.keras"), rows)
    assert {"news", "pizza", "alarm", "bank"} <= set(before)
    wanted = [{"pizza": "alarm", "bank": "money"}.get(name, name) for name in before[before != "news"]]
    assert after[before != "news"].tolist() == wanted
    assert "news" not in after


def test_an_old_domain_learns_the_examples_that_it_missed(router, utterances):
    rows = [kdc.Utterance(text, "lights") for text in ("read my soup", "read the soup", "read a soup")]
    assert "lights" not in answers(router, rows)
    grown = router.add(rows)
    assert answers(grown, rows).tolist() == ["lights"] * 3
    before, after = answers(router, utterances[1]), answers(grown, utterances[1])
    assert set(after[before != after]) <= {"lights"}
    assert np.mean(before != after) < 0.03


def test_a_router_from_examples_selects_among_tools_that_it_has_not_seen(router):
    tools = [kdc.Tool("pizza"), kdc.Tool("alarm"), kdc.Tool("drivers", "where is my driver in the garage")]
    assert router.select_tools("order a pizza", tools, top=1) == tools[:1]
    assert router.select_tools("where is my driver in the garage", tools, top=1) == tools[2:]
    assert "drivers" not in router.domains


def test_the_papers_router_is_only_renamed(new_router):
    model = new_router([kdc.Utterance("hi", "a"), kdc.Utterance("bye", "b")], "paper")
    assert model.rename("a", "c").domains == ["c", "b"]
    for edit in (lambda: model.remove("a"), lambda: model.rename("a", "b")):
        with pytest.raises(kdc.KdcError, match="`best`, `quick` or `small` can"):
            edit()


def test_each_of_several_labels_is_right_and_shares_the_loss(router):
    def metrics(*labels):
        x, y = router.preprocessor(
            *next(iter(router.dataset([kdc.Utterance("order a pizza", labels=labels)])))
        )
        totals = router.compute_losses(x, y)
        return [float(totals[name].sum) for name in ("top1", "main_loss")]

    (right, low), (wrong, high) = metrics("pizza"), metrics("bank")
    assert (right, wrong) == (1, 0)
    assert metrics("unknown", "bank", "pizza") == pytest.approx([1, (low + high) / 2], rel=1e-4)
