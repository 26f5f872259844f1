"""Whole runs of the command, with a stub in place of training and exporting."""

import json
import os
import random
import sys
from types import SimpleNamespace

import pytest
import yaml
from parrot import Parrot

import kdc
from kdc.cli import main
from kdc.pipeline import run as stages
from kdc.training.settings import Settings

DOMAINS = list("abcd")
CONFIG = {"kind": "domains", "data": "data/rows.jsonl", "test": "test.jsonl", "output": "served"}
TEST = [{"text": f"{DOMAINS[n % 4]} {n}", "label": DOMAINS[n % 4]} for n in range(1000)]
MISSABLE = [row["text"] for row in TEST if row["label"] != "a"]  # A deaf parrot says a.


def write_rows(path, rows):
    path.parent.mkdir(exist_ok=True)
    path.write_text("\n".join(map(json.dumps, rows)))


def write_version(folder, wrong=0):
    """A version that gets so many of the thousand test rows wrong."""
    (folder / "assets.extra").mkdir(parents=True)
    (folder / "assets.extra/kdc.json").write_text(
        json.dumps({"model": "DomainClassifier", "domains": DOMAINS})
    )
    (folder / "saved_model.pb").write_text(str(wrong))


def load_version(folder):
    router = Parrot(DOMAINS, set(MISSABLE[: int((folder / "saved_model.pb").read_text())]))
    router.runtime = SimpleNamespace(graph=SimpleNamespace(signatures={}))
    return router


def visible(directory):
    return sorted(path.name for path in directory.glob("[0-9]*"))


@pytest.fixture
def night(tmp_path, monkeypatch, capsys):
    write_rows(tmp_path / "data/rows.jsonl", [row | {"text": f"{row['text']} now"} for row in TEST[:40]])
    write_rows(tmp_path / "test.jsonl", TEST)

    def night(wrong=0, meanwhile=lambda: None, smoke=(), **keys):
        def publish(*arguments, **options):
            next(once, lambda: None)()
            return real_publish(*arguments, **options)

        once, real_publish, trained = iter([meanwhile]), stages.publish, []
        model = SimpleNamespace(settings=Settings())
        with monkeypatch.context() as patch:
            patch.setattr(stages, "train", lambda *_, **__: trained.append(1) or model)
            patch.setattr(stages, "write_saved_model", lambda _, folder: write_version(folder, wrong))
            patch.setattr(stages, "against_answers", lambda *_: smoke)
            patch.setattr(stages, "publish", publish)
            patch.setattr("kdc.workflows.evaluate.routing_page", lambda *_: "page")
            patch.setattr(kdc, "load", load_version, raising=False)
            patch.setattr(sys, "argv", ["kdc", "pipeline", str(tmp_path / "nightly.yaml")])
            (tmp_path / "nightly.yaml").write_text(yaml.dump(CONFIG | keys))
            with pytest.raises(SystemExit) as stopped:
                main()
        out, err = capsys.readouterr()
        path = tmp_path / "runs/nightly/report.json"
        report = json.loads(path.read_text()) if path.exists() else {}
        return SimpleNamespace(exit=stopped.value.code, out=out, err=err, trained=bool(trained), **report)

    return night


@pytest.fixture
def served(tmp_path):
    return tmp_path / "served"


def test_a_run_pushes_and_clears_away_a_killed_runs_draft(night, served):
    write_version(served / ".kdc-draft-killed/draft")
    (served / ".kdc-draft-killed/.lock").touch()
    os.utime(served / ".kdc-draft-killed", (0, 0))
    result = night(wrong=100)
    assert (result.exit, result.status, result.comparison) == (0, "pushed", None)
    assert json.loads(result.out)["version"] == str(served / "1")
    assert (result.figures["top1"], result.baseline) == (90, {"top1": 25})
    assert result.err.count("No row is labelled oos") == 1
    assert sorted(path.name for path in served.iterdir()) == ["1"]


def test_a_version_holds_no_text_of_the_data(night, served, tmp_path):
    odd = [{"text": "b hunter2", "label": label} for label in ("a", "b", "my password is hunter2")]
    write_rows(tmp_path / "test.jsonl", TEST + odd)
    for version in "12":
        assert "hunter2" in str(night().findings)
        record = (served / version / "assets.extra/pipeline.json").read_text()
        assert "hunter2" not in record and "label: b" in record


def test_a_worse_model_is_refused_with_no_limit_named(night, served):
    assert [night().exit, night().exit] == [0, 0]
    result = night(wrong=21)
    assert (result.exit, result.status, result.version) == (3, "refused", None)
    assert "Not pushed: top1 is 97.9 against version 2's 100" in result.err
    assert sorted(path.name for path in served.iterdir()) == ["1", "2"]


