"""Reply links on ubuntu-irc beside the baselines, and context selection in mixed two-party chats."""

import random
import re
from dataclasses import replace

import numpy as np
import tensorflow as tf
from common import arguments, built, command, once, splits, table

import kdc
from kdc.answers import Link
from kdc.evaluation.threads import link_figures, selection_recall
from kdc.hub import ENGLISH
from kdc.linking.features.chat import Chat
from kdc.linking.lookback import Lookback
from kdc.linking.predictor import features_of
from kdc.routing.initialization.encoding import TextEncoder

PARTS = ("rules", "labelled", "unlabelled", "paper", "mixed", "molweni")
FIGURES = ("link_f1", "vi", "one_to_one", "exact_f1", "kept")
KEEP = 5


def scored(logs, parents_of, kept_for=None):
    """`parents_of(messages)` gives a parent for each, and `kept_for(messages, index)` what one keeps."""
    links = [[Link(i, parent, 0, 1.0) for i, parent in enumerate(parents_of(log.messages))] for log in logs]
    figures = link_figures(logs, links)
    if kept_for:
        kept = [
            [
                kept_for(log.messages, i) if set(m.parents or ()) - {i} else ()
                for i, m in enumerate(log.messages)
            ]
            for log in logs
        ]
        figures["kept"] = selection_recall(logs, kept)
    return figures


def earlier(messages, index, reach=100):
    return [i for i in range(index - 1, max(index - reach, 0) - 1, -1) if not messages[i].role]


def previous(messages):
    return [i if m.role else next(iter(earlier(messages, i)), i) for i, m in enumerate(messages)]


def three_rules(messages):
    """The latest message by a user whom this one names; else by, or naming, its speaker; else a start."""
    names = [set(re.split(r"[\s:,]+", message.text.lower())) for message in messages]
    speakers = [(message.speaker or "").lower() for message in messages]

    def parent(index):
        before, me = earlier(messages, index), speakers[index]
        named = (i for i in before if speakers[i] != me and speakers[i] in names[index])
        mine = (i for i in before if speakers[i] == me or me in names[i])
        return next(named, next(mine, index))

    return [i if message.role else parent(i) for i, message in enumerate(messages)]


def cues(model):
    """The guess that a linker starts from."""

    def parents(messages):
        features = {name: tf.constant([column]) for name, column in features_of(messages).items()}
        chat = Chat.of(**features, most=len(messages))
        inputs = model.preprocessor.extract(chat, Lookback(chat.messages.places, model.settings.window))
        return np.arange(len(messages)) - inputs["prior"].numpy().argmax(1)

    return parents


def linker(logs, model, change=None):
    if change:
        logs = [kdc.Conversation(change(log.messages)) for log in logs]
    kept_for = None if change else lambda messages, index: model.select(messages[: index + 1], KEEP)
    return scored(logs, lambda messages: [link.parent for link in model.link(messages)], kept_for)


def without(field):
    return lambda messages: [replace(message, **{field: None}) for message in messages]


def renamed(messages):
    """Every speaker, the bots too, gets a random name, also wherever a message spells it out."""
    draw, speakers = random.Random(0), sorted({m.speaker.lower() for m in messages if m.speaker})
    names = {speaker: "".join(draw.choices("bcdfghjklmnpqrstvwxz", k=8)) for speaker in speakers}
    word = re.compile(r"[^\s:,.!?>]+")
    return [
        replace(
            message,
            speaker=message.speaker and names[message.speaker.lower()],
            text=word.sub(lambda found: names.get(found[0].lower(), found[0]), message.text),
        )
        for message in messages
    ]


def trained(irc, model, *options):
    _, seconds = command("train", "links", irc / "train", "--dev", irc / "dev", "-o", model, *options)
    return {"seconds": seconds}


def papers_attention(irc, logs):
    """ABDCS, trained for an epoch on what people said. System lines link to themselves."""
    spoken = [
        kdc.Conversation([kdc.Message(m.text) for m in log.messages if not m.role])
        for log in kdc.read_conversations(irc / "train")
    ]
    model = kdc.DialogueModel.from_examples(spoken, variant="abdcs", epochs=1)
    model.fit(model.dataset(spoken, shuffle=True), verbose=0)
    parents, kept = {}, {}
    for messages in (log.messages for log in logs):
        said = [i for i, message in enumerate(messages) if not message.role]
        found = model.attention([messages[i] for i in said])
        chosen = {i: said[parent] for i, parent in zip(said, found.parents, strict=True)}
        parents[id(messages)] = [chosen.get(i, i) for i in range(len(messages))]
        for i, row in zip(said, found.attention, strict=True):
            kept[id(messages), i] = [said[j] for j in np.argsort(row)[::-1][:KEEP]]
    return scored(
        logs, lambda messages: parents[id(messages)], lambda messages, i: kept.get((id(messages), i), ())
    )


