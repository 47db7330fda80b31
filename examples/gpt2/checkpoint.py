"""Reads a GPT-2 model: its sizes, its weights and its tokenizer."""

# Some of the libraries' arguments have no types.
# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from huggingface_hub import snapshot_download
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from tokenizers import Tokenizer

DEFAULT_MODEL = "openai-community/gpt2"
FILES = ("config.json", "model.safetensors", "tokenizer.json")
# The only values of these keys of config.json that the kernels compute.
_SUPPORTED = {
    "model_type": "gpt2",
    "activation_function": "gelu_new",
    "scale_attn_weights": True,
    "scale_attn_by_inverse_layer_idx": False,
    "tie_word_embeddings": True,
}

Floats = NDArray[np.floating[Any]]


class ModelError(Exception):
    """The message is complete and meant for the user."""


@dataclass(frozen=True)
class Sizes:
    layers: int
    embedding: int
    hidden: int
    heads: int
    vocabulary: int
    positions: int
    epsilon: float

    def list_shapes(self) -> dict[str, tuple[int, ...]]:
        """Returns the shapes of all tensors. A matrix has a row for each input."""
        embedding = self.embedding
        weights = {"ln_f": (embedding,)}
        for layer in range(self.layers):
            weights |= {
                f"h.{layer}.ln_1": (embedding,),
                f"h.{layer}.attn.c_attn": (embedding, 3 * embedding),
                f"h.{layer}.attn.c_proj": (embedding, embedding),
                f"h.{layer}.ln_2": (embedding,),
                f"h.{layer}.mlp.c_fc": (embedding, self.hidden),
                f"h.{layer}.mlp.c_proj": (self.hidden, embedding),
            }
        tables = {"wte.weight": (self.vocabulary, embedding), "wpe.weight": (self.positions, embedding)}
        biases = {f"{name}.bias": shape[-1:] for name, shape in weights.items()}
        return tables | biases | {f"{name}.weight": shape for name, shape in weights.items()}


def _locate_model(model: str) -> Path:
    if Path(model).exists() or model.startswith((".", "/")):
        return Path(model)
    try:
        return Path(snapshot_download(model, allow_patterns=list(FILES)))
    except Exception as error:  # the hub's client passes on those of the network's libraries
        raise ModelError(
            f"'{model}' is not a directory, and cannot be fetched from the Hugging Face Hub: {error}"
        ) from None


def _read_count(config: dict[str, Any], key: str) -> int:
    value = config.get(key)
    if type(value) is not int or value < 1:
        raise ValueError(f"'{key}' must be a positive whole number, not {value!r}")
    return value


def _parse_sizes(config: dict[str, Any]) -> Sizes:
    for key, value in _SUPPORTED.items():
        if config.get(key, value) != value:
            raise ValueError(f"'{key}' must be {value!r}, not {config[key]!r}")
    embedding = _read_count(config, "n_embd")
    heads = _read_count(config, "n_head")
    if embedding % heads:
        raise ValueError("'n_head' must divide 'n_embd'")
    epsilon = float(config.get("layer_norm_epsilon", 1e-5))
    if not 0 < epsilon < 1:
        raise ValueError(f"'layer_norm_epsilon' must be between 0 and 1, not {epsilon}")
    return Sizes(
        layers=_read_count(config, "n_layer"),
        embedding=embedding,
        hidden=_read_count(config, "n_inner") if config.get("n_inner") else 4 * embedding,
        heads=heads,
        vocabulary=_read_count(config, "vocab_size"),
        positions=_read_count(config, "n_positions"),
        epsilon=epsilon,
    )


class Checkpoint:
    """`model` is a directory, or a name on the Hugging Face Hub. With `half`, matrices are rounded to f16."""

    def __init__(self, model: str = DEFAULT_MODEL, half: bool = False) -> None:
        directory = _locate_model(model)
        if missing := [name for name in FILES if not (directory / name).is_file()]:
            raise ModelError(f"{directory} is not a model's directory: it lacks {', '.join(missing)}")
        config_path, self._weights_path, tokenizer_path = (directory / name for name in FILES)
        self.matrix_type = np.dtype(np.float16 if half else np.float32)
        try:
            config = dict(json.loads(config_path.read_text()))
            self.sizes = _parse_sizes(config)
        except (OSError, TypeError, ValueError) as error:
            raise ModelError(f"{config_path}: {error}") from None
        self.end_of_text: object = config.get("eos_token_id")
        try:
            self.tokenizer: Any = Tokenizer.from_file(str(tokenizer_path)).compile()
        except Exception as error:  # it raises no class of its own
            raise ModelError(f"{tokenizer_path}: {error}") from None
        self._shapes = self.sizes.list_shapes()
        try:
            self._file: Any = safe_open(self._weights_path, "numpy")
        except (OSError, SafetensorError) as error:
            raise ModelError(f"{self._weights_path}: {error}") from None
        self._stored_names = {name.removeprefix("transformer."): name for name in self._file.keys()}  # noqa: SIM118
        self._check_shapes()

    def _check_shapes(self) -> None:
        for name, shape in self._shapes.items():
            if name not in self._stored_names:
                raise ModelError(f"{self._weights_path} has no tensor '{name}'")
            stored = self._file.get_slice(self._stored_names[name])
            if tuple(stored.get_shape()) != shape:
                raise ModelError(
                    f"{self._weights_path}: '{name}' has the shape {stored.get_shape()}, not {list(shape)}"
                )
            if stored.get_dtype() not in ("F16", "F32", "F64"):
                raise ModelError(f"{self._weights_path}: '{name}' is {stored.get_dtype()}, and not F16, F32 or F64")

    def _get_dtype(self, name: str) -> np.dtype[Any]:
        return self.matrix_type if len(self._shapes[name]) == 2 else np.dtype(np.float32)

    @property
    def weight_bytes(self) -> int:
        return sum(int(np.prod(shape)) * self._get_dtype(name).itemsize for name, shape in self._shapes.items())

    def __getitem__(self, name: str) -> Floats:
        with np.errstate(over="ignore"):
            tensor = self._file.get_tensor(self._stored_names[name]).astype(self._get_dtype(name), copy=False)
        if not np.isfinite(tensor).all():
            raise ModelError(f"{self._weights_path}: '{name}' has numbers that are not finite as {tensor.dtype}")
        return tensor