def test_a_slow_slide_is_refused_until_its_level_is_accepted(night):
    assert [night(wrong).exit for wrong in (0, 19)] == [0, 0]
    assert "3.8 worse than at its best, and the limit is 2" in night(38).reasons[0]
    assert night(60, allow=["lower_level"]).exit == 3  # One night's limit still holds.
    assert night(30, allow=["lower_level"]).total_losses["top1"] == 1.1
    assert [night(wrong).exit for wrong in (39, 40)] == [0, 3]


def test_a_gain_makes_up_for_a_loss_and_is_not_saved_for_later(night):
    assert [night(wrong).exit for wrong in (50, 65, 50, 65, 0, 15, 30)] == [0, 0, 0, 0, 0, 0, 3]


def test_harder_test_data_is_no_slide(night, tmp_path):
    for hard in range(0, 80, 20):
        write_rows(
            tmp_path / "test.jsonl", TEST + [{"text": f"a hard {n}", "label": "b"} for n in range(hard)]
        )
        assert night().total_losses == {}
    assert night().status == "pushed"


def test_a_first_model_on_shuffled_labels_is_refused(night, served, tmp_path):
    labels = random.Random(0).sample([row["label"] for row in TEST], len(TEST))
    write_rows(
        tmp_path / "test.jsonl", [row | {"label": label} for row, label in zip(TEST, labels, strict=True)]
    )
    assert "than guessing, which scores 25; it must reach 32.5" in night().reasons[0]
    assert visible(served) == []
    assert night(allow=["near_baseline"]).status == "pushed"


def test_a_first_version_must_meet_its_bounds_and_answer(night, served):
    assert "must be at least 101" in night(limits={"top1": {"at_least": 101}}).reasons[0]
    assert night(smoke=["it is silent"]).reasons == ["it is silent"]
    assert visible(served) == []


@pytest.mark.parametrize(("wrong", "versions"), [(50, ["1"]), (0, ["1", "2"])])
def test_a_version_pushed_meanwhile_is_compared_with(night, served, wrong, versions):
    result = night(wrong, meanwhile=lambda: write_version(served / "1"))
    assert (visible(served), result.comparison["version"]) == (versions, "1")


@pytest.mark.parametrize(
    ("file", "change", "reason", "allow"),
    [
        ("kdc.json", {"model": "DialogueModel"}, "holds a DialogueModel", None),
        (
            "kdc.json",
            {"domains": ["a", "taxes"]},
            "lacks 1 of version 1's domains ('taxes')",
            "fewer_domains",
        ),
        (
            "pipeline.json",
            {"data": {"train": {"rows": 5000}}},
            "under half of version 1's 5,000",
            "less_data",
        ),
    ],
)
def test_what_cannot_succeed_the_served_version_is_not_trained(night, served, file, change, reason, allow):
    night()
    path = served / "1/assets.extra" / file
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    (earlier := served.parent / "runs/nightly/candidate.keras").touch()
    result = night()
    assert not earlier.exists()
    assert (result.exit, result.trained, visible(served)) == (3, False, ["1"])
    assert reason in result.reasons[0]
    if allow:
        assert night(allow=[allow]).status == "pushed"


def test_data_on_which_the_served_version_has_collapsed_is_refused(night, tmp_path):
    night()
    write_rows(tmp_path / "test.jsonl", [row | {"label": "b"} for row in TEST])
    assert "version 1's own top1 has gone from 100 to 25" in night().reasons[0]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"output": "test.jsonl"}, "is a file"),
        ({"work": "test.jsonl"}, "is a file"),
        ({"output": "test.jsonl/served"}, "cannot be written"),
        ({"output": "gs://bucket/router"}, "cannot write to gs://"),
        ({"output": "data"}, "overlaps the input"),
        ({"work": "."}, "overlaps the input"),
        ({"data": "data", "work": "data/runs"}, "overlaps the input"),
        ({"work": "served/runs"}, "reports quote your data"),
        ({"output": "locked"}, "cannot be written"),
    ],
)
def test_a_wrong_folder_is_found_before_training(night, tmp_path, keys, message):
    (tmp_path / "locked").mkdir(0o555)
    if "locked" in keys.values() and os.access(tmp_path / "locked", os.W_OK):
        pytest.skip("This user can write anywhere")
    result = night(**keys)
    assert (result.exit, result.trained) == (1, False)
    assert message in result.err


def test_an_error_replaces_the_last_report(night, tmp_path):
    night()
    (tmp_path / "bad.jsonl").write_text('{"text": "hi", "label": "a"}\n{"text": "no label"}\n')
    result = night(data="bad.jsonl")
    assert (result.exit, result.status) == (1, "failed")
    assert "bad.jsonl, line 2" in result.reasons[0]


def test_the_checks_that_need_a_record_are_reported_when_there_is_none(night, served):
    finding = "Not checked, as version 1 has no pipeline.json: less_data, lower_level, other_test_data."
    night()
    (served / "1/assets.extra/pipeline.json").unlink()
    result = night()
    assert (result.status, result.findings[-1]) == ("pushed", finding)
    assert not any("Not checked" in each for each in night().findings)
