"""Made-up repositories, in folders that a server on 127.0.0.1 also offers in GitHub's place."""

import functools
import gzip
import http.server
import json
import sys
import threading
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parents[2]))  # The benchmarks are not installed with kdc.

import tensorflow_datasets as tfds

from benchmarks.corpora import sources
from benchmarks.corpora.__main__ import main


class Quiet(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *args):
        pass


@pytest.fixture(autouse=True)
def host(tmp_path, monkeypatch):
    """The folder that is served. Every source's address leads there."""
    folder = tmp_path / "host"
    handler = functools.partial(Quiet, directory=folder)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        address = f"http://127.0.0.1:{server.server_port}/"
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(tfds.core.constants, "DATA_DIR", str(tmp_path / "tfds"))
        monkeypatch.setattr(sources, "RAW", address)
        for builder in filter(None, (source.builder for source in sources.SOURCES.values())):
            monkeypatch.setattr(builder, "URL", address + builder.URL.split("/", 3)[3])
        threading.Thread(target=server.serve_forever, args=(0.002,), daemon=True).start()
        yield folder
        server.shutdown()


@pytest.fixture
def write():
    """Make a folder of files. A tuple is written as JSON Lines, and all else but text as JSON."""

    def write(folder, files):
        for name, content in files.items():
            if not isinstance(content, str):
                content = "\n".join(map(json.dumps, content if isinstance(content, tuple) else [content]))
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content.encode())
        return folder

    return write


@pytest.fixture
def data(tmp_path):
    return tmp_path / "data"


@pytest.fixture
def build(tmp_path, data, write):
    """Run the command with some sources in folders, and return the rows of the corpus's gzipped files."""

    def build(name, repositories=None):
        given = (repositories or {}).items()
        options = [f"--source={source}={write(tmp_path / source, files)}" for source, files in given]
        main([str(data), name, *options])
        return {
            path.name.partition(".")[0]: list(
                map(json.loads, gzip.decompress(path.read_bytes()).splitlines())
            )
            for path in (data / name).glob("*.gz")
        }

    return build
