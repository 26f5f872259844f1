"""What people who write Keras scripts expect of a model."""

import keras
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from training.jobs import slow

import kdc

TEXTS = ["rain today", "call a cab now", "rain now", "a cab today", "what is this"]
LABELS = ["sky", "cab", "sky", "cab", "oos"]
ROWS = list(map(kdc.Utterance, TEXTS, LABELS))
TALKS = [["red one", "b"], ["one red", "b", "c"]]


def scores(model, *data, **options):
    return model.evaluate(*data, return_dict=True, verbose=0, **options)


@pytest.fixture(scope="module")
def fixed(new_router, scramble):
    """A paper's router, and each row's loss as worked out from its scores."""
    model = scramble(new_router(ROWS, "paper", encoder="sum", supervised=False))
    predicted, wanted = model.predict(TEXTS, verbose=0), np.array(LABELS)[:, None] == model.domains
    return model, -np.log(np.where(wanted, predicted, 1 - predicted)).sum(1)


@pytest.mark.parametrize(
    "data",
    [
        (ROWS,),
        (np.array(TEXTS), np.array(LABELS)),
        (tf.constant(TEXTS), [1, 0, 1, 0, -1]),
        (pd.DataFrame({"text": TEXTS, "enabled": [["sky"]] * 5}), pd.Series(LABELS)),
        (tf.data.Dataset.from_tensor_slices((TEXTS, LABELS)).batch(2),),
    ],
    ids=["records", "arrays", "a tensor and numbers", "pandas", "bare strings"],
)
def test_every_form_of_data_gives_the_same_loss(fixed, data):
    model, losses = fixed
    assert scores(model, *data)["loss"] == pytest.approx(losses.mean(), rel=1e-4)


def test_sample_and_class_weights_scale_the_loss(fixed):
    model, losses = fixed
    weighted = scores(model, TEXTS, LABELS, sample_weight=[1, 0, 2, 3, 4])
    assert weighted["loss"] == pytest.approx(np.mean(losses * [1, 0, 2, 3, 4]), rel=1e-4)
    still = type(model).from_config(
        model.get_config() | {"settings": model.settings.but(dropout=0.0, distilled=False)}
    )
    still.set_weights(model.get_weights())
    history = still.fit(TEXTS, LABELS, epochs=1, class_weight={"sky": 2, 0: 0.5, "oos": 3}, verbose=0).history
    assert history["loss"] == pytest.approx([np.mean(losses * [2, 0.5, 2, 0.5, 3])], rel=1e-4)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: model.fit(TEXTS), "needs a label"),
        (lambda model: model.fit(TEXTS, LABELS[:2]), "one entry for each row"),
        (lambda model: model.fit(TEXTS, [0, 1, 2, 3, 4]), "no place in `model.domains`"),
        (lambda model: model.fit(ROWS, class_weight={"skies": 2}), "'skies', which is no domain"),
        (lambda model: model.fit(ROWS, sample_weight=[1]), "one number for each"),
        (lambda model: model.fit(model.dataset(ROWS), validation_split=0.2), "cannot be split"),
        (lambda model: model.predict("rain"), "Give a list"),
        (lambda model: model.predict(tf.data.Dataset.from_tensor_slices(TEXTS)), "a batch of strings"),
    ],
)
def test_a_mistake_names_its_remedy(fixed, call, message):
    with pytest.raises(kdc.KdcError, match=message):
        call(fixed[0])


def test_a_compiled_loss_replaces_the_main_one_and_metrics_join_the_models(new_router, scramble):
    model = scramble(new_router(ROWS, encoder="sum", supervised=False))
    own, predicted = scores(model, ROWS), model.predict(TEXTS[:4], verbose=0)
    right = predicted[range(4), [1, 0, 1, 0]]
    metrics = ["accuracy", keras.metrics.TopKCategoricalAccuracy(2, name="two")]
    model.compile(loss=keras.losses.CategoricalCrossentropy(from_logits=True), metrics=metrics)
    assert scores(model, ROWS) == pytest.approx(own | {"accuracy": own["top1"] / 100, "two": 1}, rel=1e-4)
    model.compile(loss=lambda label, scores: 1 - tf.gather(scores, label, batch_dims=1))
    change = np.sum(1 - right + np.log(right)) / 5
    assert scores(model, ROWS)["loss"] == pytest.approx(own["loss"] + change, rel=1e-3)


