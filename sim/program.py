"""A kernel variant, decoded and laid out for one block shape."""

import bisect
import operator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from meshcc.sim.memory import Int32Array, Int64Array, pack_coords
from meshcc.sim.network.accesses import RemoteAccess, is_synchronizing
from meshcc.sim.target.coords import unpack_coord
from meshcc.sim.target.encoding import Op, count_words, decode_ops
from meshcc.sim.target.image import Image, Kernel, Source, Variant
from meshcc.sim.target.instruction import WARP_SIZE, CounterKind, Unit
from meshcc.sim.target.isa import ISA
from meshcc.sim.target.placement import Placement
from meshcc.sim.target.requests import VariantRequest
from meshcc.sim.target.vector_timing import VectorTiming

_ATOMICS = ("atom", "red")


class Work(NamedTuple):
    """What one counted event adds to a launch's counters."""

    instructions: int = 0
    compute_cycles: int = 0
    flops: int = 0
    sram_words: int = 0


class Program:
    def __init__(
        self,
        image: Image,
        kernel: Kernel,
        variant: Variant,
        placement: Placement,
        request: VariantRequest | None = None,
    ) -> None:
        self.request = request  # set only if compiled at a launch, so that its access descriptors match its code
        self.image = image
        self.kernel = kernel
        self.variant = variant
        self.placement = placement
        self.machine = image.machine
        self.thread_count = placement.thread_count
        self.ops = decode_ops(variant.code)
        self.op_indices = {address: op_indices for op_indices, address in enumerate(self.ops)}

    def get_next_address(self, address: int) -> int:
        return address + count_words(self.ops[address].instruction)

    def get_base_cycles(self, op: Op) -> int:
        """Returns the cycles of `op`, without those that depend on its operands."""
        cycles = self.machine.get_cycles(op.instruction.cost) + op.fields.get("words", 0)
        if op.instruction.name in ("jump", "call", "ret"):
            cycles += self.machine.branch_penalty_cycles
        return cycles

    def get_branch_penalty(self, op: Op) -> int:
        """Returns the extra cycles of a conditional branch that is taken."""
        is_conditional = op.instruction.unit is Unit.CONTROL and op.instruction.sources
        return self.machine.branch_penalty_cycles if is_conditional else 0

    def is_async(self, op: Op) -> bool:
        return bool(op.fields.get("background")) and self.machine.background_streams > 0

    @cached_property
    def has_async_vectors(self) -> bool:
        return any(map(self.is_async, self.ops.values()))

    def joins_async_vectors(self, op: Op) -> bool:
        """Whether `op` first waits for asynchronous vector instructions. All do, except a PE's local work."""
        if not self.has_async_vectors or self.is_async(op):
            return False
        if op.instruction.unit is Unit.STREAM:
            return any(op.stream_channels)
        is_own_work = op.instruction.unit in (Unit.ARITHMETIC, Unit.STATE, Unit.CONTROL, Unit.LOCAL)
        return not is_own_work or op.instruction.name in ("stream.wait", "clock", "printf", "exit", "trap")

    def get_work_row(self, address: int, counter_kind: CounterKind) -> int:
        """Returns an index into `work`."""
        return counter_kind * len(self.ops) + self.op_indices[address]

    @cached_property
    def vector_timings(self) -> dict[int, VectorTiming]:
        """The timing of each vector instruction, by address."""
        vector_ops = {address: op for address, op in self.ops.items() if op.instruction.unit is Unit.STREAM}
        return {
            address: VectorTiming(self.machine, op.get_choice("op"), op.stream_operands)
            for address, op in vector_ops.items()
        }

    def uses_any(self, *operations: str) -> bool:
        return not self._operations.isdisjoint(operations)

    @cached_property
    def _operations(self) -> set[str]:
        return {op.instruction.operation for op in self.ops.values()}

    @cached_property
    def has_halves(self) -> bool:
        names = {op.instruction.name for op in self.ops.values()}
        names |= {self.ops[address].get_choice("op") for address in self.vector_timings}
        return any("f16" in name for name in names)

    @cached_property
    def is_order_dependent(self) -> bool:
        """Whether the results may depend on the order in which threads run."""
        return any(map(is_synchronizing, self.ops.values()))

    @cached_property
    def has_synchronizing_global_accesses(self) -> bool:
        """Includes every atomic, since its instruction does not name the address space."""
        return any(is_synchronizing(op) and ".shared" not in op.instruction.name for op in self.ops.values())

    @cached_property
    def threads_interact(self) -> bool:
        """Whether the threads have any means to order their accesses."""
        return self.is_order_dependent or self._has_communication

    @cached_property
    def _has_communication(self) -> bool:
        """Includes barriers and warp operations."""
        communicating_ops = (
            op for op in self.ops.values() if op.instruction.unit in (Unit.CHANNEL, Unit.MESSAGE, Unit.SYNC)
        )
        return bool(self.variant.channels) or any(op.instruction.name != "yield" for op in communicating_ops)

    @cached_property
    def needs_rectangles(self) -> bool:
        """Whether the threads of a block communicate, or must otherwise keep their shape."""
        has_shared = any(variable.shared for variable in self.variant.variables)
        return (
            self._has_communication or has_shared or self.variant.keeps_shape or not self.variant.accesses_are_complete
        )

    @property
    def resident_bytes(self) -> int:
        """The SRAM that the code and the stack take on each PE."""
        return len(self.variant.code) + self.variant.stack_bytes

    @cached_property
    def waits_on_memory(self) -> bool:
        """Whether an atomic or volatile load may read what another thread's atomic or volatile store has written."""
        accesses = [RemoteAccess.from_op(op) for op in self.ops.values() if is_synchronizing(op)]
        return any(access.writes for access in accesses) and any(access.reply_words for access in accesses)

    @cached_property
    def coords(self) -> Int32Array:
        """The PE of each thread, relative to the origin of its block."""
        return pack_coords(*self.placement.locate_thread(np.arange(self.thread_count, dtype=np.int32)))

    @cached_property
    def warp_cycles(self) -> Int32Array:
        """The cycles that each warp takes to synchronize: a barrier on the bounding box of its PEs."""
        starts = np.arange(0, self.thread_count, WARP_SIZE)
        width, height = (
            np.maximum.reduceat(coordinates, starts) - np.minimum.reduceat(coordinates, starts) + 1
            for coordinates in unpack_coord(self.coords)
        )
        return self.machine.compute_barrier_cycles(width, height).astype(np.int32)

    @cached_property
    def work(self) -> Int64Array:
        """For each `CounterKind`, a row of `Work` for each instruction."""
        ops = self.ops.values()
        cycles = [Work(compute_cycles=1)] * len(ops)
        return np.array(
            [*map(self._compute_instruction_work, ops), *map(_compute_element_work, ops), *cycles], np.int64
        )

    def _compute_instruction_work(self, op: Op) -> Work:
        flops = op.instruction.flops
        if op.instruction.operation in _ATOMICS and op.get_choice("op").startswith("fadd"):
            flops += 1
        return Work(
            instructions=1, compute_cycles=self.get_base_cycles(op), flops=flops, sram_words=_count_sram_words(op)
        )

    def find_source_line(self, address: int) -> tuple[Source, int] | None:
        """Returns the file and the line of the instruction at `address`."""
        lines = self.variant.lines
        entry = bisect.bisect_right(lines, address, key=operator.itemgetter(0)) - 1
        if entry < 0:
            return None
        _, source, line = lines[entry]
        if not 0 <= source < len(self.image.sources):
            return None
        return self.image.sources[source], line

    def find_first_sender(self, channel: int) -> int:
        """Returns the address of the first instruction that sends on `channel`."""
        return next((address for address, op in self.ops.items() if get_sent_channel(op) == channel), 0)


def get_sent_channel(op: Op) -> int | None:
    if op.instruction.name == "send":
        return op.fields["channel"]
    if op.instruction.name == "stream":
        _, send_operand = op.stream_channels
        return send_operand.target if send_operand else None
    return None


def _count_sram_words(op: Op) -> int:
    instruction = op.instruction
    if instruction.name in ("call", "ret"):
        return 1
    if instruction.name == "param.copy":
        return op.fields["words"]
    has_address = instruction.unit in (Unit.LOCAL, Unit.REMOTE) and instruction.sources
    if not has_address or instruction.name == "check.shared":
        return 0
    words = (op.access_bytes + 3) // 4
    if instruction.operation in _ATOMICS:  # it reads and writes
        return 2 * words
    return words


def _compute_element_work(op: Op) -> Work:
    if op.instruction.unit is not Unit.STREAM:
        return Work()
    operation = op.get_choice("op")
    flops = 0 if operation == "swap" else ISA[operation].flops
    sram_words = sum(operand.mode == "memory" for operand in op.stream_operands)
    return Work(flops=flops, sram_words=sram_words)
