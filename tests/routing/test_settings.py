import pytest

from kdc.routing.settings import choose_settings, needs_dev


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


def test_only_a_router_with_prototypes_does_without_dev():
    assert not any(needs_dev(600, recipe) for recipe in ("best", "quick", "small"))
    assert all(
        needs_dev(600, **each) for each in ({"recipe": "paper"}, {"pretrained": None}, {"patience": 2})
    )
