"""A LiteRT folder beside the router that it was made from."""

import json
import re
import runpy
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import packages_distributions, requires
from pathlib import Path

import numpy as np
import pytest
import tiny_bert
from fastapi.testclient import TestClient
from training.jobs import slow

import kdc
from kdc.routing.litert import export

ROOT = Path(__file__).parents[3]
SERVING = ROOT / "requirements-serving.txt"


@pytest.fixture(scope="module")
def folder(router, tmp_path_factory):
    return router.export(tmp_path_factory.mktemp("litert") / "router", format="litert")


def assert_alike(live, exported, rows, **options):
    wanted, found = (list(each.route_all(rows, **options)) for each in (live, exported))
    assert np.mean([a.domain == b.domain for a, b in zip(wanted, found, strict=True)]) >= 0.98
    for a, b in zip(wanted, found, strict=True):
        assert (b.score, b.in_scope) == pytest.approx((a.score, a.in_scope), abs=0.05)
        assert b.attention == pytest.approx(a.attention, abs=0.05)
        assert b.history_attention == pytest.approx(a.history_attention, abs=0.05)
        assert (b.unknown_enabled, len(b.ranked)) == (a.unknown_enabled, len(a.ranked))


@pytest.mark.parametrize("options", [{}, {"top": 3, "only_enabled": True}])
def test_a_bilstm_answers_alike(router, folder, utterances, options):
    odd = [
        kdc.Utterance(text, None, ["news", "nothing", "news"]) for text in ("", "今天天气怎么样", "a " * 900)
    ]
    assert_alike(router, kdc.load(folder), [*utterances[1], *odd], **options)


def test_threads_do_not_disturb_each_other(folder, utterances):
    model, texts = kdc.load(folder), [row.text for row in utterances[1]]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(model.route, texts)) == list(map(model.route, texts))


def test_a_transformer_from_tools_answers_alike_and_takes_in_new_tools(tmp_path):
    tools = [kdc.Tool("weather", "rain today", server="sky"), kdc.Tool("cab", "a cab now", server="town")]
    live = kdc.DomainClassifier.from_tools(tools, pretrained=tiny_bert.write(tmp_path))
    exported = kdc.load(live.export(tmp_path / "router", format="litert"))
    rows = [kdc.Utterance(text, None, ["sky"], ["cab"]) for text in ("drizzle 🙂", "ok", "rain and cab", "?")]
    assert_alike(live, exported, rows)
    offered = [*tools, kdc.Tool("music", "play jazz")]
    assert [exported.select_tools(text, offered, 1) for text in ("jazz", "cab")] == [offered[2:], tools[1:]]


def test_a_transformer_from_examples_without_enabled_sets_answers_alike(tmp_path):
    texts = [
        f"{first} {second}" for first in ("rain", "cab", "jazz") for second in tiny_bert.TOKENS[8:14]
    ] * 2
    rows = [kdc.Utterance(f"{text} {'now' * (n > 17)}", f"d{n}") for n, text in enumerate(texts)]
    live = kdc.DomainClassifier.from_examples(rows, pretrained=tiny_bert.write(tmp_path))
    exported = kdc.load(live.export(tmp_path / "router", format="litert"))
    for text in ("rain today", "Thanks! cab play"):
        assert exported.route(text).in_scope == pytest.approx(live.route(text).in_scope, abs=0.02)


def test_an_export_that_answers_otherwise_is_not_written(router, folder, tmp_path, monkeypatch):
    models = iter([folder / "encoder.tflite", folder / "answer.tflite"])
    monkeypatch.setattr(export, "_converted", lambda *_: next(models).read_bytes())
    other = router.copy()
    other.backbone.temperature.assign(20.0)
    with pytest.raises(kdc.KdcError, match="would be off by"):
        other.export(tmp_path / "router", format="litert")
    assert not list(tmp_path.iterdir())


def test_it_is_kept_apart_from_other_files_and_from_versions(router, folder, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(kdc.KdcError, match="holds other files"):
        router.export(tmp_path, format="litert")
    with pytest.raises(kdc.KdcError, match="is a LiteRT export"):
        kdc.export(router, folder)


def normalized(name):
    return re.match(r"[\w.-]+", name)[0].lower().replace("_", "-").replace(".", "-")


def with_dependencies(names, installed):
    own = installed & {normalized(name) for name in names if "extra ==" not in name}
    return own.union(*(with_dependencies(requires(name) or [], installed - own) for name in own))


COMMANDS = """
import sys, kdc.cli
for words in (["route", sys.argv[1], sys.argv[2]], ["evaluate", sys.argv[1], sys.argv[2]]):
    kdc.cli.app(words, standalone_mode=False)
print(kdc.load(sys.argv[1]).select_tools("order a pizza", [{"name": "alarm"}, {"name": "pizza"}], 1))
"""


def check_commands(python, prelude, folder, tmp_path):
    (data := tmp_path / "rows.csv").write_text("text,label\norder a pizza,pizza\n")
    done = subprocess.run([python, "-c", prelude + COMMANDS, folder, data], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    route, metrics, selected = done.stdout.splitlines()[-3:]
    assert {json.loads(each).get("domain", "pizza") for each in (route, metrics)} == {"pizza"}
    assert ("overall" in route + metrics, selected) == (True, "[{'name': 'pizza'}]")


def test_the_commands_need_only_the_serving_requirements(folder, tmp_path):
    modules = {module: set(map(normalized, own)) for module, own in packages_distributions().items()}
    listed = [line for line in SERVING.read_text().splitlines() if line[0] != "#"]
    allowed = with_dependencies(listed, set().union(*modules.values())) | {"kdc"}
    others = [module for module, own in modules.items() if allowed.isdisjoint(own)]
    assert {"tensorflow", "keras", "scipy"} <= set(others)
    check_commands(
        sys.executable, f"import sys; sys.modules.update(dict.fromkeys({others}))", folder, tmp_path
    )


@slow  # It installs packages.
def test_the_serving_install_works_in_a_clean_environment(folder, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "venv"], check=True)
    python = tmp_path / "venv" / "bin" / "python"
    for words in (["-r", SERVING], ["--no-deps", ROOT]):
        subprocess.run([python, "-m", "pip", "install", "-q", *words], check=True)
    check_commands(python, "import os; os.chdir('/'); __import__('sys').path.pop(0)", folder, tmp_path)


def test_the_web_app_routes(folder, monkeypatch):
    monkeypatch.setenv("ROUTER", str(folder))
    client = TestClient(runpy.run_path(str(ROOT / "examples" / "app.py"))["app"])
    answer = client.post("/route", json={"text": "will it rain today", "enabled": ["sky_b"]}).json()
    assert (answer["domain"], list(answer["attention"])) == ("sky_b", ["sky_b"])
    assert client.post("/route", json={"text": "a" * 100_001}).status_code == 422
