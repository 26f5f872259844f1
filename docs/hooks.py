"""MkDocs hooks, which list the commands and let the pages' links to source files work on the site too."""

import logging
import re
import subprocess
import sys
from pathlib import Path

log = logging.getLogger("mkdocs.hooks")

DOCS = Path(__file__).resolve().parent
COMMANDS = "<!-- commands -->"
_LINK = re.compile(r"\[([^]]+)]\((\.\./[^)#]+)\)")


def on_page_markdown(markdown, page, **_):
    if COMMANDS in markdown:
        command = [sys.executable, "-m", "typer", "kdc.cli", "utils", "docs", "--name", "kdc"]
        listed = subprocess.check_output(command, text=True)
        markdown = markdown.replace(COMMANDS, listed[listed.index("\n## ") :])
    reference = "".join(path.read_text() for path in DOCS.glob("reference/*.md"))

    def relink(link):
        """A link out of docs/ leads to that module in the reference, or else becomes plain text."""
        target = (DOCS / page.file.src_uri).parent.joinpath(link[2]).resolve()
        if target.is_relative_to(DOCS):
            return link[0]
        if not target.exists():
            log.warning(f"{page.file.src_uri} links to {link[2]}, which does not exist.")
        module = ".".join(target.relative_to(DOCS.parent).with_suffix("").parts).removesuffix(".__init__")
        return f"[{link[1]}][{module}]" if f"::: {module}\n" in reference else link[1]

    return _LINK.sub(relink, markdown)
