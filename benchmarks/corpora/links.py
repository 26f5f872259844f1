"""Group chats, with the messages that each one replies to."""

from benchmarks.corpora.splits import split_files


def ubuntu_irc(source):
    """The official splits' ASCII logs and their annotations, unchanged."""
    _, files = source.originals()
    logs, annotations = (
        {
            f"{path.parent.name}/{path.name.removesuffix(ending)}": path
            for paths in files.values()
            for path in paths
            if path.name.endswith(ending)
        }
        for ending in (".ascii.txt", ".annotation.txt")
    )
    source.require(f"the other half of {name}" for name in sorted(logs.keys() ^ annotations.keys()))
    return {
        f"{path.parent.name}/{path.name}": path.read_bytes()
        for path in (*logs.values(), *annotations.values())
    }


def molweni(source):
    """The official dev chats, with discourse parents. The first message starts a thread."""
    chats = []
    for chat in source.json("DP/dev.json"):
        messages = [{"speaker": edu["speaker"], "text": edu["text"]} for edu in chat["edus"]]
        links = {(link["x"], link["y"]) for link in chat["relations"] if link["x"] < link["y"]}
        for parent, child in sorted({(0, 0), *links}):
            messages[child].setdefault("parents", []).append(parent)
        chats.append({"id": chat["id"], "messages": messages})
    return split_files({"dev": chats})
