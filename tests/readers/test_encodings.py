import gzip

import pytest

import kdc
from kdc.datasets import sources
from kdc.errors import DataError, KdcError
from kdc.readers import iter_messages, read_utterances


@pytest.mark.parametrize(
    ("encoding", "words"), [("cp1252", "5 € café"), ("shift_jis", "天気は"), ("utf-16-le", "rain")]
)
@pytest.mark.parametrize("name", ["a.csv", "a.csv.gz", "shards/0.csv"])
def test_a_named_encoding_is_used(tmp_path, name, encoding, words):
    content = f"text,label\n{words},a\n".encode(encoding)
    (tmp_path / "shards").mkdir()
    (tmp_path / name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
    source = tmp_path / name.partition("/")[0]
    assert kdc.read_utterances(source, encoding=encoding) == [kdc.Utterance(words, "a")]
    assert sources.read_records(source, encoding=encoding) == [kdc.Utterance(words, "a")]
    with pytest.raises(DataError, match=r"not UTF-8 text.*--encoding"):
        read_utterances(source)


def test_a_log_is_read_in_a_named_encoding(tmp_path):
    log = tmp_path / "chat.log"
    log.write_bytes("[10:00] <zoë> déjà vu\n[10:01] <bo> oui\n".encode("latin-1"))
    assert [sent.text for sent in iter_messages(log, encoding="latin-1")] == ["déjà vu", "oui"]
    assert kdc.read_conversations(log, encoding="latin-1")[0].messages[0].speaker == "zoë"


def test_the_encoding_holds_after_a_long_start_of_ascii(tmp_path):
    (tmp_path / "a.txt").write_bytes(b"hello\n" * 20_000 + b"caf\xe9\n")
    assert read_utterances(tmp_path / "a.txt", encoding="cp1252")[-1].text == "café"


def test_a_byte_order_mark_overrides_the_encoding(tmp_path):
    (tmp_path / "a.txt").write_text("café\n", "utf-8-sig")
    assert read_utterances(tmp_path / "a.txt", encoding="cp1252") == [kdc.Utterance("café")]


@pytest.mark.parametrize("encoding", ["ansi-x", "base64", "rot13", "a\0"])
def test_an_unknown_encoding_is_refused(tmp_path, encoding):
    (tmp_path / "a.txt").write_text("hello\n")
    with pytest.raises(KdcError, match="there is no encoding"):
        read_utterances(tmp_path / "a.txt", encoding=encoding)
