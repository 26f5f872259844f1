"""Two-party dialogues, split anew by dialogue."""

from operator import attrgetter

from benchmarks.corpora.splits import divide, split_files

SGD_FILES = {"dev": 20, "test": 34, "train": 127}
# The published figures were measured without these files, and without a twentieth of the others' dialogues.
SGD_LEFT_OUT = {
    "dev": {15, 17, 18},
    "test": {12, 16, 19, 22, 23, 26, 27, 28, 29, 31},
    "train": {37, *range(52, 57), 58, 60, 66, 68, *range(70, 86), 93, 94, 104, 117, 118},
}
SGD_BUCKETS = ["dev", "test", None, *["train"] * 17]
KDCONV_FILES = [f"{topic}/{name}.json" for topic in ("film", "music", "travel") for name in ("dev", "test")]


def sgd_routing(source):
    """A row for each user's turn. `enabled` is the services used earlier in its dialogue."""
    splits = divide(_records(source, "routing", sgd_files()), attrgetter("group"), SGD_BUCKETS)
    return split_files({split: list(map(_request, rows)) for split, rows in splits.items()})


def sgd_chat(source):
    return _conversations(_records(source, "chat", sgd_files()), SGD_BUCKETS)


def kdconv(source):
    """The official dev and test files only."""
    return _conversations(_records(source, "all", KDCONV_FILES), ["dev", "test", *["train"] * 8])


def sgd_files():
    return [
        f"{split}/dialogues_{number:03d}.json"
        for split, count in SGD_FILES.items()
        for number in range(1, count + 1)
        if number not in SGD_LEFT_OUT[split]
    ]


def _records(source, config, names):
    builder, files = source.originals(config)
    found = {f"{path.parent.name}/{path.name}": (path, split) for split in files for path in files[split]}
    source.require(name for name in names if name not in found)
    for path, split in map(found.get, names):
        yield from builder.records([path], split)


def _request(row):
    return {"text": row.text, "label": row.label, "enabled": row.enabled, "history": row.history}


def _conversation(chat):
    return {
        "id": chat.id,
        "messages": [{"speaker": each.speaker, "text": each.text} for each in chat.messages],
    }


def _conversations(chats, buckets):
    splits = divide(chats, attrgetter("id"), buckets)
    return split_files({split: list(map(_conversation, rows)) for split, rows in splits.items()})
