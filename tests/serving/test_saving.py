import io
import shutil
import zipfile

import h5py
import keras
import pytest
import tensorflow as tf

import kdc
from kdc.serving.versions import METADATA

REQUESTS = [
    ("ÉCOLE", ()),
    ("e\u0301cole", ()),
    ("will it rain today", ("nope", "sky_b", "news")),
    ("qzxv plorkk", ("alarm",)),
    ("", ()),
]
TALK = ["where are you going?", "I am going to Lima", "anything else?", "which city was it?"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory, exported, router, speaker):
    folder = tmp_path_factory.mktemp("models")
    for name, model in {"router": router, "speaker": speaker}.items():
        model.save(folder / f"{name}.keras")
        shutil.copytree(exported(name).parent, folder / name)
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


def test_an_export_holds_the_weights_once_and_takes_the_next_version(folder, router):
    assert kdc.export(router, folder / "router").name == "2"
    assert sorted(path.name for path in (folder / "router").iterdir()) == ["1", "2"]
    stored = sum(path.stat().st_size for path in (folder / "router/2/variables").iterdir())
    assert stored < 1.5 * 4 * router.backbone.count_params()


def rewritten(folder, target, change):
    with (
        zipfile.ZipFile(folder / "router.keras") as old,
        zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as new,
    ):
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
            folder, tmp_path / "new.keras", lambda text: text.replace('"format": 3', '"format": 4')
        ): "upgrade kdc",
        rewritten(
            folder, tmp_path / "code.keras", lambda text: text.replace('"DomainClassifier"', '"Lambda"')
        ): "no kdc model",
    }
    for path, message in cases.items():
        with pytest.raises(kdc.KdcError, match=f"{path.name}.*{message}"):
            kdc.load(path)


def test_model_export_writes_the_same_saved_model_at_its_path_and_replaces_only_that(
    folder, router, tmp_path
):
    def contents(version):
        signatures = tf.saved_model.load(version).signatures
        return (
            sorted(path.relative_to(version) for path in version.rglob("*")),
            sorted(signatures),
            (version / METADATA).read_text(),
        )

    stale = shutil.copytree(folder / "router/1", tmp_path / "served")
    (stale / METADATA).write_text("{}")
    router.export(stale)
    assert contents(stale) == contents(folder / "router/1")
    for path, message in {
        folder / "router": "holds other files",
        stale / "inner": "inside one",
        "gs://b/m": "gs://",
    }.items():
        with pytest.raises(kdc.KdcError, match=message):
            router.export(path)


def test_a_file_that_would_fill_the_memory_is_refused_at_once(folder, tmp_path):
    wide = rewritten(
        folder, tmp_path / "wide.keras", lambda text: text.replace('"units": 16', '"units": 1000000')
    )
    packed = rewritten(folder, tmp_path / "packed.keras", lambda text: text + " " * 2**26)
    with h5py.File(hollow := io.BytesIO(), "w") as weights:
        weights.create_dataset("backbone/vars/0", (10**9,), "float32")
    with zipfile.ZipFile(tmp_path / "hollow.keras", "w") as archive:
        archive.writestr("config.json", zipfile.Path(wide, "config.json").read_text())
        archive.writestr("model.weights.h5", hollow.getvalue())
    for path, message in {
        wide: "more weights than",
        packed: "unpacks to",
        tmp_path / "hollow.keras": "more room",
    }.items():
        with pytest.raises(kdc.KdcError, match=message):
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
