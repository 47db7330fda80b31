"""Loaded images: their global variables, and the program that each launch runs."""

from collections.abc import Callable

import numpy as np

from meshcc.runtime.errors import Code, CudaError
from meshcc.runtime.memory.buffers import NO_LARGE_BUFFERS_MESSAGE, Buffers
from meshcc.runtime.planning.planner import Planner
from meshcc.runtime.variants import Arguments, VariantIrWriter, VariantSelector
from meshcc.sim.memory import Int32Array, Segment, clear_memory
from meshcc.sim.program import Program
from meshcc.sim.target.addresses import HOST_SEGMENT_COUNT, MAX_SMALL_BYTES, is_large, make_pointer
from meshcc.sim.target.image import GlobalVariable, Image, Kernel
from meshcc.sim.target.placement import Shape

# The global variable of compiler/library/heap.cuh. Its header has the capacity, and then zeros until the first malloc.
HEAP = "__mesh_heap"
HEAP_HEADER_BYTES = 880
DEFAULT_HEAP_BYTES = 8 << 20
# All registered memory counts as this one buffer for alias specialization, since its ranges may be adjacent.
_HOST_MEMORY = -1


class Module:
    """A loaded image."""

    def __init__(self, image: Image, variable_segments: list[Segment], ir_writer: VariantIrWriter | None) -> None:
        self.image = image
        self.variable_segments = variable_segments
        self.variable_indices = {
            global_variable.name: position for position, global_variable in enumerate(image.global_variables)
        }
        self.kernels = {kernel.name: kernel for kernel in image.kernels}
        self.variants = {kernel.name: VariantSelector(image, kernel, ir_writer) for kernel in image.kernels}
        # The segments of each program's data, and their numbers. One that was made at a launch has its own list.
        self.linked: dict[Program, tuple[list[Segment], Int32Array]] = {}

    def get_segment(self, name: str) -> Segment:
        return self.variable_segments[self.variable_indices[name]]


def _initialize_heap(segment: Segment) -> None:
    segment.data[:HEAP_HEADER_BYTES] = 0
    segment.data[:8].view(np.uint64)[0] = segment.size - HEAP_HEADER_BYTES


def _initialize_variable(
    segment: Segment, global_variable: GlobalVariable, find_segment: Callable[[str], Segment]
) -> None:
    clear_memory(segment.data)
    segment.data[: len(global_variable.contents)] = np.frombuffer(global_variable.contents, np.uint8)
    for relocation in global_variable.relocations:
        address = (make_pointer(find_segment(relocation.symbol).number) + relocation.addend) % (1 << 64)
        segment.data[relocation.offset : relocation.offset + 8] = np.frombuffer(address.to_bytes(8, "little"), np.uint8)


