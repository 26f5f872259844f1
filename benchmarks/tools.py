"""Finding tools by their descriptions, beside BM25, MiniLM and their fusion, and learning from their use."""

import re
import tempfile
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
from common import arguments, built, command, once, table
from peers import logistic_scores
from scipy import sparse
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

import kdc
from kdc.evaluation.routing import retrieval_metrics
from kdc.hub import ENGLISH
from kdc.routing.initialization.encoding import TextEncoder
from kdc.routing.tools.descriptions import whole_text

CATALOGUES = ("metatool", "bfcl-live", "bfcl-multiturn", "seal-tools")


def bm25(documents, queries, k1=1.2, b=0.75):
    """On five-letter stems, without stop words."""
    stems = {}

    def counts(text):
        words = (word for word in re.findall(r"\w+", text.lower()) if word not in ENGLISH_STOP_WORDS)
        return Counter(stems.setdefault(word[:5], len(stems)) for word in words)

    def matrix(counted):
        cells = [(row, stem, count) for row, own in enumerate(counted) for stem, count in own.items()]
        rows, columns, values = np.array(cells).T
        return sparse.coo_array((values.astype(float), (rows, columns)), (len(counted), len(stems)))

    documents, queries = map(matrix, [list(map(counts, texts)) for texts in (documents, queries)])
    lengths, having = documents.sum(1), np.bincount(documents.col, minlength=len(stems))
    idf = np.log(1 + (len(lengths) - having + 0.5) / (having + 0.5))
    damping = k1 * (1 - b + b * lengths / lengths.mean())[documents.row]
    documents.data = idf[documents.col] * documents.data * (k1 + 1) / (documents.data + damping)
    return (queries.sign() @ documents.T).toarray()


def figures(rows, scores, domains):
    return retrieval_metrics(rows, np.array(domains)[np.argsort(-scores, 1, kind="stable")[:, :5]].tolist())


def document(tool):
    return whole_text(replace(tool, description=f": {tool.description}"))


def peers(tools, rows, encode):
    documents, queries = list(map(document, tools)), [row.text for row in rows]
    scores = {"BM25": bm25(documents, queries), "MiniLM": encode(queries) @ encode(documents).T}
    scores["Fusion"] = sum(1 / (61 + np.argsort(np.argsort(-each, 1), 1)) for each in scores.values())
    return {name: figures(rows, each, [tool.domain for tool in tools]) for name, each in scores.items()}


def scored(rows, routes):
    return retrieval_metrics(rows, ([each.domain for each in route.ranked] for route in routes))


def rejected(routes):
    return 100 * np.mean([route.domain is None for route in routes])


def from_descriptions(folder, rows):
    """The time is the whole command's."""
    with tempfile.TemporaryDirectory() as scratch:
        _, seconds = command(
            "train", "domains", folder / "tools.json.gz", "-o", path := Path(scratch, "m.keras")
        )
        router = kdc.load(path)
    routes = list(router.route_all(rows))
    found = scored(rows, routes) | {"seconds": seconds, "rejected": rejected(routes)}
    if (unrelated := folder / "no-tool.jsonl.gz").exists():
        found["no-tool rejected"] = rejected(router.route_all(kdc.read_utterances(unrelated)))
    start = time.perf_counter()
    router.add([kdc.Tool("water_plants", "Water the plants in the garden.")])
    return found | {"add": time.perf_counter() - start}


def with_usage(tools, usage, dev, rows, encode):
    """All tools have their logged use, and then only every second one."""
    unused = {tool.domain for tool in tools[1::2]}
    others = [row for row in rows if unused.issuperset(row.labels)]
    router = kdc.DomainClassifier.from_tools(tools)
    found = {"Unused half, before": scored(others, router.route_all(others))}
    half = [row for row in usage if unused.isdisjoint(row.labels)]
    for name, taught, asked in (("Unused half, after", half, others), ("kdc", usage, rows)):
        model = kdc.DomainClassifier.from_examples(taught, tools=tools)
        model.fit(taught, verbose=0)
        found[name] = scored(asked, model.route_all(asked))
    found["kdc, by add"] = scored(rows, router.add(usage).route_all(rows))
    domains, described = (
        sorted(tool.domain for tool in tools),
        [kdc.Utterance(document(tool), tool.domain) for tool in tools],
    )
    _, scores = logistic_scores(usage + described, [dev, rows], domains, encode)
    return found | {"MiniLM and logistic regression": figures(rows, scores, domains)}


def main():
    parser = arguments(__doc__)
    parser.add_argument("--split", choices=("dev", "test"), default="test")
    parser.add_argument("--parts", nargs="+", choices=(*CATALOGUES, "usage"), default=(*CATALOGUES, "usage"))
    options = parser.parse_args()
    runs, encoder, found = options.runs / f"tools-{options.split}", TextEncoder.pretrained(ENGLISH), {}

    def encode(texts):
        return encoder.encode(texts, most_pieces=128)[0]

    def read(name, split=options.split):
        return kdc.read_utterances(built(options.data, f"tools/{name}") / f"{split}.jsonl.gz")

    for name in options.parts:
        folder = built(options.data, f"tools/{name}" if name in CATALOGUES else "tools/metatool")
        tools, rows = kdc.read_tools(folder / "tools.json.gz"), read(folder.name)
        if name == "usage":
            sets = read("metatool", "usage"), read("metatool", "dev"), rows
            found[name] = once(runs, name, with_usage, tools, *sets, encode)
        else:
            found[name] = once(runs, f"{name}-peers", peers, tools, rows, encode)
            found[name]["kdc"] = once(runs, name, from_descriptions, folder, rows)
    keys = ("recall5", "ndcg5", "rejected", "no-tool rejected", "seconds", "add")
    table(
        ["Data", "Method", *keys],
        [
            [name, method, *(own.get(key, "") for key in keys)]
            for name, methods in found.items()
            for method, own in methods.items()
        ],
    )


if __name__ == "__main__":
    main()
