import math

import pytest

from kdc.evaluation.baselines import majority_top1, unigram_bpc
from kdc.records import Conversation, Message, Utterance


def test_guessing_takes_the_most_common_label_or_the_most_common_enabled_one():
    assert majority_top1(Utterance("", label) for label in ["a", "a", "a", "b", "oos"]) == 75
    cases = [("a", ["b", "a"]), ("a", []), ("b", ["b"]), ("c", ["a"])]
    assert majority_top1(Utterance("", *case) for case in cases) == 75


def test_words_cost_what_their_counts_say_and_new_ones_are_spelled():
    train = [Conversation([Message("a")] * 3)]  # Three of "a" and three ends, and two kinds of word.
    assert unigram_bpc(train, ["a"]) == pytest.approx(math.log2(8 / 3))
    spelled = math.log2(8 / 2) + math.log2(3 / 2) + math.log2(3 / 1)
    assert unigram_bpc(train, ["ab"]) == pytest.approx((spelled + math.log2(8 / 3)) / 3)


def test_each_chinese_character_is_a_word():
    assert unigram_bpc([Conversation([Message("天气")])], ["气天"]) == pytest.approx(math.log2(6))
