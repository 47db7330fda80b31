"""Chooses the variant that a launch runs.

The specialization constants of a launch are its grid, the kernel's specializable integer arguments, and which of its
pointers share a buffer. A variant is compiled for the block and for the constants that are still stable. A constant
becomes unstable when it has had more than MAX_VALUES values, as a step number soon has. When a kernel has had
MAX_COMBINATIONS sets of constants, every one that has ever changed becomes unstable. So a kernel gets few variants,
however it is launched.

The choice depends only on the sequence of launches, and never on the cache or the clock, so cycles repeat exactly.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable
from copy import replace
from pathlib import Path
from typing import Any, NamedTuple, cast

from cachetools import LRUCache

from meshcc.runtime.compile_client import specialize_kernel
from meshcc.runtime.errors import Code, CudaError, warn
from meshcc.sim.program import Program
from meshcc.sim.support.errors import InputError
from meshcc.sim.support.files import write_atomically
from meshcc.sim.target.container import decode_image
from meshcc.sim.target.image import Image, Kernel, KernelIr, Source, SpecializationKey, Variant
from meshcc.sim.target.placement import Placement, Shape, choose_default_placement, format_shape
from meshcc.sim.target.requests import VariantReply, VariantRequest

MAX_VALUES = 4
MAX_COMBINATIONS = 12
MAX_BLOCKS = 64  # shapes; later ones get the generic variant
SPECIALIZATION_FAILURE = "cannot be specialized"  # part of a warning
_MIN_EXTREME = 1 << 22  # a lower index, times the size of an element, stays within its segment
_MAX_CACHED_LAUNCHES = 1024  # launches

# Gives a pointer's buffer, or None if that is a device variable, which a kernel can also reach by its name.
BufferOf = Callable[[int], int | None]


class Addressing(NamedTuple):
    """The fields of `SpecializationKey` that decide the width of pointer arithmetic. They never become unstable."""

    has_large_buffers: bool
    wide_pointers: tuple[int, ...]
    extremes: tuple[tuple[int, int, int], ...]


class Arguments(NamedTuple):
    packed: bytes
    identify_buffer: BufferOf
    needs_wide_offsets: Callable[[int], bool]  # for an address
    has_large_buffers: bool

    def read_integer(self, offset: int, size: int) -> int:
        return int.from_bytes(self.packed[offset : offset + size], "little", signed=True)

    def number_buffers(self, offsets: tuple[int, ...]) -> tuple[tuple[int, int], ...]:
        """Returns `SpecializationKey.buffers`, numbered in order of appearance."""
        numbers: dict[int, int] = {}
        result: list[tuple[int, int]] = []
        for offset in offsets:
            if (buffer := self.identify_buffer(self.read_integer(offset, 8))) is not None:
                result.append((offset, numbers.setdefault(buffer, len(numbers))))
        return tuple(result)


def _matches_launch(specialization: SpecializationKey, grid: Shape, arguments: Arguments) -> bool:
    return (
        all(fixed in (0, size) for fixed, size in zip(specialization.grid, grid, strict=True))
        and all(arguments.read_integer(offset, size) == value for offset, size, value in specialization.integers)
        and arguments.number_buffers(tuple(offset for offset, _ in specialization.buffers)) == specialization.buffers
    )


def _list_key_slices(kernel_ir: KernelIr) -> list[slice]:
    """Returns the argument bytes that determine the variant: specializable integers, and each pointer to 16 MiB."""
    integers = [slice(offset, offset + size) for offset, size in kernel_ir.integers]
    return integers + [slice(offset + 3, offset + 8) for offset in kernel_ir.pointers]


class VariantIrWriter:
    """Implements --save-variants."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._counts: dict[str, int] = defaultdict(int)

    def save(self, kernel: str, ir: str) -> None:
        stem = re.sub(r"\W+", "_", kernel).strip("_")[:100]
        self._counts[stem] += 1
        write_atomically(self._directory / f"{stem}.{self._counts[stem]}.mlir", ir.encode(errors="surrogateescape"))


