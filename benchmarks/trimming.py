"""How well `kdc.select` and `kdc.trim` keep what the last message needs, and how fast they are.

    python -m benchmarks.trimming DATA [recall budget steps tokens speed growth]

It needs the word vectors in Hugging Face's cache, and the `benchmarks` extra for the peers.
"""

import json
import os
import random
import re
import resource
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from itertools import pairwise, takewhile
from multiprocessing import get_context
from pathlib import Path
from statistics import median

import numpy as np

import kdc
from benchmarks import trimming_cases as cases
from benchmarks.common import arguments, command, table
from kdc.hub import ENGLISH
from kdc.prompts import read_prompt
from kdc.trimming import download, estimate_tokens
from kdc.trimming.tokens import Counter as TokenCounter
from kdc.trimming.vectors import word_vectors

EMBEDDED = {}


def texts_of(messages):
    return [
        f"{each.speaker}: {each.text}" if each.speaker else each.text
        for each in read_prompt(messages).entries
    ]


@cache
def stems(text):
    return Counter(word[:5] for word in re.findall(r"\w+", text.lower()))


def bm25(texts):
    """On five-letter stems, with k1 = 1.2 and b = 0.75."""
    *earlier, query = map(stems, texts)
    counts = np.array([[each[stem] for stem in query] for each in earlier])
    lengths, holders = np.array([each.total() for each in earlier]), (counts > 0).sum(0)
    damping = 1.2 * (0.25 + 0.75 * lengths / lengths.mean())
    return (
        2.2
        * counts
        / (counts + damping[:, None])
        @ np.log1p((len(earlier) - holders + 0.5) / (holders + 0.5))
    )


@cache
def encoder():
    """int8 MiniLM on ONNX Runtime, which reads 256 word pieces as sentence-transformers has it do."""
    from benchmarks.speed.measuring import CORES
    from benchmarks.speed.onnx_router import OnnxRouter

    return OnnxRouter([], CORES, most_pieces=256)


def minilm(texts):
    if new := sorted(set(texts) - EMBEDDED.keys()):
        EMBEDDED.update(zip(new, encoder().embed(new), strict=True))
    return np.array([EMBEDDED[text] for text in texts[:-1]]) @ EMBEDDED[texts[-1]]


def fused(texts):
    ranks = [np.argsort(np.argsort(-scorer(texts), kind="stable")) for scorer in (bm25, minilm)]
    return sum(1 / (60 + rank) for rank in ranks)


def by(scorer):
    return lambda messages, keep: np.argsort(scorer(texts_of(messages)), kind="stable")[::-1][:keep].tolist()


SELECTORS = {
    "The latest": lambda messages, keep: range(len(messages) - 1)[-keep:],
    "The first and the latest": lambda messages, keep: [0, *range(len(messages) - 1)[::-1]][:keep],
    "BM25": by(bm25),
    "MiniLM": by(minilm),
    "Both, by reciprocal rank": by(fused),
    "kdc, by the words alone": lambda messages, keep: kdc.select(messages, keep, pretrained=None),
    "kdc": kdc.select,
}


def percents(found, sample):
    """Of all the cases, and in brackets of those held out."""
    held = [each for each, case in zip(found, sample, strict=True) if case.held_out]
    return f"{100 * np.mean(found):.1f} ({100 * np.mean(held):.1f})"


def recall(data):
    samples = {
        "locomo, 10 kept": (cases.locomo(data), 10),
        "cast2020, 2 kept": (cases.cast(data), 2),
        "Facts, 3 kept": (cases.facts(data), 3),
        "Follow-ups, 1 kept": (cases.follow_ups(data), 1),
    }

    def measure(selector, sample, keep):
        found = [len(case.needed & {*selector(case.messages, keep)}) / len(case.needed) for case in sample]
        return percents(found, sample)

    rows = [[name, *(measure(each, *s) for s in samples.values())] for name, each in SELECTORS.items()]
    sizes = [f"{len(sample)} ({sum(case.held_out for case in sample)})" for sample, _ in samples.values()]
    table(["", *samples], [*rows, ["Cases", *sizes]])


def tokens_of(messages):
    return sum(TokenCounter(estimate_tokens, 0).entries(read_prompt(messages).entries))


def budget(data):
    """The facts that stay in 1,000 tokens, of the conversations that have more."""
    sample = [case for case in cases.facts(data) if tokens_of(case.messages) > 1_000]

    def latest(messages):
        return list(takewhile(lambda i: tokens_of(messages[i:]) <= 1_000, range(len(messages))[::-1]))

    def trimmed(messages):
        kept = set(map(id, kdc.trim(messages, 1_000)))
        return [index for index, message in enumerate(messages) if id(message) in kept]

    found = {each: [case.needed <= set(each(case.messages)) for case in sample] for each in (latest, trimmed)}
    table(
        ["Cases", "The latest", "kdc.trim"],
        [[len(sample), *(percents(each, sample) for each in found.values())]],
    )