class ModuleLoader:
    def __init__(self, buffers: Buffers, planner: Planner, free_segment: Callable[[Segment], None]) -> None:
        self.ir_writer: VariantIrWriter | None = None
        self._buffers = buffers
        self._planner = planner
        self._free_segment = free_segment
        self._variables: set[int] = set()  # the segments of every module's global variables

    def load(self, image: Image) -> Module:
        specializable = {kernel_ir.kernel for kernel_ir in image.kernel_irs if kernel_ir.offset_bits == 64}
        self._buffers.allows_large &= specializable.issuperset(kernel.name for kernel in image.kernels)
        module = Module(
            image,
            [self._allocate_global_variable(global_variable) for global_variable in image.global_variables],
            self.ir_writer,
        )
        self.initialize_variables(module)
        return module

    def _allocate_global_variable(self, global_variable: GlobalVariable, kind: str = "symbol") -> Segment:
        if global_variable.name == HEAP:
            return self._allocate_heap(min(DEFAULT_HEAP_BYTES, self._buffers.capacity // 4))
        return self._register_variable(self._buffers.allocate(global_variable.size, kind, f"'{global_variable.name}'"))

    def _allocate_heap(self, size: int) -> Segment:
        if is_large(HEAP_HEADER_BYTES + size):
            message = f"the heap holds at most {MAX_SMALL_BYTES - HEAP_HEADER_BYTES:,} bytes, not {size:,}"
            raise CudaError(Code.cudaErrorMemoryAllocation, message)
        segment = self._register_variable(self._buffers.allocate(HEAP_HEADER_BYTES + size, "symbol", "the heap"))
        _initialize_heap(segment)
        return segment

    def _register_variable(self, segment: Segment) -> Segment:
        self._variables.add(segment.number)
        return segment

    def _replace_global_variable(self, module: Module, name: str, segment: Segment) -> None:
        self._variables.remove(module.get_segment(name).number)
        self._free_segment(module.get_segment(name))
        module.variable_segments[module.variable_indices[name]] = segment
        module.linked.clear()

    def make_managed(self, module: Module, name: str) -> Segment:
        """Must be called before the program has used any variable."""
        if self._buffers.kinds[module.get_segment(name).number] != "managed":
            self._replace_global_variable(
                module,
                name,
                self._allocate_global_variable(module.image.global_variables[module.variable_indices[name]], "managed"),
            )
            self.initialize_variables(module)
        return module.get_segment(name)

    def resize_heap(self, module: Module, size: int) -> None:
        if module.get_segment(HEAP).data[8:HEAP_HEADER_BYTES].any():
            raise CudaError(Code.cudaErrorInvalidValue, "the size of the heap cannot change after a kernel has used it")
        self._replace_global_variable(module, HEAP, self._allocate_heap(size))

    def initialize_variables(self, module: Module) -> None:
        self._planner.replicas.clear()
        for global_variable, segment in zip(module.image.global_variables, module.variable_segments, strict=True):
            if global_variable.name == HEAP:
                _initialize_heap(segment)
            else:
                _initialize_variable(segment, global_variable, module.get_segment)

    def _identify_buffer(self, address: int) -> int | None:
        segment = self._buffers.find_segment(address)
        number = segment.number if segment else address >> 32
        if (segment.host_address if segment else number < HOST_SEGMENT_COUNT) and self._buffers.space.registered:
            return _HOST_MEMORY
        return None if number in self._variables else number

    def _needs_wide_offsets(self, address: int) -> bool:
        """Whether a pointer is into a large buffer, or so far from its buffer that it has another high word."""
        segment = self._buffers.space.segments.get(address >> 32)
        if segment is None:
            return address >> 32 != 0
        return segment.is_large or segment.get_offset(address >> 24 << 24) > segment.size

    def select_program(self, module: Module, kernel: Kernel, grid: Shape, block: Shape, arguments: bytes) -> Program:
        # Pointers into one range of registered memory may differ in their high words, as in a large buffer.
        large = bool(self._buffers.large_segments or (self._buffers.space.registered and self._buffers.allows_large))
        program = module.variants[kernel.name].choose_program(
            grid, block, Arguments(arguments, self._identify_buffer, self._needs_wide_offsets, large)
        )
        if self._buffers.large_segments and not program.variant.specialization.has_large_buffers:
            raise CudaError(
                Code.cudaErrorInvalidConfiguration, f"cannot launch {kernel.name}: {NO_LARGE_BUFFERS_MESSAGE}"
            )
        return program

    def link_program(self, module: Module, program: Program) -> tuple[list[Segment], Int32Array]:
        if program not in module.linked:
            # A loaded pass may add data to a variant that is made at a launch.
            added_segments = {
                global_variable.name: self._allocate_global_variable(global_variable)
                for global_variable in program.image.global_variables
                if global_variable.name not in module.variable_indices
            }
            for global_variable in program.image.global_variables:
                if global_variable.name in added_segments:
                    _initialize_variable(
                        added_segments[global_variable.name],
                        global_variable,
                        lambda name: added_segments.get(name) or module.get_segment(name),
                    )
            data = [
                added_segments.get(global_variable.name) or module.get_segment(global_variable.name)
                for global_variable in program.image.global_variables
            ]
            module.linked[program] = data, np.array([segment.number for segment in data], np.int32)
        return module.linked[program]
