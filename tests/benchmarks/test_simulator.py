from collections import Counter, defaultdict

import pytest

from benchmarks.corpora.simulator import simulate
from kdc.errors import KdcError

TOPICS = {f"intent{number}": f"topic{number % 4}" for number in range(20)}
SPLITS = {
    split: [(f"{intent} {split} {wording}", intent) for intent in TOPICS for wording in "ab"]
    for split in ("train", "test")
}


def simulated(size=20, topics=TOPICS, **options):
    return simulate(SPLITS, topics, **{"skills": 60, "sizes": dict.fromkeys(SPLITS, size)} | options)


@pytest.fixture(scope="module", params=[1, 2])
def sets(request):
    return simulated(300, inclusions=(0.7, 0.9), seed=request.param)


def rows_of(splits):
    return [row for rows in splits.values() for row in rows]


def test_the_label_is_enabled_as_often_as_asked(sets):
    for inclusion, splits in (sets | simulated(inclusions=(0, 1))).items():
        rows = rows_of(splits)
        share = sum(row["label"] in row["enabled"] for row in rows) / len(rows)
        assert share == pytest.approx(inclusion, abs=3 * (inclusion * (1 - inclusion) / len(rows)) ** 0.5)


def test_a_skill_serves_one_intent_in_every_set_and_has_rivals(sets):
    served = defaultdict(set)
    for splits in sets.values():
        for row in rows_of(splits):
            served[row["label"]].add(row["text"].split()[0])
    assert {len(intents) for intents in served.values()} == {1}
    assert 1 < max(Counter(intent for [intent] in served.values()).values()) <= 12


def test_a_split_has_its_size_and_only_its_own_texts(sets):
    for split, rows in sets[0.7].items():
        assert [row["text"].split()[1] for row in rows] == [split] * 300


def test_a_user_enables_about_eight_and_a_half_distinct_skills(sets):
    rows = rows_of(sets[0.7])
    assert all(0 < len(row["enabled"]) == len(set(row["enabled"])) for row in rows)
    assert sum(len(row["enabled"]) for row in rows) / len(rows) == pytest.approx(8.5, abs=0.6)


def test_a_seed_fixes_the_rows_and_a_later_inclusion_leaves_them_alone():
    assert simulated(seed=3)[0.7] == simulated(seed=3, inclusions=(0.7, 0.9))[0.7]
    assert simulated(seed=3) != simulated(seed=4)


def test_the_order_of_draws_is_that_of_the_published_sets():
    assert simulated()[0.7]["test"][-1] == {
        "text": "intent5 test b",
        "label": "skill_0012",
        "enabled": ["skill_0036", "skill_0000", "skill_0001", "skill_0037"],
    }


def test_with_few_skills_one_is_always_left_to_want():
    rows = rows_of(simulated(topics={"intent0": "a", "intent1": "b"}, skills=3)[0.7])
    assert max(len(row["enabled"]) for row in rows) == 2


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ({"skills": 19}, "1 to 12 skills each"),
        ({"skills": 241}, "1 to 12 skills each"),
        ({"inclusions": (70,)}, "a share from 0 to 1"),
        ({"topics": dict.fromkeys(TOPICS, "one")}, "at least 2 topics"),
        ({"topics": TOPICS | {"unheard": "topic0"}}, "train split has no utterance of unheard"),
    ],
)
def test_impossible_settings_are_refused(options, problem):
    with pytest.raises(KdcError, match=problem):
        simulated(**options)