class VariantSelector:
    """The variants of one kernel."""

    def __init__(self, image: Image, kernel: Kernel, ir_writer: VariantIrWriter | None) -> None:
        self._image = image
        self._kernel = kernel
        self._ir_writer = ir_writer
        self._kernel_ir: KernelIr | None = next(
            (kernel_ir for kernel_ir in image.kernel_irs if kernel_ir.kernel == kernel.name), None
        )
        self._key_slices = _list_key_slices(self._kernel_ir) if self._kernel_ir else []
        # Constants are identified by position: the grid's three sizes, the buffers, and then the integers.
        self._values: dict[int, set[Hashable]] = defaultdict(set)
        self._unstable: set[int] = set()
        self._combinations: set[tuple[Hashable, ...]] = set()
        self._extremes: dict[int, tuple[int, int]] = {}  # by the offset of an integer argument
        self._blocks: set[Shape] = set()
        self._specialized: dict[tuple[Shape, Addressing, tuple[Hashable, ...]], Program | None] = {}
        self._aot_programs: dict[tuple[Shape, int], Program] = {}
        self._chosen = LRUCache[Hashable, Program](_MAX_CACHED_LAUNCHES)  # since the constants were last observed
        self._printed_keys: set[str] = set()

    def choose_program(self, grid: Shape, block: Shape, arguments: Arguments) -> Program:
        if self._kernel_ir is None or (arguments.has_large_buffers and self._kernel_ir.offset_bits < 64):
            return self._get_aot_program(grid, block, arguments)
        key = grid, block, arguments.has_large_buffers, *[arguments.packed[part] for part in self._key_slices]
        if key not in self._chosen:
            specialized = self._get_specialized(self._kernel_ir, grid, block, arguments)
            self._chosen[key] = specialized or self._get_aot_program(grid, block, arguments)
        return self._chosen[key]

    def _print_once(self, key: str, message: str) -> None:
        if key not in self._printed_keys:
            self._printed_keys.add(key)
            warn(message)

    # Variants that are made at a launch.

    def _mask_unstable(self, values: tuple[Hashable, ...]) -> tuple[Hashable, ...]:
        return tuple([None if position in self._unstable else value for position, value in enumerate(values)])

    def _observe_values(self, values: tuple[Hashable, ...]) -> None:
        for position, value in enumerate(values):
            if position not in self._unstable:
                self._values[position].add(value)
        max_values = 1 if len(self._combinations) >= MAX_COMBINATIONS else MAX_VALUES
        self._unstable |= {position for position, seen in self._values.items() if len(seen) > max_values}

    def _find_addressing(self, kernel_ir: KernelIr, integers: list[int], arguments: Arguments) -> Addressing:
        """The extremes only grow, by powers of two, so an argument that keeps changing causes few variants."""
        for (offset, _), value in zip(kernel_ir.integers, integers, strict=True):
            if abs(value) >= _MIN_EXTREME:
                power = 1 << min(abs(value).bit_length() - 1, 62)
                low, high = self._extremes.get(offset, (0, 0))
                self._extremes[offset] = (min(low, -power), high) if value < 0 else (low, max(high, power))
        extremes = tuple((offset, low, high) for offset, (low, high) in sorted(self._extremes.items()))
        large = [
            offset for offset in kernel_ir.pointers if arguments.needs_wide_offsets(arguments.read_integer(offset, 8))
        ]
        return Addressing(arguments.has_large_buffers, tuple(large), extremes)

    def _get_specialized(self, kernel_ir: KernelIr, grid: Shape, block: Shape, arguments: Arguments) -> Program | None:
        integers = [arguments.read_integer(offset, size) for offset, size in kernel_ir.integers]
        values = (*grid, arguments.number_buffers(kernel_ir.pointers), *integers)
        addressing = self._find_addressing(kernel_ir, integers, arguments)
        for key in ((block, addressing, values), (block, addressing, self._mask_unstable(values))):
            if key in self._specialized:
                return self._specialized[key]
        self._observe_values(values)
        self._chosen.clear()
        stable_values = self._mask_unstable(values)
        if (block, addressing, stable_values) not in self._specialized:
            self._combinations.add(stable_values)
            self._specialized[block, addressing, stable_values] = self._specialize(
                kernel_ir, block, addressing, stable_values
            )
        return self._specialized[block, addressing, stable_values]

    def _specialize(
        self, kernel_ir: KernelIr, block: Shape, addressing: Addressing, stable_values: tuple[Hashable, ...]
    ) -> Program | None:
        image = self._image
        name = self._kernel.name
        request = VariantRequest(
            kernel_ir, image.machine, plugins=image.plugins, include_ir=self._ir_writer is not None
        )
        if block in self._blocks or len(self._blocks) < MAX_BLOCKS:
            self._blocks.add(block)
            request = replace(request, block=block, specialization=_build_specialization(kernel_ir, stable_values))
        else:
            self._print_once(
                "blocks", f"note: {name} has had {MAX_BLOCKS} block shapes, so further ones run its generic variant"
            )
        request = replace(request, specialization=replace(request.specialization, **addressing._asdict()))
        reply = specialize_kernel(request)
        try:
            program = load_variant(request, reply, image, block)
        except InputError as error:
            shape = format_shape(block)
            reason = f"{name} {SPECIALIZATION_FAILURE} for its block of {shape}, so it runs its ahead-of-time variant"
            self._print_once("failed", f"meshrun: warning: {reason}:\n{error}")
            return None
        if self._ir_writer:
            self._ir_writer.save(name, reply.ir)
        if not any(variant.placement and variant.placement.block == block for variant in self._kernel.variants):
            for remark in reply.remarks:  # meshcc has made them already about the shapes that it saw
                self._print_once(remark, remark)
        return program

    # Variants that the image holds.

    def _get_aot_program(self, grid: Shape, block: Shape, arguments: Arguments) -> Program:
        kernel = self._kernel
        placements = {
            index: variant.placement
            for index, variant in enumerate(kernel.variants)
            if _matches_launch(variant.specialization, grid, arguments)
        }
        shaped = (index for index, placement in placements.items() if placement and placement.block == block)
        index = next(shaped, None)
        if index is None:
            index = self._find_generic_variant(placements, block)
        if (block, index) not in self._aot_programs:
            self._aot_programs[block, index] = _create_program(self._image, kernel, kernel.variants[index], block)
        return self._aot_programs[block, index]

    def _find_generic_variant(self, placements: dict[int, Placement | None], block: Shape) -> int:
        """Returns the index of the variant that takes any block."""
        name = self._kernel.name
        suggestion = f"--block {format_shape(block).replace(' x ', ',')}"
        index = next((index for index, placement in placements.items() if placement is None), None)
        if index is None:
            shapes = ", ".join(format_shape(placement.block) for placement in placements.values() if placement)
            action = f"cannot launch {name} with a block of {format_shape(block)}"
            reason = f"it was compiled for {shapes or 'other launches'} only"
            raise CudaError(Code.cudaErrorInvalidConfiguration, f"{action}: {reason}; compile it with {suggestion}")
        if not self._kernel_ir:
            reason = f"because its block of {format_shape(block)} was not known at compile time"
            note = f"note: {name} runs its generic variant, which uses the dynamic network, {reason}"
            self._print_once("generic", f"{note}; `meshcc {suggestion}` compiles one for this shape")
        return index


