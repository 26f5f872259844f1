import pytest

import kdc
from kdc.routing.settings import choose_settings
from kdc.workflows.train import hold_out


@pytest.mark.parametrize(
    ("recipe", "rows", "texts", "changes", "expected"),
    [
        ("best", 600, 600, {}, ("transformer", True, False)),
        ("best", 2_000_000, 900, {}, ("transformer", True, False)),
        ("best", 120_000, 23_000, {}, ("bilstm-max", True, False)),
        ("best", 120_000, 23_000, {"encoder": "transformer"}, ("transformer", True, False)),
        ("best", 600, 600, {"units": 64}, ("bilstm-max", True, False)),
        ("best", 600, 600, {"pretrained": "none"}, ("bilstm-max", False, False)),
        ("quick", 600, 600, {}, ("transformer", True, False)),
        ("small", 600, 600, {"encoder": "cnn"}, ("cnn", True, True)),
        ("small", 120_000, 23_000, {}, ("bilstm-max", True, False)),
        ("paper", 600, 600, {}, ("bilstm", False, False)),
    ],
)
def test_which_encoder_a_recipe_takes(recipe, rows, texts, changes, expected):
    settings = choose_settings(recipe, rows, texts, changes)
    assert (settings.encoder, settings.denoise, settings.synthetic_texts > 0) == expected


@pytest.mark.parametrize(
    ("settings", "held"),
    [
        ({}, 0),
        ({"recipe": "quick"}, 0),
        ({"recipe": "paper"}, 10),
        ({"pretrained": None}, 10),
        ({"patience": 2}, 10),
    ],
)
def test_few_rows_are_held_out_only_for_a_router_that_needs_them(settings, held):
    rows = kdc.Spool(kdc.Utterance(f"text {n}", "ab"[n % 2]) for n in range(100))
    assert list(map(len, hold_out("domains", rows, settings, needed=False))) == [100 - held, held]


def test_a_long_row_counts_as_several():
    assert (
        choose_settings("best", 1_500, 1_500, {}, length=1_000).epochs
        == choose_settings("best", 15_000, 1_500, {}).epochs
        == 2
    )
    assert choose_settings("best", 20_000, 20_000, {}, length=400).encoder == "bilstm-max"
