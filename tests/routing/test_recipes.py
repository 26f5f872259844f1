"""The recipes that use a pretrained encoder, with their default settings, on a tiny BERT."""

import functools
import sys

import keras
import numpy as np
import pytest
import tiny_bert

import kdc
from kdc.cli import main
from kdc.layers import Tokenizer
from kdc.routing.initialization.names import name_examples
from kdc.routing.initialization.statistics import collect_statistics
from kdc.workflows.train import train

LABELS = {
    "rain": "sky",
    "rain today": "sky",
    "weather today": "sky",
    "weather rain": "sky",
    "cab": "cabs",
    "cab now": "cabs",
    "thanks": "thanks",
    "y": "affirm",
    "कुल": "total",
    "कल": "tomorrow",
    "ไก่": "chicken",
    "ไข่": "egg",
    "🍕": "pizza",
    "⏰": "alarm",
}
ROWS = [kdc.Utterance(*pair) for pair in LABELS.items()]
RECIPES = ["best", "quick", "small"]


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    return tiny_bert.write(tmp_path_factory.mktemp("encoder"))


@pytest.fixture(scope="module")
def trained(encoder):
    @functools.cache
    def trained(recipe):
        teacher = {"teacher": trained("best")} if recipe == "small" else {}
        model = kdc.DomainClassifier.from_examples(ROWS, recipe, pretrained=encoder, **teacher)
        model.fit(ROWS, verbose=0)
        return model

    return trained


def domains(model, *texts):
    return [route.domain for route in model.route_all(map(kdc.Utterance, texts))]


def transformer_weights(model):
    return np.concatenate([weight.ravel() for weight in model.backbone.encoder.get_weights()])


@pytest.mark.parametrize("recipe", RECIPES)
def test_every_example_is_right_in_any_script_and_an_unseen_word_means_something(trained, recipe):
    assert domains(trained(recipe), *LABELS, "drizzle") == [*LABELS.values(), "sky"]
    assert domains(trained(recipe), "a", "?", "🙂", "") == [None] * 4


@pytest.mark.parametrize("recipe", RECIPES)
def test_noise_changes_nothing(trained, recipe):
    noisy = [
        "weather today 🙂",
        "<@U02AB3CD4EF> weather today",
        "wéather todya",
        "weathertoday www.example.com",
    ]
    clean, *routes = trained(recipe).route_all(map(kdc.Utterance, ["weather today", *noisy]))
    assert [route.in_scope for route in routes] == pytest.approx([clean.in_scope] * 4, abs=1e-5)


@pytest.mark.parametrize("recipe", RECIPES)
def test_the_request_is_found_among_any_amount_of_thanks(trained, recipe):
    thanks = "Thanks! " * 400
    texts = (f"{thanks}cab now", f"cab now. {thanks}", f"{thanks}rain today. {thanks}", "Thanks. Thanks")
    assert domains(trained(recipe), *texts) == ["cabs", "cabs", "sky", "thanks"]


def test_only_best_moves_the_transformer_and_at_its_own_rate(trained):
    moved = np.abs(transformer_weights(trained("best")) - transformer_weights(trained("quick")))
    assert 1e-4 < moved.max() < trained("best").settings.epochs * 2e-4  # Adam's step is about its rate.


def test_a_users_rate_is_capped_for_the_transformer(encoder):
    model = kdc.DomainClassifier.from_examples(ROWS, pretrained=encoder, adversarial=0.0, batch_size=64)
    before, popularity = transformer_weights(model), model.backbone.head.popularity.numpy()
    model.compile(keras.optimizers.Adam(0.01))
    model.fit(ROWS, epochs=1, verbose=0)
    assert np.abs(transformer_weights(model) - before).max() == pytest.approx(1e-4, rel=0.02)
    assert np.abs(model.backbone.head.popularity.numpy() - popularity).max() > 0.005


def test_a_file_and_an_export_need_no_encoder_and_answer_alike(trained, tmp_path, monkeypatch):
    model, texts = trained("quick"), ["wether 🙂", "Thanks! cab now", "🍕", "y", "n"]
    model.save(tmp_path / "router.keras")
    monkeypatch.delattr("kdc.routing.initialization.pretrained.PretrainedEncoder")
    for opened in map(kdc.load, (tmp_path / "router.keras", kdc.export(model, tmp_path / "served"))):
        assert list(opened.route_all(map(kdc.Utterance, texts))) == list(
            model.route_all(map(kdc.Utterance, texts))
        )
    assert [model.domains[best] for best in model.predict(texts[:3], verbose=0).argmax(1)] == [
        "sky",
        "cabs",
        "pizza",
    ]


