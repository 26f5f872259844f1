import sys
from types import SimpleNamespace

from kdc.datasets import sources
from kdc.errors import KdcError
from kdc.records import Conversation, Message, Utterance


def test_tfds_names_go_to_the_loader_of_their_kind(monkeypatch):
    def load_utterances(name):
        if name == "chat":
            raise KdcError("holds conversations")
        return [Utterance(name)]

    chats = [Conversation([Message("hi")])]
    loaders = SimpleNamespace(load_utterances=load_utterances, load_conversations=lambda name: chats)
    monkeypatch.setitem(sys.modules, "kdc.datasets.tfds", loaders)
    assert sources.read_utterances("tfds:bank:test") == [Utterance("bank:test")]
    assert sources.read_conversations("tfds:chat") == sources.read_records("tfds:chat") == chats