def mix(dialogues):
    """Pairs of dialogues, with their turns shuffled together in order, and each turn's dialogue."""
    draw = random.Random(0)
    dialogues = draw.sample(dialogues, len(dialogues))
    for pair in zip(dialogues[::2], dialogues[1::2], strict=False):
        owners = [number for number, dialogue in enumerate(pair) for _ in dialogue.messages]
        draw.shuffle(owners)
        turns = [iter(dialogue.messages) for dialogue in pair]
        yield [next(turns[owner]) for owner in owners], np.array(owners)


def mixed(folder, split, saved):
    train, dev, test = splits(folder, kdc.read_conversations)
    if not saved.exists():
        logs = [kdc.Conversation(messages) for messages, _ in mix(train)]
        model = kdc.ReplyLinker.from_examples(logs, unlabelled=True)
        model.fit(model.dataset(logs, shuffle=True), verbose=0)
        model.save(saved)
    model = kdc.load(saved)
    encoder, draw, shares = TextEncoder.pretrained(ENGLISH), random.Random(0), {}
    for messages, owners in mix(dev if split == "dev" else test):
        vectors, _ = encoder.encode([message.text for message in messages])
        for where, last in {"cut": draw.randrange(KEEP, len(owners)), "whole": len(owners) - 1}.items():
            for keep in (1, 3, KEEP):
                for name, kept in {
                    "The last K": range(last - keep, last),
                    "The K nearest by MiniLM": np.argsort(vectors[:last] @ vectors[last])[-keep:],
                    "kdc, no labels": model.select(messages[: last + 1], keep),
                }.items():
                    share = 100 * np.mean(owners[list(kept)] == owners[last])
                    shares.setdefault(name, {}).setdefault(f"{where}, K = {keep}", []).append(share)
    return {name: {key: np.mean(values) for key, values in row.items()} for name, row in shares.items()}


def molweni(path):
    """The chats are overlapping stretches of a log, so most test messages stand in a training chat too."""
    chats = kdc.read_conversations(path)
    train, test = chats[:400], chats[400:]
    seen = {message.text for chat in train for message in chat.messages}
    model = kdc.ReplyLinker.from_examples(train)
    model.fit(train, verbose=0)
    replies = [
        (message.text not in seen, link.index - 1 in message.parents, link.parent in message.parents)
        for chat in test
        for message, link in zip(chat.messages, model.link(chat), strict=True)
        if link.index and message.parents
    ]
    new, *right = np.array(replies).T
    return {
        name: [100 * found.mean(), 100 * found[new].mean(), len(new), int(new.sum())]
        for name, found in zip(("The previous message", "kdc"), right, strict=True)
    }


def main():
    parser = arguments(__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--split", choices=("dev", "test"), default="test")
    options = parser.parse_args()
    irc, runs, rows = built(options.data, "ubuntu-irc"), options.runs, {}
    logs = kdc.read_conversations(irc / options.split)

    def row(name, run, *inputs):
        rows[name] = once(runs, f"links {options.split} {name}", run, *inputs)

    def model_of(name, *flags):
        print(name, once(runs, f"links {name}", trained, irc, runs / f"links-{name}.keras", *flags))
        return kdc.load(runs / f"links-{name}.keras")

    if "rules" in options.parts:
        row("The previous message", scored, logs, previous, lambda messages, i: earlier(messages, i)[:KEEP])
        row("Three rules", scored, logs, three_rules)
    if "paper" in options.parts:
        row("The paper's attention", papers_attention, irc, logs)
    if "unlabelled" in options.parts:
        model = model_of("unlabelled", "--unlabelled")
        row("kdc's cues, untrained", scored, logs, cues(model))
        row("kdc, no labels", linker, logs, model)
    if "labelled" in options.parts:
        model = model_of("labelled")
        row("kdc", linker, logs, model)
        row("kdc, speakers renamed", linker, logs, model, renamed)
        row("kdc, times removed", linker, logs, model, without("time"))
        row("kdc, speakers removed", linker, logs, model, without("speaker"))
    table(
        ["ubuntu-irc", *FIGURES],
        [[name, *(found.get(key, "") for key in FIGURES)] for name, found in rows.items()],
    )
    if "molweni" in options.parts:
        found = once(runs, "links molweni", molweni, built(options.data, "molweni") / "dev.jsonl.gz")
        table(["Parents found, %", "All", "New texts", "Of", "Of"], [[n, *row] for n, row in found.items()])
    if "mixed" in options.parts:
        found = once(
            runs,
            f"links {options.split} mixed",
            mixed,
            options.data / "sgd-chat",
            options.split,
            runs / "links-mixed.keras",
        )
        table(
            ["From its own dialogue, %", *next(iter(found.values()))],
            [[n, *r.values()] for n, r in found.items()],
        )


if __name__ == "__main__":
    main()
