"""A tiny BERT with random weights, in which "drizzle" is near "rain"."""

import json
import string

import numpy as np
from safetensors.numpy import save_file

from kdc.routing.parts import SMALL_TALK

LETTERS = [*string.ascii_lowercase, "क", "ल"]
TOKENS = [
    "[PAD]",
    "[UNK]",
    "[CLS]",
    "[SEP]",
    "[MASK]",
    "rain",
    "drizzle",
    "cab",
    *("thanks", "weather", "today", "now", "play", "jazz", "!", "."),
    *{word: None for phrase in SMALL_TALK for word in phrase.split() if word != "thanks" and len(word) > 1},
    *LETTERS,
    *(f"##{c}" for c in LETTERS),
]
WIDTH = 48


def write(folder):
    random = np.random.default_rng(0)
    tables = {"word": len(TOKENS), "position": 80, "token_type": 2}
    weights = {
        f"embeddings.{name}_embeddings.weight": random.normal(size=(rows, WIDTH)) * (name == "word")
        for name, rows in tables.items()
    }
    words = weights["embeddings.word_embeddings.weight"]
    words[TOKENS.index("[CLS]")] = 0  # Or any two words would be two thirds alike.
    words[TOKENS.index("drizzle")] = words[TOKENS.index("rain")] + random.normal(0, 0.1, WIDTH)
    parts = [
        "attention.self.query",
        "attention.self.key",
        "attention.self.value",
        "attention.output.dense",
        "intermediate.dense",
        "output.dense",
    ]
    for name in ["pooler.dense", *(f"encoder.layer.0.{part}" for part in parts)]:
        weights |= {f"{name}.weight": random.normal(0, 0.02, (WIDTH, WIDTH)), f"{name}.bias": np.zeros(WIDTH)}
    for name in ("embeddings", "encoder.layer.0.attention.output", "encoder.layer.0.output"):
        weights |= {f"{name}.LayerNorm.weight": np.ones(WIDTH), f"{name}.LayerNorm.bias": np.zeros(WIDTH)}
    save_file(
        {name: value.astype("float32") for name, value in weights.items()}, folder / "model.safetensors"
    )
    sizes = {
        "vocab_size": len(TOKENS),
        "hidden_size": WIDTH,
        "intermediate_size": WIDTH,
        "max_position_embeddings": 80,
    }
    config = {
        "model_type": "bert",
        "architectures": ["BertModel"],
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
    }
    (folder / "config.json").write_text(json.dumps(config | sizes))
    (folder / "tokenizer_config.json").write_text(json.dumps({"do_lower_case": True}))
    (folder / "vocab.txt").write_text("\n".join(TOKENS), encoding="utf-8")
    return str(folder)
