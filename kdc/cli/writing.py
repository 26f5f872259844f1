"""How every command checks its output, before any work. Each function returns the path to write to."""

from pathlib import Path

from kdc.errors import KdcError
from kdc.files import check_output, model_path
from kdc.files.outputs import PAGES, Name
from kdc.readers import text

_JSON_LINES = (".jsonl", ".ndjson", ".json", "")


def model(path: Path, *inputs: Name | None) -> Path:
    return model_path(check_output(path, inputs))


def page(path: Path, *inputs: Name | None) -> Path:
    """Its name keeps a page from replacing a model or data, and so must the name that a link leads to."""
    path = check_output(path, inputs)
    for name in (path, path.resolve()):
        if name.suffix.lower() not in PAGES:
            raise KdcError(f"{name}: a page is a file whose name ends in .html")
    return path


def json_lines(path: Path, *inputs: Name | None) -> Path:
    path = check_output(path, inputs)
    for name in (path, path.resolve()):
        if text.suffix(name) not in _JSON_LINES:
            raise KdcError(f"{name}: this command writes JSON Lines; end the name in .jsonl or .jsonl.gz")
    return path
