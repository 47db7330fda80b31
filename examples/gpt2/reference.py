"""GPT-2 in NumPy, to check the kernels against."""

from collections.abc import Sequence

import numpy as np
from checkpoint import Checkpoint, Floats


def _apply_layer_norm(model: Checkpoint, name: str, x: Floats) -> Floats:
    centred = x - x.mean(axis=-1, keepdims=True)
    scaled = centred / np.sqrt(x.var(axis=-1, keepdims=True) + model.sizes.epsilon)
    return scaled * model[f"{name}.weight"] + model[f"{name}.bias"]


def _apply_linear(model: Checkpoint, name: str, x: Floats) -> Floats:
    return x @ model[f"{name}.weight"].astype(np.float32) + model[f"{name}.bias"]


def _apply_attention(qkv: Floats, heads: int) -> Floats:
    length = len(qkv)
    queries, keys, values = qkv.reshape(length, 3, heads, -1).transpose(1, 2, 0, 3)
    scores = queries @ keys.transpose(0, 2, 1) / queries.shape[-1] ** 0.5
    scores[:, ~np.tri(length, dtype=np.bool_)] = -np.inf
    weights = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return (weights / weights.sum(axis=-1, keepdims=True) @ values).transpose(1, 0, 2).reshape(length, -1)


def _apply_gelu(x: Floats) -> Floats:
    return 0.5 * x * (1 + np.tanh((2 / np.pi) ** 0.5 * (x + 0.044715 * x**3)))


def compute_features(model: Checkpoint, tokens: Sequence[int]) -> Floats:
    """Returns the last layer's normalized output at each position."""
    x = model["wte.weight"][list(tokens)].astype(np.float32) + model["wpe.weight"][: len(tokens)]
    for layer in (f"h.{number}" for number in range(model.sizes.layers)):
        qkv = _apply_linear(model, f"{layer}.attn.c_attn", _apply_layer_norm(model, f"{layer}.ln_1", x))
        x = x + _apply_linear(model, f"{layer}.attn.c_proj", _apply_attention(qkv, model.sizes.heads))
        hidden = _apply_gelu(_apply_linear(model, f"{layer}.mlp.c_fc", _apply_layer_norm(model, f"{layer}.ln_2", x)))
        x = x + _apply_linear(model, f"{layer}.mlp.c_proj", hidden)
    return _apply_layer_norm(model, "ln_f", x)


def predict_tokens(model: Checkpoint, tokens: Sequence[int]) -> list[int]:
    """Returns the most likely token after each position."""
    scores = compute_features(model, tokens) @ model["wte.weight"].astype(np.float32).T
    return scores.argmax(axis=-1).tolist()
