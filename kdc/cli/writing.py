"""How every command checks its output, before any work. Each function returns the path to write to.

A model's name ends in `.keras`, and a page's in `.html` or `.htm`. That of prepared data ends in `.jsonl`,
`.ndjson` or `.json`, with `.gz` to compress it, or has no extension. These are refused:

- An input, by any spelling or link. That includes the file that stdin comes from, the annotations beside a
  log, and the files in an input folder other than models and pages. `kdc add`, `remove`, `rename` and
  `calibrate` may replace their own model.
- The file that stdout goes to, a pipe, a device, a read-only file, or a path that cannot be written.
- A URL, such as `gs://bucket/router.keras`. Write to a local path and upload the result, or mount the bucket
  as a folder.
- For `export`, a version or a folder inside one, or a folder whose versions are of another kind of model.
"""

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
