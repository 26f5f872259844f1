import json
from types import SimpleNamespace

import pytest


@pytest.fixture
def write(tmp_path):
    """Write text, bytes or JSON to a new file."""

    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        content = content if isinstance(content, str | bytes) else json.dumps(content, indent=1)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def pipe(monkeypatch):
    """Put lines on stdin, to arrive one at a time. Returns those not yet read."""

    def pipe(*lines):
        waiting = [f"{line}\n".encode() for line in lines]
        buffer = SimpleNamespace(read=lambda size: waiting.pop(0) if waiting else b"")
        monkeypatch.setattr("sys.stdin", SimpleNamespace(buffer=buffer))
        return waiting

    return pipe