def common_start(before, after):
    return [one for one, _ in takewhile(lambda pair: pair[0] is pair[1], zip(before, after, strict=False))]


def steps(data):
    """The share of each request's tokens that repeat the start of the one before, over 300 turns."""
    messages, rows = cases.Filler(data).exchanges(500), []
    for step in (0, 500, 1_000, 2_000):
        sent = [kdc.trim(messages[:end], 4_000, step=step) for end in range(399, 1_000, 2)]
        shared = sum(tokens_of(common_start(*pair)) for pair in pairwise(sent))
        total = sum(map(tokens_of, sent[1:]))
        rows.append([step, round(100 * shared / total), round(total / 300)])
    table(["`step`", "Repeated prefix, %", "Mean tokens"], rows)


def tokens(data):
    """The estimate as a multiple of a tokenizer's count."""
    from tokenizers import Tokenizer

    languages = {}
    for row in cases.rows(data, "xsid"):
        languages.setdefault(f"xsid, {row['language']}", []).append(row["text"])
    samples = {
        "English chat": [message["text"] for message in cases.rows(data, "locomo")[0]["messages"]],
        "Chinese chat": [each["text"] for chat in cases.rows(data, "kdconv") for each in chat["messages"]],
        "Python": [file.read_text() for file in sorted(Path(kdc.__file__).parent.glob("readers/*.py"))],
        "JSON": [json.dumps(row) for row in cases.rows(data, "sgd-routing")[:500]],
        **dict(sorted(languages.items())),
    }
    names = ("openai-community/gpt2", "HuggingFaceTB/SmolLM2-135M-Instruct")
    counters = [Tokenizer.from_pretrained(name).compile() for name in names]
    texts = {name: "\n".join(sample) for name, sample in samples.items()}
    rows = [
        [n, *(estimate_tokens(text) / len(each.encode(text).ids) for each in counters)]
        for n, text in texts.items()
    ]
    table(["", *names], rows)


def long_chat(data, count):
    """Messages of 200 words from sgd-chat, no two alike."""
    other = cases.Filler(data)
    return [cases.said(("user", "assistant")[n % 2], f"{other.words(199)} m{n}") for n in range(count)]


def varied_chat(_, count):
    """The slowest case, in which nearly every word of the vocabulary occurs."""
    vocabulary, choices = list(filter(str.isalpha, word_vectors(ENGLISH).rows)), random.Random(0).choices
    return [
        cases.said(("user", "assistant")[n % 2], " ".join(choices(vocabulary, k=200))) for n in range(count)
    ]


def seconds(run, *inputs):
    start = time.perf_counter()
    run(*inputs)
    return time.perf_counter() - start


def turns(data, count, chat=long_chat):
    """Seconds to load the vectors, for a first trim and for each next one, and the megabytes gained."""
    messages = chat(data, count + 21)
    loading = seconds(kdc.select, ["a", "b"], 1)
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    first, *later = (seconds(kdc.trim, messages[:end], 8_000) for end in range(count + 1, count + 22, 2))
    return (
        loading,
        first,
        median(later),
        (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) // 1024,
    )


def afresh(run, *inputs):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(run, *inputs).result()


def speed(data):
    loading, first, later, _ = np.median([afresh(turns, data, 1_000) for _ in range(5)], 0)
    with tempfile.NamedTemporaryFile("w", suffix=".json") as file:
        json.dump(long_chat(data, 21), file)
        file.flush()
        starting = median(command("trim", file.name, "--max-tokens", 2_000)[1] for _ in range(5))
    texts = texts_of(long_chat(data, 1_001))
    encoder().embed(texts[:16])
    rows = {
        "int8 MiniLM embeds the messages": seconds(encoder().embed, texts),
        "BM25 in Python scores them": seconds(bm25, texts),
        "A first `trim`": first,
        "The next turn's `trim`": later,
        "The same, with words drawn evenly from the whole vocabulary": afresh(
            turns, data, 1_000, varied_chat
        )[2],
        "Loading the word vectors, once": loading,
        "`kdc trim` on 21 messages, from start to exit": starting,
    }
    table(
        [f"Load {os.getloadavg()[0]:.1f}", "ms"],
        [[name, round(1_000 * each, 1)] for name, each in rows.items()],
    )


def growth(data):
    rows = [[count, *afresh(turns, data, count)[1:]] for count in (1_000, 10_000, 100_000)]
    table(
        [
            f"Messages, at load {os.getloadavg()[0]:.1f}",
            "A first `trim`, s",
            "The next, s",
            "Memory gained, MB",
        ],
        rows,
    )


if __name__ == "__main__":
    PARTS = {part.__name__: part for part in (recall, budget, steps, tokens, speed, growth)}
    parser = arguments(__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}; by default all")
    given = parser.parse_args()
    download()
    for name in given.parts or PARTS:
        PARTS[name](given.data)
