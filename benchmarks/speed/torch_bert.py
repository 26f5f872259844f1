"""MiniLM in PyTorch's own ops, with frozen word vectors and no dropout."""

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch.nn.functional import gelu, layer_norm, linear, scaled_dot_product_attention

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
WIDTH, _LAYERS, _HEADS = 384, 6, 12


class MiniLM(torch.nn.Module):
    def __init__(self):
        super().__init__()
        saved = load_file(hf_hub_download(MINILM, "model.safetensors"))
        self.weights = torch.nn.ParameterDict(
            {
                name.replace(".", "_"): torch.nn.Parameter(values, requires_grad="_embeddings" not in name)
                for name, values in saved.items()
                if values.is_floating_point() and "pooler" not in name
            }
        )

    def dense(self, name, states):
        return linear(states, self.weights[f"{name}_weight"], self.weights[f"{name}_bias"])

    def norm(self, name, states):
        scale, bias = (self.weights[f"{name}_LayerNorm_{part}"] for part in ("weight", "bias"))
        return layer_norm(states, [WIDTH], scale, bias, 1e-12)

    def forward(self, ids):
        words, places, types = (
            self.weights[f"embeddings_{kind}_embeddings_weight"]
            for kind in ("word", "position", "token_type")
        )
        states, seen = self.norm("embeddings", words[ids] + places[: ids.shape[1]] + types[0]), ids > 0
        for layer in (f"encoder_layer_{number}" for number in range(_LAYERS)):
            heads = (
                self.dense(f"{layer}_attention_self_{part}", states)
                .unflatten(2, (_HEADS, -1))
                .transpose(1, 2)
                for part in ("query", "key", "value")
            )
            read = scaled_dot_product_attention(*heads, seen[:, None, None]).transpose(1, 2).flatten(2)
            states = self.norm(
                f"{layer}_attention_output", states + self.dense(f"{layer}_attention_output_dense", read)
            )
            hidden = gelu(self.dense(f"{layer}_intermediate_dense", states))
            states = self.norm(f"{layer}_output", states + self.dense(f"{layer}_output_dense", hidden))
        return states
