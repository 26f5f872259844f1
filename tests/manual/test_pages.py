"""What the strict MkDocs build cannot see: files outside docs/, commands, and gaps in the reference."""

import re
import shlex
from dataclasses import fields
from pathlib import Path

import pytest
import typer
from markdown.extensions.toc import slugify

import kdc
from kdc.cli import app
from kdc.dialogue.settings import DialogueSettings
from kdc.linking.settings import LinkerSettings
from kdc.routing.settings import RouterSettings
from kdc.training.settings import Settings

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", ROOT / "saved_models/README.md"]
PAGES += sorted(ROOT.glob("docs/**/*.md"))
COMMAND = re.compile(r"^kdc .*(?=\n[^`]*```\n)", re.M)  # A line of a code block.


def test_every_link_leads_to_a_file_and_a_heading():
    for page in PAGES:
        for path, anchor in re.findall(r"]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.is_file(), (page, path)
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert not anchor or anchor in {slugify(heading, "-") for heading in headings}, (page, anchor)


def test_every_command_is_understood():
    root = typer.main.get_command(app)
    lines = [line for page in PAGES for line in COMMAND.findall(page.read_text())]
    assert lines
    for line in lines:
        command, (_, *words) = root, shlex.split(line.partition(" >")[0], comments=True)
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        _, left, _ = command.make_parser(typer.Context(command)).parse_args(words)
        assert not left, line


@pytest.mark.parametrize("page", sorted(ROOT.glob("docs/papers/*.md")), ids=lambda page: page.stem)
def test_each_equation_is_in_the_file_that_its_paper_page_names(page):
    places = re.findall(r"`(\w+)` in \[.*?]\((.*?\.py)\)", page.read_text())
    assert places
    for name, path in places:
        assert re.search(rf"(def|class) {name}\b", (page.parent / path).read_text()), (name, path)


@pytest.mark.parametrize("settings", [Settings, RouterSettings, DialogueSettings, LinkerSettings])
def test_every_setting_is_described_once(settings):
    shared = {field.name for field in fields(Settings)} if settings is not Settings else set()
    described = re.findall(r"^ +(\w+): ", settings.__doc__.partition("Args:")[2], re.M)
    assert sorted(described) == sorted({field.name for field in fields(settings)} - shared)


def test_the_reference_has_every_public_name():
    reference = "".join(page.read_text() for page in ROOT.glob("docs/reference/*.md"))
    options = dict(re.findall(r"^::: (\S+)\n +options: (.*)", reference, re.M))
    for name in kdc.__all__:
        listed = options.get(getattr(kdc, name).__module__, "")
        assert listed == "{filters: ['!^_']}" or re.search(rf"\b{name}\b", listed), name
