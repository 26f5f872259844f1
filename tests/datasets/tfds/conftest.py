"""Tiny corpora in the original formats, and a network in which only a server on 127.0.0.1 exists."""

import functools
import http.server
import json
import os
import socket
import threading
from types import SimpleNamespace
from unittest import mock

import pytest

os.environ["NO_GCE_CHECK"] = "true"

import tensorflow_datasets as tfds
from tensorflow_datasets.core import community
from tensorflow_datasets.core.download import downloader
from tensorflow_datasets.core.utils import gcs_utils


def turn(speaker, utterance, *services):
    return {"speaker": speaker, "utterance": utterance, "frames": [{"service": name} for name in services]}


TRIP = [
    turn("USER", "A bus  to Oslo.", "Buses_1"),
    turn("SYSTEM", "Booked.", "Buses_1"),
    turn("USER", "Thanks. And a car?", "Buses_1", "Autos_1"),
    turn("SYSTEM", "What size?", "Autos_1"),
    turn("USER", "Small.", "Autos_1"),
    turn("SYSTEM", "Done.", "Autos_1"),
]
LONG = [turn(("USER", "SYSTEM")[at % 2], f"turn {at}", "Alarm_1") for at in range(16)]
REPOSITORIES = {
    "clinc150": {
        "data/data_full.json": {
            "train": [["rain today?", "weather"], ["wake me\nat six", "alarm"]],
            "val": [["is it cold", "weather"]],
            "test": [["say it in Thai", "translate"]],
            "oos_train": [["who won", "oos"]],
            "oos_val": [],
            "oos_test": [["how tall is it", "oos"]],
        }
    },
    "banking77": {
        "banking_data/train.csv": 'text,category\r\n"\nWhere is it, please?",card_arrival\r\n'
        "€1 came back,reverted?\r\n",
        "banking_data/test.csv": "text,category\r\nNo card yet,card_arrival\r\n",
    },
    "sgd": {
        "train/dialogues_001.json": [{"dialogue_id": "1_00000", "turns": TRIP}],
        "train/schema.json": [{"service_name": "Buses_1"}],
        "dev/dialogues_001.json": [{"dialogue_id": "1_00000", "turns": LONG}],
    },
    "kdconv": {
        "data/film/train.json": [
            {"name": "电影", "messages": [{"message": "看过吗？"}, {"message": "看过。"}]}
        ],
        "data/travel/train.json": [{"name": "北京", "messages": [{"message": "去哪？", "attrs": []}]}],
        "data/travel/kb_travel.json": {"北京": []},
    },
    "ubuntu_irc": {
        "data/train/day.ascii.txt": "=== ann has joined #ubuntu\n[10:00] <ann> disk is full\n"
        "[10:01] <bob> since when?\n[10:02] <ann> today\n",
        "data/train/day.annotation.txt": "1 1 -\n1 2 -\n1 3 -\n2 3 -\n",
        "data/train/day.raw.txt": "not read\n",
    },
}


@pytest.fixture
def originals(tmp_path):
    """A folder with a repository for each corpus."""
    for name, files in REPOSITORIES.items():
        for path, content in files.items():
            file = tmp_path / "originals" / name / path
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes((content if isinstance(content, str) else json.dumps(content)).encode())
    return tmp_path / "originals"


@pytest.fixture(autouse=True)
def network(monkeypatch, tmp_path):
    """Records where TFDS tries to go. A download is answered from `files`, and all else is refused.

    TensorFlow opens `gs://` paths without Python's sockets, so TFDS's two ways there are mocked.
    """
    seen = SimpleNamespace(urls=[], hosts=[], google=mock.Mock(), files={})
    seen.google.exists.return_value = False
    seen.google.community.side_effect = RuntimeError("the community index was opened")
    monkeypatch.setattr(gcs_utils, "exists", seen.google.exists)
    monkeypatch.setattr(community, "community_register", seen.google.community)
    monkeypatch.setattr(gcs_utils, "_is_gcs_disabled", False)  # kdc must not lean on TFDS's default.
    monkeypatch.setattr(tfds.core.constants, "DATA_DIR", str(tmp_path / "tfds"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    def look_up(host, *args, real=socket.getaddrinfo, **kwargs):
        seen.hosts.append(host)
        if host != "127.0.0.1":
            raise RuntimeError(f"{host} was looked up")
        return real(host, *args, **kwargs)

    def open_url(url, real=downloader._open_url, **kwargs):
        seen.urls.append(url)
        return real(f"http://127.0.0.1:{server.server_port}/{url}", **kwargs)

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    monkeypatch.setattr(downloader, "_open_url", open_url)
    with http.server.HTTPServer(("127.0.0.1", 0), functools.partial(Host, seen.files)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield seen
        server.shutdown()


class Host(http.server.BaseHTTPRequestHandler):
    def __init__(self, files, *args):
        self.files = files
        super().__init__(*args)

    def do_GET(self):
        body = self.files.get(self.path[1:])
        self.send_response(404 if body is None else 200)
        self.end_headers()
        self.wfile.write(body or b"")

    def log_message(self, *args):
        pass