def _build_specialization(kernel_ir: KernelIr, stable_values: tuple[Hashable, ...]) -> SpecializationKey:
    x, y, z, buffers, *integers = cast(tuple[Any, ...], stable_values)
    # The integers of a record must be above the 64-bit minimum.
    fixed = zip(kernel_ir.integers, integers, strict=True)
    known = tuple((*argument, value) for argument, value in fixed if value is not None and value > -(1 << 63))
    return SpecializationKey((x or 0, y or 0, z or 0), known, buffers or ())


def load_variant(request: VariantRequest, reply: VariantReply, source_image: Image, block: Shape) -> Program:
    """`source_image` has the text of the sources, which `reply` omits. Raises InputError if `reply` is an error."""
    if reply.error:
        raise InputError(reply.error)
    image = decode_image(reply.image)
    texts = {source.name: source.text for source in source_image.sources}
    sources = tuple(Source(source.name, texts.get(source.name, "")) for source in image.sources)
    image = replace(image, sources=sources)
    (kernel,) = image.kernels
    return _create_program(image, kernel, kernel.variants[0], block, request)


def _create_program(
    image: Image, kernel: Kernel, variant: Variant, block: Shape, request: VariantRequest | None = None
) -> Program:
    placement = variant.placement or choose_default_placement(block, image.machine, variant.keeps_shape)
    assert placement
    return Program(image, kernel, variant, placement, request)
