import json
import subprocess
import sys
import zipfile

import keras
import numpy as np
import pytest

import kdc

REQUESTS = [
    ("ÉCOLE", ()),
    ("e\u0301cole", ()),
    ("will it rain today", ("nope", "sky_b", "news")),
    ("qzxv plorkk", ("alarm",)),
    ("", ()),
]
TALK = ["where are you going?", "I am going to Lima", "anything else?", "which city was it?"]

WITHOUT_KDC = """
import json, sys
sys.modules["kdc"] = sys.modules["keras_hub"] = sys.modules["tensorflow_text"] = None
import tensorflow as tf
answers, loaded = [], {}
for folder, name, inputs in json.load(sys.stdin):
    loaded[folder] = loaded.get(folder) or tf.saved_model.load(folder)
    outputs = loaded[folder].signatures[name](**{key: tf.constant(value) for key, value in inputs.items()})
    answers.append({key: value.numpy().tolist() for key, value in outputs.items()})
print(json.dumps(answers, default=bytes.decode))
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory, router, speaker):
    folder = tmp_path_factory.mktemp("models")
    for name, model in {"router": router, "speaker": speaker}.items():
        model.save(folder / f"{name}.keras")
        assert kdc.export(model, folder / name) == folder / name / "1"
    return folder


@pytest.mark.parametrize(
    ("opener", "name"),
    [(kdc.load, "router.keras"), (keras.saving.load_model, "router.keras"), (kdc.load, "router")],
)
def test_a_reopened_router_makes_the_same_decisions(folder, router, opener, name):
    reopened = opener(folder / name)
    assert router.threshold != 0.5
    for request in REQUESTS:
        assert reopened.route(*request) == router.route(*request)


@pytest.mark.parametrize("name", ["speaker.keras", "speaker/1"])
def test_a_reopened_dialogue_model_agrees(folder, speaker, name):
    reopened = kdc.load(folder / name)
    assert reopened.attention(TALK) == speaker.attention(TALK)
    assert reopened.reply(TALK, temperature=1.0, seed=2) == speaker.reply(TALK, temperature=1.0, seed=2)


def test_the_signatures_agree_in_a_process_without_kdc(folder, router, speaker):
    requests = {
        "text": [text for text, _ in REQUESTS],
        "enabled": ["\n".join(names) for _, names in REQUESTS],
    }
    talks = {"conversation": ["\n".join(TALK), "hello"]}
    calls = [
        ("router", "serving_default", requests),
        ("router", "only_enabled", requests),
        ("speaker", "reply", talks),
        ("speaker", "attention", talks),
        ("speaker", "rank", talks | {"candidates": ["you go to Oslo\nyou go to Lima", "hi"]}),
    ]
    given = json.dumps([(str(folder / model / "1"), *rest) for model, *rest in calls])
    printed = subprocess.run(
        [sys.executable, "-c", WITHOUT_KDC], input=given, capture_output=True, text=True, check=True
    )
    plain, limited, replies, attention, ranked = json.loads(printed.stdout)

    for served, only_enabled in ((plain, False), (limited, True)):
        live = [router.route(*request, only_enabled=only_enabled) for request in REQUESTS]
        assert served["domain"] == [answer.domain or "" for answer in live]
        for key in ("score", "in_scope"):
            np.testing.assert_allclose(served[key], [getattr(answer, key) for answer in live], atol=1e-5)
    np.testing.assert_allclose(
        plain["attention"][2], [0, *router.route(*REQUESTS[2]).attention.values()], atol=1e-5
    )
    assert limited["domains"][2] == ["sky_b", "news", "", "", ""]

    assert replies["reply"] == [speaker.reply(TALK), speaker.reply(["hello"])]
    np.testing.assert_allclose(
        attention["attention"][0][3][:3], speaker.attention(TALK).attention[3], atol=1e-5
    )
    assert attention["parents"][1][:2] == [0, -1]
    expected = sorted(
        speaker.rank(TALK, ["you go to Oslo", "you go to Lima"]), key=lambda candidate: candidate.index
    )
    np.testing.assert_allclose(ranked["scores"][0], [candidate.score for candidate in expected], atol=1e-5)


def test_an_export_holds_the_weights_once_and_takes_the_next_version(folder, router):
    assert kdc.export(router, folder / "router").name == "2"
    assert sorted(path.name for path in (folder / "router").iterdir()) == ["1", "2"]
    stored = sum(path.stat().st_size for path in (folder / "router/2/variables").iterdir())
    assert stored < 1.5 * 4 * router.network.count_params()


def rewritten(folder, target, change):
    with zipfile.ZipFile(folder / "router.keras") as old, zipfile.ZipFile(target, "w") as new:
        for name in old.namelist():
            new.writestr(name, change(old.read(name).decode()) if name == "config.json" else old.read(name))
    return target


def test_bad_model_files_say_what_is_wrong(folder, tmp_path):
    (cut := tmp_path / "cut.keras").write_bytes((folder / "router.keras").read_bytes()[:-500])
    cases = {
        cut: "truncated",
        tmp_path / "absent.keras": "does not exist",
        tmp_path: "no exported kdc model",
        rewritten(
            folder, tmp_path / "new.keras", lambda text: text.replace('"format": 1', '"format": 2')
        ): "upgrade kdc",
        rewritten(
            folder, tmp_path / "code.keras", lambda text: text.replace('"DomainClassifier"', '"Lambda"')
        ): "no kdc model",
    }
    for path, message in cases.items():
        with pytest.raises(kdc.KdcError, match=f"{path.name}.*{message}"):
            kdc.load(path)


def test_a_failed_save_or_export_damages_nothing(folder, router, monkeypatch):
    def full_disk(_, path, *__, **___):
        with open(path, "w") as half:  # noqa: PTH123
            half.write("half")
        raise OSError("No space left on device")

    before = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    monkeypatch.setattr("keras.saving.save_model", full_disk)
    monkeypatch.setattr("tensorflow.saved_model.save", full_disk)
    for attempt in (
        lambda: router.save(folder / "router.keras"),
        lambda: kdc.export(router, folder / "router"),
    ):
        with pytest.raises(OSError, match="No space"):
            attempt()
    assert {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()} == before
