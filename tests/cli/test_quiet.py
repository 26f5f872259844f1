import os

import pytest
import tensorflow as tf

from kdc.cli import quiet

LISTED = "GPU 0: NVIDIA T4 (UUID: GPU-1)"


@pytest.mark.skipif(os.name != "posix", reason="Its nvidia-smi is a shell script")
@pytest.mark.parametrize(
    ("listed", "visible", "usable", "said"),
    [
        (LISTED, None, [], True),
        (LISTED, "0,1", [], True),
        (LISTED, None, ["GPU:0"], False),
        (LISTED, "", [], False),
        (LISTED, "-1", [], False),
        ("No devices were found", None, [], False),
        (None, None, [], False),
    ],
)
def test_a_gpu_that_tensorflow_cannot_use_is_named(
    tmp_path, monkeypatch, caplog, listed, visible, usable, said
):
    if listed:
        (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\necho '{listed}'\n")
        (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    if visible is not None:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    monkeypatch.setattr(tf.config, "list_physical_devices", lambda *kind: usable)
    quiet.start_training()
    assert caplog.text.count('pip install ".[gpu]"') == said


def test_the_commands_choose_only_the_variables_that_the_user_has_not(monkeypatch):
    monkeypatch.setattr(os, "environ", {"TF_NUM_INTRAOP_THREADS": "7"})
    quiet.start_tensorflow.__wrapped__()
    names = ("TF_ENABLE_ONEDNN_OPTS", "TF_CPU_ALLOCATOR_USE_BFC", "TF_NUM_INTRAOP_THREADS")
    assert [os.environ[name] for name in names] == ["0", "true", "7"]
