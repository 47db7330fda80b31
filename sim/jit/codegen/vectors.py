"""Translates the setup of a vector instruction, and its elements if all operands are in memory."""

import functools
from collections.abc import Generator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from meshcc.sim.jit.codegen import sram
from meshcc.sim.jit.codegen.arithmetic import compute_bits
from meshcc.sim.jit.codegen.channels import get_receive_port, require_route
from meshcc.sim.jit.codegen.lanes import Lanes
from meshcc.sim.jit.codegen.lockstep import LockstepLanes, is_uniform
from meshcc.sim.jit.codegen.queues import ReceiveEndpoint, SendEndpoint
from meshcc.sim.llvm.values import I1, I64, MASK, V32, Value, Variable
from meshcc.sim.target.encoding import Op, StreamOperand
from meshcc.sim.target.instruction import STACK_POINTER, CounterKind
from meshcc.sim.target.isa import ISA

_MAX_REACH = 1 << 30  # an operand's reach is clamped, so that it cannot wrap around to a valid address


def _compute_extreme_addresses(operand: StreamOperand, start: Value, counts: list[Value]) -> list[Value]:
    """Returns the first address of `operand`, and its lowest and highest if those may differ."""
    ends = [start]
    for sign in (-1, 1):
        steps = [(count, stride * sign) for count, stride in zip(counts, operand.strides, strict=False)]
        reaches = [
            ((count - 1).min(-(-_MAX_REACH // step)) * step).min(_MAX_REACH) for count, step in steps if step > 0
        ]
        if reaches:
            reach = functools.reduce(
                lambda total, addend: (total + addend).apply_intrinsic("umin", _MAX_REACH), reaches
            )
            ends.append(start + reach * sign)
    return ends


class VectorInstruction:
    def __init__(self, lanes: Lanes, op: Op) -> None:
        self.lanes = lanes
        self.scope = lanes.scope
        self.code = lanes.code
        self.op = op
        self.operation = op.get_choice("op")
        self.target, *self.inputs = (operand for operand in op.stream_operands if operand.mode != "unused")
        self.source, self.sink = op.stream_channels
        self.sender = lanes.get_sender(self.sink.target) if self.sink else None
        self.is_async = lanes.plan.program.is_async(op)
        self.timing = lanes.plan.program.vector_timings[lanes.address]

    def get_start(self, operand: StreamOperand) -> Value:
        return self.lanes.read_register(operand.register) + operand.offset

    def get_first_receiver(self) -> ReceiveEndpoint | None:
        source = self.source
        return source and self.lanes.get_receiver(
            source.target, get_receive_port(self.lanes, source.register, source.offset)
        )

    def compute_extent(self, check: bool) -> tuple[Value, Value, Value]:
        """Returns the element count of each lane, and the lanes that receive and that send."""
        lanes = self.lanes

        def get_routed_lanes(endpoint: ReceiveEndpoint | SendEndpoint | None) -> Value:
            if endpoint is None:
                return self.code.constant(MASK, 0)
            if check:
                return require_route(lanes, endpoint, lanes.mask)
            return endpoint.exists(lanes.mask)

        receiving = get_routed_lanes(self.get_first_receiver())
        sending = get_routed_lanes(self.sender)
        if self.operation == "swap":
            participating = receiving | sending
        else:
            participating = lanes.mask
            if self.source:
                participating &= receiving
            if self.sink:
                participating &= sending
        for outer_count in self.read_outer_counts():
            participating &= outer_count > 0
        count = lanes.read_register(self.op.count_register).max(0)
        return participating.select(count, 0), receiving, sending

    def read_outer_counts(self) -> list[Value]:
        return [self.lanes.read_register(register) for register in self.op.outer_count_registers]

    def set_up(self) -> None:
        lanes = self.lanes
        count, receiving, sending = self.compute_extent(check=True)
        if self.operation == "swap":
            users = [(self.target, receiving), (self.inputs[1], sending)]
        else:
            users = [(operand, lanes.mask) for operand in (self.target, *self.inputs)]
        users = [(operand, using) for operand, using in users if operand.mode == "memory"]
        lanes.flush_clock()
        with self._skip_if_uniformly_valid([operand for operand, _ in users]):
            for operand, using in users:
                for address in _compute_extreme_addresses(
                    operand, self.get_start(operand), [count, *self.read_outer_counts()]
                ):
                    sram.check_address(lanes, address, operand.size, operand.target, requesting=using & (count > 0))
        lanes.spend_cycles(lanes.plan.program.get_base_cycles(self.op))

    def _skip_if_uniformly_valid(self, operands: list[StreamOperand]) -> AbstractContextManager[None]:
        """Lanes in lockstep mostly have the same counts and addresses. One check then covers all."""
        lanes = self.lanes
        if not isinstance(lanes, LockstepLanes):
            return nullcontext()
        counters = self.op.count_register, *self.op.outer_count_registers
        registers = {*counters, STACK_POINTER, *(operand.register for operand in operands)}
        first = {register: lanes.read_register(register).lane(0) for register in sorted(registers)}
        is_valid = self.code.constant(I1, 1)
        for register in first:
            is_valid &= is_uniform(lanes.read_register(register))
        for operand in operands:
            counts = [first[register].max(1) for register in counters]
            for address in _compute_extreme_addresses(operand, first[operand.register] + operand.offset, counts):
                is_valid &= sram.is_valid_address(
                    self.scope, address, operand.size, operand.target, first[STACK_POINTER]
                )
        return self.code.if_then(~is_valid, unlikely=True)

    def compute_element(self, lanes: Value, values: list[Value]) -> Value:
        return compute_bits(self.code, lanes, ISA[self.operation], *values)

    def run_in_memory(self) -> None:
        """Lanes with the same addresses and counts share a loop of plain vector loads and stores."""
        lanes = self.lanes
        code = self.code
        count, _, _ = self.compute_extent(check=False)
        operands = (self.target, *self.inputs)
        counts = (count, *self.read_outer_counts())
        starts = [
            self.get_start(operand) if operand.mode == "memory" else code.constant(V32, 0) for operand in operands
        ]
        is_reduction = self.target.mode == "register"
        total = code.create_variable(V32, lanes.read_register(self.inputs[-1].register) if is_reduction else 0)
        spent = code.create_variable(lanes.plan.time, 0)
        with code.for_each_uniform_subset(lanes.mask, *counts, *starts) as (matching, keys):
            length, *outer_counts = keys[: len(counts)]
            between_rows = lanes.plan.program.machine.stream_row_cycles
            with code.if_then(matching.any() & (length > 0)):
                cycles = code.create_variable(I64, -between_rows)
                with self.for_each_row(outer_counts, keys[len(counts) :]) as addresses:
                    self.run_row(matching, length, addresses, total)
                    wide_addresses = [address.sext(I64) for address in addresses]
                    cycles.add(
                        self.timing.compute_row_cycles(length.zext(I64), wide_addresses, Value.select) + between_rows
                    )
                    lanes.add_count(CounterKind.ELEMENTS, matching.count_lanes() * length.zext(I64))
                    lanes.work.add(length.zext(I64))
                lanes.add_count(CounterKind.CYCLES, matching.count_lanes() * cycles.get())
                spent.set(cycles.get().zext(lanes.plan.time.scalar), matching)
        lanes.advance_clock(spent.get())
        lanes.write_result(total.get())

    @contextmanager
    def for_each_row(self, outer_counts: list[Value], starts: list[Value]) -> Generator[list[Value]]:
        """Yields the address of each operand at the start of each row."""
        if not outer_counts:
            yield starts
            return
        rows, planes = outer_counts
        with self.code.for_range(0, planes) as plane, self.code.for_range(0, rows) as row:
            yield [
                start + row * operand.row_stride + plane * operand.plane_stride
                for start, operand in zip(starts, (self.target, *self.inputs), strict=True)
            ]

    def run_row(self, matching: Value, length: Value, addresses: list[Value], total: Variable) -> None:
        target_start, *input_starts = addresses
        with self.code.for_range(0, length) as element:
            values = [
                sram.load_uniform(self.scope, start + element * operand.stride, operand.size)
                if operand.mode == "memory"
                else self.lanes.read_register(operand.register)
                for operand, start in zip(self.inputs, input_starts, strict=True)
            ]
            if self.target.mode == "register":
                total.set(self.compute_element(matching, [*values[:-1], total.get()]), matching)
            else:
                address = target_start + element * self.target.stride
                sram.store_uniform(
                    self.scope, matching, address, self.compute_element(matching, values), self.target.size
                )