def test_a_sorted_file_splits_by_label_and_a_checkpoint_answers_as_the_model_does(
    utterances, new_router, tmp_path
):
    rows = sorted(utterances[0], key=lambda row: row.label)
    model = new_router(rows, encoder="sum", epochs=3)
    callbacks = [
        keras.callbacks.ModelCheckpoint(tmp_path / "{epoch}.keras"),
        keras.callbacks.EarlyStopping("val_top1", patience=3),
    ]
    history = model.fit(rows, validation_split=0.2, callbacks=callbacks, verbose=0).history
    assert history["val_top1"][-1] > 80
    loaded = kdc.load(tmp_path / f"{model.teacher.epoch + 1}.keras")
    assert model.threshold != 0.5
    assert loaded.route("will it rain") == model.route("will it rain")

    # Further training on one label, with a dev set too small to calibrate on.
    dev, nonsense = utterances[1][:40], ["qzxv plorkk", "xxxxxxxx jjj"]
    before = scores(loaded, dev)["top1"]
    loaded.fit(rows[:40], validation_data=dev, verbose=0)
    assert scores(loaded, dev)["top1"] >= before
    assert loaded.threshold == pytest.approx(model.threshold, abs=0.05)
    assert [loaded.route(text).domain for text in nonsense] == [None, None]


def test_a_dialogue_model_takes_lists_weights_and_a_loss(new_dialogue_model, scramble):
    model = scramble(
        new_dialogue_model([kdc.Conversation(map(kdc.Message, turns)) for turns in TALKS], variant="lstm")
    )
    by_talk = -model.predict(TALKS, verbose=0).sum(1)
    pieces = 5 + 7
    assert scores(model, TALKS, sample_weight=[2, 0])["loss"] == pytest.approx(
        2 * by_talk[0] / pieces, rel=1e-4
    )
    model.compile(loss="sparse_categorical_crossentropy", metrics=["accuracy"])
    found = model.fit(TALKS, epochs=1, validation_data=(TALKS,), verbose=0).history
    assert found["val_loss"] == pytest.approx(np.log(found["val_ppl"]), rel=1e-4)
    assert found["val_accuracy"][0] == pytest.approx(1 - found["val_wer"][0] / 100)


def test_a_linker_takes_parents_as_y_with_weights_and_metrics(new_linker, chats):
    model = new_linker(dev := chats[1])
    texts = [[kdc.Message(each.text, each.speaker, each.time) for each in chat.messages] for chat in dev]
    parents = [[each.parents[0] for each in chat.messages] for chat in dev]
    model.compile(metrics=[keras.metrics.SparseCategoricalAccuracy("exact")])
    plain, found = scores(model, dev), scores(model, texts, parents, sample_weight=[2, 2])
    assert [found["loss"], 100 * found["exact"]] == pytest.approx(
        [2 * plain["loss"], plain["accuracy"]], rel=1e-4
    )


def test_a_summary_shows_the_papers_layers(new_router, new_dialogue_model, new_linker, chats):
    router, speaker, linker = new_router(ROWS), new_dialogue_model(chats[1]), new_linker(chats[1])
    layers = {
        "Enablement": [router],
        "ContextSelection": [speaker, linker],
        "Peephole": [router, speaker, linker],
    }
    for name, models in layers.items():
        for model in models:
            lines = []
            model.summary(print_fn=lambda text, lines=lines, **_: lines.append(text), line_length=160)
            assert name in "".join(lines)


def test_a_backbone_is_reused_and_saved_in_a_model_of_the_users(fixed, tmp_path):
    router, _ = fixed
    numbers = router.preprocessor(TEXTS)
    inputs = {
        name: keras.Input([None] * (part.ndim - 1), dtype="int32", name=name)
        for name, part in numbers.items()
    }
    keras.Model(inputs, router.backbone(inputs)["utterance"]).save(tmp_path / "own.keras")
    words = router.backbone.encoder.word_vectors.numpy()
    expected = [words[ids[ids > 0]].sum(0) for ids in numbers["token_ids"].numpy()]
    np.testing.assert_allclose(keras.saving.load_model(tmp_path / "own.keras")(numbers), expected, atol=1e-5)


@slow
def test_a_search_runs_the_pretrained_encoder_once(tiny_encoder, tmp_path, monkeypatch):
    import keras_tuner

    def build(options):
        built.append(len(runs))
        rate = options.Choice("learning_rate", [0.003, 0.001])
        return kdc.DomainClassifier.from_examples(ROWS, "quick", pretrained=tiny_encoder, learning_rate=rate)

    runs, built = [], []
    monkeypatch.setattr("kdc.routing.cache.Progress.advance", lambda *_: runs.append(1))  # Once a batch.
    tuner = keras_tuner.GridSearch(build, keras_tuner.Objective("val_top1", "max"), directory=tmp_path)
    tuner.search(TEXTS, LABELS, validation_data=(TEXTS, LABELS), epochs=2, verbose=0)
    assert [trial.status for trial in tuner.oracle.trials.values()] == ["COMPLETED"] * 2
    assert tuner.get_best_models()[0].route("rain today").ranked[0].domain == "sky"
    assert built[2] == len(runs) > 0  # The tuner builds a model before its first trial.
