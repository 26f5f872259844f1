import json
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest
from training.jobs import slow

import kdc


def write(name, records):
    Path(name).write_text("".join(json.dumps(record) + "\n" for record in records))
    return name


def test_a_router_from_a_file_to_its_export(run, utterances, fit):
    train, test = utterances[0][:300], utterances[1]
    write("train.jsonl", map(asdict, train))
    trained = run("train", "domains", "train.jsonl", "-o", "r.keras", "--pretrained", "none", "--epochs", 3)
    assert (trained.status, trained.out) == (0, "")
    assert "Epoch 3/3" in trained.err

    train, dev = kdc.split(train)
    by_hand = fit(kdc.DomainClassifier.from_examples(train, pretrained=None, epochs=3), train, dev)
    for ours, theirs in zip(
        kdc.load("r.keras").backbone.get_weights(), by_hand.backbone.get_weights(), strict=True
    ):
        np.testing.assert_allclose(ours, theirs, atol=1e-5)

    write(
        "test.jsonl",
        [*map(asdict, test), {"text": "hello", "label": "new"}, {"text": "qzxv", "label": "oos"}],
    )
    scored = run("evaluate", "r.keras", "test.jsonl", "--html", "page.html")
    right = sum(
        answer.ranked[0].domain == row.label
        for answer, row in zip(by_hand.route_all(test), test, strict=True)
    )
    assert scored.lines[0]["top1"] == pytest.approx(100 * right / (len(test) + 1))
    assert {"top3", "mrr", "ece", "oos_auroc", "oos_recall"} <= scored.lines[0].keys()
    assert "1 rows have a label that the model lacks" in scored.err
    assert "sky_a" in Path("page.html").read_text()

    assert run("export", "r.keras", "served").out.strip() == str(Path("served", "1"))
    routed = run("route", "served", "--text", "will it rain today", "--enabled", "sky_b, nope", "--top", 2)
    [answer] = routed.lines
    assert (answer["domain"], list(answer["attention"]), len(answer["ranked"])) == ("sky_b", ["sky_b"], 2)
    assert "'nope'" in routed.err


def test_route_gives_a_line_a_row_and_add_makes_a_new_model(run, router):
    router.save("r.keras")
    rows = write("rows.jsonl", [{"text": ""}, {"text": "order a pizza", "enabled": ["alarm"]}])
    assert [line["domain"] for line in run("route", "r.keras", rows).lines] == [None, "pizza"]
    new = write(
        "new.jsonl", [{"text": text, "label": "garden"} for text in ("water the plants", "water my roses")]
    )
    Path("r.keras").chmod(0o600)
    assert run("add", "r.keras", new, "-o", "r.keras").status == 0
    assert kdc.load("r.keras").domains[-1] == "garden"
    assert Path("r.keras").stat().st_mode & 0o777 == 0o600


def test_python_refuses_a_url_a_version_and_another_models_folder(run, router):
    Path("ex/1/assets.extra").mkdir(parents=True)
    Path("ex/1/saved_model.pb").touch()
    Path("ex/1/assets.extra/kdc.json").write_text('{"model": "ReplyLinker"}')
    before = sorted(Path().rglob("*"))
    with pytest.raises(kdc.KdcError, match="gs://"):
        router.save("gs://b/m.keras")
    for directory, problem in {"gs://b/ex": "gs://", "ex/1": "a version", "ex": "a ReplyLinker"}.items():
        with pytest.raises(kdc.KdcError, match=problem):
            kdc.export(router, directory)
    assert sorted(Path().rglob("*")) == before


def test_a_dialogue_model_from_a_file_to_replies(run, conversations):
    write("talks.jsonl", map(asdict, conversations[1]))
    assert (
        run("train", "dialogue", "talks.jsonl", "-o", "d.keras", "--variant", "abdcs", "--epochs", 1).status
        == 0
    )
    [figures] = run("evaluate", "d.keras", "talks.jsonl", "--html", "page.html").lines
    assert figures.keys() == {"ppl", "ppl_last", "wer", "wer_last"}
    assert "help me plan my trip" in Path("page.html").read_text()
    one = write("one.jsonl", [{"id": "c", "messages": [{"text": "hello"}, {"text": "anything else?"}]}])
    [written] = run("reply", "d.keras", one, "--attention").lines
    assert (written["id"], [len(row) for row in written["attention"]]) == ("c", [0, 1, 2])
    Path("replies.txt").write_text("sí\n\nno\n", encoding="cp1252")
    [ranked] = run("reply", "d.keras", one, "--candidates", "replies.txt", "--encoding", "cp1252").lines
    assert sorted(candidate["text"] for candidate in ranked["ranked"]) == ["no", "sí"]
    assert "wrong kind of model" in run("route", "d.keras", "--text", "hi").err


@pytest.mark.parametrize(
    ("line", "options", "message"),
    [
        ('{"text": "hi"', [], "bad.jsonl, line 2"),
        ('{"text": "hi"}', [], "bad.jsonl, line 2"),
        ("", ["--recipe", "fast"], "one of best, quick, small, paper"),
        ("", ["--false-acceptance", "0.1"], "labelled oos"),
        ("", ["-o", "model.h5"], "ends in .keras"),
    ],
)
def test_a_mistake_is_one_line_and_leaves_the_old_model_whole(run, line, options, message):
    Path("bad.jsonl").write_text('{"text": "hello", "label": "a"}\n' + line)
    Path("old.keras").write_text("precious")
    failed = run("train", "domains", "bad.jsonl", "-o", "old.keras", *options)
    assert failed.status == 1
    assert message in failed.err.splitlines()[-1]
    assert Path("old.keras").read_text() == "precious"


def test_help_imports_no_tensorflow():
    code = "import sys; sys.modules.update(tensorflow=None, keras=None); from kdc.cli import main; main()"
    printed = subprocess.run(
        [sys.executable, "-c", code, "--help"], capture_output=True, text=True, check=True
    )
    assert "route" in printed.stdout


@slow  # The example pipelines train the same three models.
def test_the_demo_shows_both_jobs_and_no_log_noise(tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    printed = subprocess.run(
        [sys.executable, "-m", "kdc", "demo", "-o", tmp_path], capture_output=True, text=True, check=True
    )
    assert all(part in printed.stdout for part in ("alarm gets sky_a", "lights gets sky_b", "you go to Lima"))
    assert printed.stderr == ""
    assert (tmp_path / "router" / "1" / "saved_model.pb").exists()


def test_export_starts_tensorflow_quietly_whatever_back_end_keras_is_set_to(tmp_path, monkeypatch):
    monkeypatch.setenv("KERAS_BACKEND", "jax")
    model = Path(__file__).parents[1] / "serving/format-1/paper.keras"
    command = [sys.executable, "-m", "kdc", "export", model, tmp_path]
    printed = subprocess.run(command, capture_output=True, text=True, check=True)
    assert (printed.stdout, printed.stderr) == (f"{tmp_path / '1'}\n", "")
