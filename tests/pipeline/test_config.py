import json

import pytest

from kdc import KdcError
from kdc.pipeline.run import read_plan

START = "kind: domains\ndata: rows.csv\noutput: served\n"


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "rows.csv").touch()
        (tmp_path / "nightly.yaml").write_text(text)
        return read_plan(tmp_path / "nightly.yaml")

    return read


def test_paths_start_at_the_config_and_values_take_their_types(read, tmp_path):
    config = read(
        START + "dev: tfds:clinc150:dev\nlimits:\nsettings: {learning_rate: 1e-3, pretrained: none}"
    )
    assert (config.data, config.dev) == (str(tmp_path / "rows.csv"), "tfds:clinc150:dev")
    assert (config.output, config.work) == (tmp_path / "served", tmp_path / "runs/nightly")
    assert config.settings == {"learning_rate": 0.001, "pretrained": "none"}


@pytest.mark.parametrize(
    ("text", "work"),
    [("test: absent.csv", "runs/nightly"), ("test: [", "runs/nightly"), ("work: own\nlimtis: {}", "own")],
)
def test_a_mistake_replaces_what_the_last_run_left(read, tmp_path, text, work):
    (work := tmp_path / work).mkdir(parents=True)
    (work / "report.json").write_text('{"status": "pushed"}')
    (work / "candidate.keras").touch()
    with pytest.raises(KdcError) as mistake:
        read(START + text)
    report = json.loads((work / "report.json").read_text())
    assert (report["status"], report["reasons"]) == ("failed", [str(mistake.value)])
    assert not (work / "candidate.keras").exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (START + "limtis: {}", "line 4: 'limtis' is not known; did you mean 'limits'"),
        (START + "settings:\n  seed: 1\n  epoch: 3", "line 6: 'settings.epoch' .* did you mean 'epochs'"),
        (START + "settings: {variant: hred}", "'settings.variant' is not known"),
        (START + "settings: {epochs: many}", "'settings.epochs' is wrong: .*integer"),
        (START + "settings: {dropout: 2}", "line 4: .*`dropout` must be"),
        (START + "settings: {vectors: glove.txt}", "'settings.vectors' .* does not exist"),
        (START + "limits: {top_1: {at_least: 1}}", "did you mean 'top1'"),
        (START + "limits: {bpc: {at_most: 1}}", "the keys here are top1"),
        (START + "limits: {top1: {atleast: 1}}", "did you mean 'at_least'"),
        (START + "limits: {top1: 90}", "'limits.top1' must be a mapping"),
        (START + "limits: {top1: {worse_by: .nan}}", "'limits.top1.worse_by' is wrong"),
        (START + "allow: [anything]", "line 4: .*fewer_domains"),
        (START + "test: absent.csv", "line 4: 'test' .* does not exist"),
        (START + "data: rows.csv", "line 4: `data` is given twice"),
        (START + "test: [", "is not valid YAML"),
        (START + "test: &loop [*loop]", "aliases"),
        (START + "test: " + "[" * 2000, "nest|deep"),
        (START + "test: !!python/name:os.getcwd", "not valid YAML"),
        (START.replace("domains", "router"), "line 1: 'kind' is wrong: .*'dialogue'"),
        ("kind: domains\ndata: rows.csv", "'output' is missing"),
        ("", "a config is a mapping"),
    ],
)
def test_a_mistake_is_named_with_its_line(read, text, message):
    with pytest.raises(KdcError, match=f"nightly.yaml.*{message}"):
        read(text)


def test_the_folder_of_a_corpus_starts_at_the_config(read, tmp_path):
    (tmp_path / "oos-eval").mkdir()
    assert read(START + "dev: tfds:clinc150:dev@oos-eval").dev == f"tfds:clinc150:dev@{tmp_path / 'oos-eval'}"
    with pytest.raises(KdcError, match=r"line 4: 'dev' .* does not exist"):
        read(START + "dev: tfds:clinc150@absent")
