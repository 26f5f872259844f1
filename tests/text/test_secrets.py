"""No vocabulary holds a string that only one source has, nor a long number."""

import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

import kdc
from kdc.text.characters import UNKNOWN
from kdc.text.conversations import count_spoken_words
from kdc.text.vocabulary import count_words, learn_pieces

PASSWORD, PIN = "Zq7xK9pLw2Vb", "738291"
PUBLIC = [kdc.Utterance(text, "vet") for text in ("book the vet", "call the vet", "find a vet")]


def leaked(pieces, *secrets):
    """The pieces, longer than a character, that are part of a secret."""
    return [p for p in map(str.strip, pieces) if len(p) > 1 and any(p.lower() in s.lower() for s in secrets)]


def talk(*texts, speakers="ab"):
    return kdc.Conversation([kdc.Message(text, speakers[n % len(speakers)]) for n, text in enumerate(texts)])


@given(
    st.lists(st.tuples(st.lists(st.text("abc1", min_size=1, max_size=6)).map(" ".join), st.integers(0, 3)))
)
def test_every_longer_piece_has_two_sources_and_every_character_is_kept(texts):
    pieces = learn_pieces(count_words(texts), 100)
    for piece in pieces:
        assert len(piece.strip()) == 1 or len({n for text, n in texts if piece in f" {text}"}) > 1
        assert piece.count("1") < 4
    assert set("".join(pieces)) | {" "} == set("".join(text for text, _ in texts)) | {" "}


@pytest.mark.parametrize("number", ["4111111111111111", "4539 1488 0343 6467", "GB29NWBK6016", "٤٥٣٩١٤٨٨"])
def test_no_part_of_a_long_number_is_kept_however_many_sources_have_it(number):
    pieces = learn_pieces(count_words((f"card {number} at 25", n) for n in range(9)), 100)
    assert not leaked(pieces, number)
    assert {" card", " 25"} <= set(pieces)


SECRET_ROWS = {
    "one row": [kdc.Utterance(f"vet password {PASSWORD}, yes {PASSWORD} {PASSWORD}", "vet")],
    "copies of a row": [kdc.Utterance(f"vet password {PASSWORD}", "vet")] * 3,
    "one group": [kdc.Utterance(f"{n} {PASSWORD}", "vet", group="ann") for n in range(3)],
    "a row and its history": [kdc.Utterance(f"yes {PASSWORD}", "vet", history=[PASSWORD, f"{PASSWORD}?"])],
    "one dialogue": [
        kdc.Utterance(f"it is {PASSWORD}", "vet"),
        kdc.Utterance(f"yes {PASSWORD}", "vet", history=[f"it is {PASSWORD}", f"{PASSWORD}?"]),
    ],
}


@pytest.mark.parametrize("case", SECRET_ROWS)
def test_a_router_keeps_no_secret_and_still_reads_it(new_router, case):
    tokenizer = new_router(PUBLIC + SECRET_ROWS[case]).tokenizer
    assert not leaked(tokenizer.pieces, PASSWORD)
    assert " vet" in tokenizer.pieces
    assert UNKNOWN not in tokenizer([PASSWORD]).numpy()


def test_one_group_for_all_rows_leaves_a_vocabulary(new_router):
    rows = [kdc.Utterance(row.text, row.label, group="web") for row in PUBLIC]
    assert " vet" in new_router(rows).tokenizer.pieces


def test_word_vectors_bring_in_no_rare_word(new_router, tmp_path, monkeypatch):
    monkeypatch.setattr("kdc.routing.initialization.vectors.SPARE_WORDS", 1)
    (path := tmp_path / "vectors.txt").write_text("the 1 2\nvet 3 4\nhunter 5 6\n")
    model = new_router([*PUBLIC, kdc.Utterance("hunter", "vet")], vectors=path)
    assert not leaked(model.tokenizer.pieces, "hunter")


def test_no_file_of_a_router_that_was_added_to_holds_a_secret(new_router, tmp_path):
    texts = [
        "book the vet for my dog",
        f"vet portal password is {PASSWORD}",
        f"vet said pin {PIN}, yes {PIN}",
    ]
    old = new_router([kdc.Utterance("rain today", "sky"), kdc.Utterance("wake me", "alarm")], encoder="sum")
    grown = old.add([kdc.Utterance(text, "vet") for text in texts])
    assert " vet" in grown.tokenizer.pieces
    assert not leaked(grown.tokenizer.pieces, PASSWORD, PIN)
    grown.save(tmp_path / "grown.keras")
    with zipfile.ZipFile(tmp_path / "grown.keras") as archive:
        saved = [archive.read(name) for name in archive.namelist()]
    saved += [path.read_bytes() for path in grown.export(tmp_path / "served").rglob("*") if path.is_file()]
    assert b"vet" in b"".join(saved)
    assert not [
        secret for secret in (PASSWORD.lower(), PIN, "portal") if secret.encode() in b"".join(saved).lower()
    ]


QUOTED = [f"it is {PASSWORD}", f"you said {PASSWORD}", f"yes {PASSWORD}"]
CHATTER = [f"hello there {n % 7}" for n in range(400)]


@pytest.mark.parametrize(
    "conversations",
    [
        [talk(*QUOTED), talk("hello"), talk("oh hello")],
        [talk(*QUOTED), talk(*QUOTED), talk(*QUOTED[:2]), talk("hello"), talk("oh hello")],
        [talk(*CHATTER[:99], *QUOTED, *CHATTER)],
        [talk(QUOTED[0], QUOTED[1], *CHATTER[:298], QUOTED[2], *CHATTER, speakers="abcdefghij")],
    ],
    ids=["a reply repeats it", "copies and earlier states", "one long chat", "one busy log"],
)
@pytest.mark.parametrize("fold", [True, False])
def test_a_conversation_keeps_its_secret(conversations, fold):
    pieces = learn_pieces(count_spoken_words(conversations, fold), 200)
    assert not leaked(pieces, PASSWORD)
    assert " hello" in pieces


def test_dialogue_models_and_linkers_count_by_conversation(new_dialogue_model, new_linker):
    conversations = [talk(*QUOTED), talk("hello", "hi"), talk("oh hello", "hi")]
    for model in (new_dialogue_model(conversations), new_linker(conversations, unlabelled=True)):
        assert not leaked(model.tokenizer.pieces, PASSWORD)
        assert " hello" in model.tokenizer.pieces
