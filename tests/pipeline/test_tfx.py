import json
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

import kdc

PIPELINES = Path(__file__).parents[2] / "pipelines"


@pytest.mark.skipif(not find_spec("tfx"), reason="TFX is not installed")
def test_tfx_trains_and_pushes_a_router(tmp_path):
    (tmp_path / "csv").mkdir()
    shutil.copy(PIPELINES / "data/requests.csv", tmp_path / "csv")
    settings = json.dumps({"pretrained": None, "word_width": 32, "units": 16, "hidden": 32, "epochs": 5})
    # In a process of its own, as importing TFX changes which Keras `tf.keras` is.
    command = [sys.executable, PIPELINES / "tfx_router.py", "csv", "served", "work", settings]
    subprocess.run(command, cwd=tmp_path, check=True)

    [version] = (tmp_path / "served").iterdir()
    router = kdc.load(version)
    assert version.name.isdecimal()
    assert router.route("order a pizza").domain == "pizza"
    for duplicate in ("sky_a", "sky_b"):
        assert router.route("will it rain today", [duplicate, "news"]).domain == duplicate
    [kept] = (tmp_path / "work").rglob("router.keras")
    assert kdc.load(kept).settings.units == 16
