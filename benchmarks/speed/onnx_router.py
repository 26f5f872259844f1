"""MiniLM in int8 on ONNX Runtime, with a linear head and a bonus for enabled skills.

The head's weights are random, which costs the same. A batch is sorted by length and run in parts, so that
little goes to padding.
"""

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from threadpoolctl import threadpool_limits
from tokenizers import Tokenizer, Truncation

from benchmarks.speed.measuring import CORES
from benchmarks.speed.workloads import batched, routing_figures

MINILM = "Xenova/all-MiniLM-L6-v2"
_WIDTH, _PART, _TOP = 384, 16, 5


class OnnxRouter:
    def __init__(self, domains, threads, most_pieces=128):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        self.session = onnxruntime.InferenceSession(
            hf_hub_download(MINILM, "onnx/model_quantized.onnx"), options
        )
        tokenizer = Tokenizer.from_file(hf_hub_download(MINILM, "tokenizer.json"))
        tokenizer.padding, tokenizer.truncation = None, Truncation(most_pieces)
        self.tokenizer = tokenizer.compile()
        self.domains, self.numbers = np.array(domains), {name: n for n, name in enumerate(domains)}
        self.head = np.random.default_rng(0).standard_normal((_WIDTH, len(domains)), np.float32)

    def embed(self, texts):
        pieces = [each.ids for each in self.tokenizer.encode_batch(texts)]
        vectors = np.empty((len(texts), _WIDTH), np.float32)
        for part in batched(sorted(range(len(texts)), key=lambda number: len(pieces[number])), _PART):
            ids = np.array([pieces[n] + [0] * (len(pieces[part[-1]]) - len(pieces[n])) for n in part])
            inputs = {"input_ids": ids, "attention_mask": np.sign(ids), "token_type_ids": 0 * ids}
            vectors[part] = self.session.run(None, inputs)[0].sum(1, where=ids[..., None] > 0)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    def route(self, rows):
        logits = self.embed([row["text"] for row in rows]) @ self.head
        for scores, row in zip(logits, rows, strict=True):
            scores[[self.numbers[name] for name in row["enabled"]]] += 1
        best = np.argpartition(-logits, _TOP)[:, :_TOP]
        return self.domains[best], np.take_along_axis(logits, best, 1)


def route(bench):
    """Each figure is that of the better of one thread and all."""
    rows, runs = bench.records("skills-70", "test"), []
    domains = sorted({name for row in rows for name in (row["label"], *row.get("enabled", ()))})
    with threadpool_limits(1, "blas"):  # Its idle threads would spin against the session's.
        for router in (OnnxRouter(domains, threads) for threads in {1, CORES}):
            runs.append(routing_figures(bench, lambda row, own=router: own.route([row]), router.route))
    return {name: (min if name.endswith("ms") else max)(run[name] for run in runs) for name in runs[0]}