def test_permissions_hold(trained):
    model = trained("best")
    assert [model.route("cab", enabled, only_enabled=True).domain for enabled in (["cabs"], [])] == [
        "cabs",
        None,
    ]


@pytest.mark.parametrize("recipe", ["best", "small"])
def test_adding_changes_no_old_answer(trained, recipe):
    new = [kdc.Utterance(text, "music") for text in ("play jazz now", "play some jazz", "thx play it")]
    new += [kdc.Utterance(*pair) for pair in {"🎵": "radio", "jazz 😢": "sad", "jazz 😀": "glad"}.items()]
    old, grown, texts = trained(recipe), trained(recipe).add(new), [*LABELS, "cab thx"]
    assert domains(grown, "play jazz", "🎵", "jazz 😢", "jazz 😀") == ["music", "radio", "sad", "glad"]
    for before, after in zip(
        *(each.route_all(map(kdc.Utterance, texts)) for each in (old, grown)), strict=True
    ):
        assert (after.domain, after.in_scope) == (before.domain, pytest.approx(before.in_scope, abs=1e-5))


def test_further_training_on_a_few_labels_keeps_the_others_and_the_threshold(trained):
    model = trained("quick").copy()
    model.threshold = 0.5
    model.fit([kdc.Utterance(f"cab jazz {word}", "cabs") for word in ("play", "now", "today")], verbose=0)
    assert domains(model, *LABELS) == list(LABELS.values())
    assert model.route("cab jazz").in_scope > trained("quick").route("cab jazz").in_scope + 0.05
    assert model.threshold == 0.5


def test_a_name_is_an_example_where_it_is_made_of_words():
    names = ["getWeather", "BOOK_A_CAB", "intent_1", "intent_2", "x7f3q", "42", "cab", "天气"]
    tokenizer = Tokenizer([" get", " weather", " book", " cab", " intent", " x", *"7f3q", " 天", " 气"])
    rows = [kdc.Utterance("Cab" if name == "42" else "hm", name) for name in names]
    examples = {row.label: row.text for row in name_examples(collect_statistics(rows), tokenizer)}
    assert examples == {"getWeather": "get weather", "BOOK_A_CAB": "book a cab", "天气": "天气"}


def test_held_out_rows_are_trained_on_in_the_end(encoder, tmp_path, monkeypatch, caplog):
    seen, real = [], kdc.DomainClassifier.dataset

    def dataset(model, rows, shuffle=False, **options):
        seen.append({row.text for row in rows} if shuffle else set())
        return real(model, rows, shuffle, **options)

    monkeypatch.setattr(kdc.DomainClassifier, "dataset", dataset)
    monkeypatch.setattr("kdc.workflows.train._LEAST_ROWS", len(ROWS))
    train("domains", ROWS, tmp_path / "router.keras", recipe="quick", pretrained=encoder)
    assert seen[0] < set(LABELS) == set().union(*seen)


def test_the_command_calibrates_on_traffic_or_sets_the_threshold(trained, tmp_path, monkeypatch):
    def calibrated(*words):
        monkeypatch.setattr(sys, "argv", ["kdc", "calibrate", "old.keras", *words, "-o", "new.keras"])
        with pytest.raises(SystemExit) as stopped:
            main()
        assert not stopped.value.code
        return kdc.load("new.keras")

    monkeypatch.chdir(tmp_path)
    trained("quick").save("old.keras")
    (tmp_path / "live.csv").write_text("text,label\ncab,cabs\nrain,sky\n" + "cab rain thanks,oos\n" * 8)
    assert trained("quick").route("cab rain thanks").domain
    assert domains(calibrated("live.csv"), "cab", "rain", "cab rain thanks") == ["cabs", "sky", None]
    assert calibrated("--threshold", "0.25").threshold == 0.25
    with pytest.raises(kdc.KdcError, match="Every row is labelled oos"):
        trained("quick").calibrate([kdc.Utterance("cab", "oos")])
