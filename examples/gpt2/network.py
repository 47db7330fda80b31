"""Lays GPT-2 out on a mesh, and launches the kernels of kernels.cu for each token."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from checkpoint import Checkpoint, Floats

from meshcc.compiler import compile_file
from meshcc.runtime import Device, DeviceArray

_SHARE_FOR_WEIGHTS = 0.8  # of the SRAM that keys and values leave; the rest is for code, vectors and padding
_SIDE_STEP = 32  # PEs. GPT-2's sizes are multiples of 256, so few shares of a matrix then need padding.
_MIN_HEAD_SIDE = 8


def _compute_share(parts: int, total: int) -> int:
    return -(-total // parts)


def _round_up(number: int, step: int) -> int:
    return _compute_share(step, number) * step


def _pad_array(values: Floats, *shape: int) -> Floats:
    return np.pad(values, [(0, padded_size - size) for padded_size, size in zip(shape, values.shape, strict=True)])


def _choose_block(model: Checkpoint, machine: Mapping[str, Any]) -> tuple[int, int]:
    """Returns the smallest block that holds the weights, since every step crosses it, or else the whole mesh."""
    width = machine["width"]
    height = machine["height"]
    sizes = model.sizes
    cache_bytes = sizes.layers * 2 * 4 * sizes.embedding // sizes.heads  # of one position and one head
    pes = math.ceil(model.weight_bytes / max((machine["sram_bytes"] - cache_bytes) * _SHARE_FOR_WEIGHTS, 1))
    across = min(_round_up(math.isqrt(pes - 1) + 1, _SIDE_STEP), width)
    down = min(_round_up(_compute_share(across, pes), _SIDE_STEP), height)
    return min(max(across, _round_up(_compute_share(down, pes), _SIDE_STEP)), width), down


class Affine(NamedTuple):
    """A matrix or a gain, and a bias."""

    weights: DeviceArray
    bias: DeviceArray


class Layer(NamedTuple):
    before_attention: Affine
    split: Affine
    keys: DeviceArray
    values: DeviceArray
    merge: Affine
    before_mlp: Affine
    expand: Affine
    contract: Affine


class Network:
    """For a text of up to `length` tokens that starts with the `prompt`."""

    def __init__(self, model: Checkpoint, device: Device, prompt: Sequence[int], length: int) -> None:
        self._model = model
        self._device = device
        self._sizes = sizes = model.sizes
        self.block = self._width, self._height = _choose_block(model, device.machine)
        self._vector_block = self._width, min(_compute_share(self._width, sizes.embedding), self._height)
        positions = length - 1  # the last token is never read
        # Powers of two, so that texts of many lengths share their compiled kernels.
        side = max(1 << math.isqrt(positions - 1).bit_length(), _MIN_HEAD_SIDE)
        self._head_block = min(side, self._width), min(side, self._height)
        self._slots = _compute_share(math.prod(self._head_block), positions)
        image = compile_file(
            Path(__file__).with_name("kernels.cu"), defines=self._define_macros(), machine=device.machine
        )
        self._kernels = device.load(image)

        self._token_embeddings = self._upload_token_table()
        self._position_embeddings = self._upload_position_table()
        self._layers = [self._upload_layer(f"h.{number}") for number in range(sizes.layers)]
        self._last_norm = self._upload_norm("ln_f")
        self._x = self._upload_vector(np.zeros(sizes.embedding, np.float32))
        self._attended = self._upload_vector(np.zeros(sizes.embedding, np.float32))
        self._qkv = self._upload_vector(np.zeros(3 * sizes.embedding, np.float32))
        self._hidden = self._upload_vector(np.zeros(sizes.hidden, np.float32))
        # The normalised input of the next step.
        self.features = self._upload_vector(np.zeros(sizes.embedding, np.float32))
        self._position = device.to_device(np.array([-1], np.int32))
        self.tokens = device.to_device(np.pad(np.array(prompt, np.int32), (0, length - len(prompt))))

    def _define_macros(self) -> dict[str, object]:
        sizes = self._sizes
        return {
            "WIDTH": self._width,
            "HEIGHT": self._height,
            "EMBEDDING": sizes.embedding,
            "HIDDEN": sizes.hidden,
            "HEADS": sizes.heads,
            "VOCABULARY": sizes.vocabulary,
            "EPSILON": sizes.epsilon,
            "HALF": self._model.matrix_type == np.float16,
            "SLOTS": self._slots,
        }

    # Layouts.

    def _upload_tiled(self, values: Floats, share: int) -> DeviceArray:
        """Each PE gets the next `share` elements, along the rows of the block."""
        array = self._device.to_device(values.reshape(-1, self._width * share))
        array.set_layout((1, share))
        return array

    def _upload_vector(self, values: Floats) -> DeviceArray:
        """An element on each PE, with zeros for the rows and the columns of PEs that reach beyond its end."""
        return self._upload_tiled(
            _pad_array(values, _round_up(_round_up(len(values), self._height), self._width)), share=1
        )

    def _upload_token_table(self) -> DeviceArray:
        sizes = self._sizes
        tokens_per_pe = _compute_share(math.prod(self.block), sizes.vocabulary)
        rows = _round_up(sizes.vocabulary, self._width * tokens_per_pe)
        return self._upload_tiled(
            _pad_array(self._model["wte.weight"], rows, sizes.embedding), tokens_per_pe * sizes.embedding
        )

    def _upload_position_table(self) -> DeviceArray:
        table = self._model["wpe.weight"].ravel()
        share = _compute_share(math.prod(self.block), len(table))
        return self._upload_tiled(_pad_array(table, _round_up(len(table), self._width * share)), share)

    def _upload_norm(self, name: str) -> Affine:
        return Affine(
            self._upload_vector(self._model[f"{name}.weight"]), self._upload_vector(self._model[f"{name}.bias"])
        )

    def _upload_linear(self, name: str) -> Affine:
        """A row of PEs gets a run of the inputs, and a column every WIDTH-th output."""
        matrix = self._model[f"{name}.weight"]
        inputs = _compute_share(self._height, matrix.shape[0])
        outputs = _compute_share(self._width, matrix.shape[1])
        padded = _pad_array(matrix, self._height * inputs, outputs * self._width)
        shares = padded.reshape(self._height, inputs, outputs, self._width).transpose(0, 3, 2, 1)
        return Affine(self._upload_tiled(shares, outputs * inputs), self._upload_vector(self._model[f"{name}.bias"]))

    def _allocate_cache(self) -> DeviceArray:
        """The runtime lays it out, with the threads of `attend`."""
        return self._device.zeros((math.prod(self._head_block) * self._slots, self._sizes.embedding), np.float32)

    def _upload_layer(self, name: str) -> Layer:
        return Layer(
            before_attention=self._upload_norm(f"{name}.ln_1"),
            split=self._upload_linear(f"{name}.attn.c_attn"),
            keys=self._allocate_cache(),
            values=self._allocate_cache(),
            merge=self._upload_linear(f"{name}.attn.c_proj"),
            before_mlp=self._upload_norm(f"{name}.ln_2"),
            expand=self._upload_linear(f"{name}.mlp.c_fc"),
            contract=self._upload_linear(f"{name}.mlp.c_proj"),
        )

    # Launches.

    def _normalize_features(self, norm: Affine) -> None:
        self._kernels["normalise"][1, self._vector_block](self.features, self._x, *norm)

    def read(self) -> None:
        """Takes the next token through all layers."""
        kernels = self._kernels
        tables = self._token_embeddings, self._position_embeddings
        kernels["embed"][1, self._vector_block](self._x, self._position, self.tokens, *tables)
        for layer in self._layers:
            self._normalize_features(layer.before_attention)
            kernels["split"][1, self.block](self._qkv, self.features, *layer.split)
            attend = kernels["attend"][self._sizes.heads, self._head_block]
            attend(self._attended, self._qkv, layer.keys, layer.values, self._position)
            kernels["merge"][1, self.block](self._x, self._attended, *layer.merge)
            self._normalize_features(layer.before_mlp)
            kernels["expand"][1, self.block](self._hidden, self.features, *layer.expand)
            kernels["contract"][1, self.block](self._x, self._hidden, *layer.contract)

    def choose(self) -> None:
        """Puts the likeliest token after the one that was read last."""
        self._normalize_features(self._last_norm)
        self._kernels["choose"][1, self.block](self.tokens, self._position, self.features, self._token_embeddings)
