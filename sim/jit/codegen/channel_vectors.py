"""Translates the elements of a vector instruction that receives or sends, after its setup."""

from collections.abc import Iterator

from meshcc.sim.jit.codegen import async_vectors, sram
from meshcc.sim.jit.codegen.channels import Transfer, require_route
from meshcc.sim.jit.codegen.lane_subsets import LaneSubset, for_each_lane_subset
from meshcc.sim.jit.codegen.lanes import Lanes
from meshcc.sim.jit.codegen.lockstep import LockstepLanes, is_uniform
from meshcc.sim.jit.codegen.queues import ReceiveEndpoint
from meshcc.sim.jit.codegen.vectors import VectorInstruction
from meshcc.sim.llvm.values import I1, I64, V32, Value
from meshcc.sim.target.encoding import Op, StreamOperand
from meshcc.sim.target.instruction import CounterKind


class _ChannelVector(VectorInstruction):
    def __init__(self, lanes: Lanes, op: Op) -> None:
        super().__init__(lanes, op)
        # One lane's start, and whether all lanes share it.
        self.common_starts: dict[StreamOperand, tuple[Value, Value]] = {}

    def run(self) -> None:
        lanes = self.lanes
        code = self.code
        scope = self.scope
        done = code.create_variable(V32, 0)
        lanes.add_resume_point(inside=True, on_return=lambda: done.set(scope.get_group_field("elements").get()))
        count, receiving, sending = self.compute_extent(check=False)
        with code.loop() as (_, finished):
            element = done.get()
            code.jump_if((lanes.mask & (element < count)).none(), finished)
            receiver = self.get_first_receiver()
            active = lanes.mask & (element < count)
            if receiver and self.source and self.source.stride:  # the lanes at one receive port proceed together
                receive_ports = element * self.source.stride + receiver.receive_port
                receiver = ReceiveEndpoint(scope, receiver.channel_index, receive_ports.lane(active.first_lane()))
                receiving = require_route(lanes, receiver, receiving & active & receive_ports.eq(receiver.receive_port))
                active &= lanes.mask & receive_ports.eq(receiver.receive_port)
            transfer = Transfer.probe(lanes, receiver, receiving & active, self.sender, sending & active)
            ready = active & ~transfer.blocked
            with code.if_then(transfer.blocked.any()):
                waits_on_own_group = transfer.waits_on_own_group()
                with code.if_then(ready.none() | lanes.waits_as_group(waits_on_own_group)):
                    scope.get_group_field("elements").set(element, lanes.mask)
                    lanes.suspend_blocked(transfer.blocked, waits_on_own_group, inside=True)
            with for_each_lane_subset(transfer, ready, element) as subset:
                done.set(self.run_subset(subset, transfer, count), subset.lanes)
        lanes.write_result(code.constant(V32, 0))

    def run_subset(self, subset: LaneSubset, transfer: Transfer, count: Value) -> Value:
        """Runs until a lane of `subset` is blocked or done. Returns the index of the next element."""
        code = self.code
        receiving = transfer.receiving & subset.lanes
        sending = transfer.sending & subset.lanes
        element = code.create_variable_from(subset.element)
        self.record_common_starts(subset.lanes)
        with code.loop() as (_, after):
            uniform = Transfer.probe(self.lanes, subset.receiver, receiving, subset.sender, sending)
            code.jump_if(uniform.blocked.any(), after)
            self.move_element(uniform, subset.lanes, element.get(), count)
            element.add(1)
            code.jump_if((subset.lanes & (count <= element.get())).any(), after)
            if self.source and self.source.stride:
                code.jump(after)
        return element.get()

    def record_common_starts(self, lanes: Value) -> None:
        for operand in (self.target, *self.inputs):
            if operand.mode == "memory":
                start = self.get_start(operand)
                first = start.lane(lanes.first_lane())
                self.common_starts[operand] = first, (lanes & start.ne(first)).none()

    def for_each_address(self, operand: StreamOperand, element: Value) -> Iterator[Value]:
        """Yields the address of `element`, which is a scalar if all lanes agree."""
        if operand not in self.common_starts:
            yield self.get_start(operand) + element * operand.stride
            return
        first, is_common = self.common_starts[operand]
        with self.code.if_else(~is_common, unlikely=True) as otherwise:
            yield self.get_start(operand) + element * operand.stride
            otherwise()
            yield first + element * operand.stride

    def move_element(self, transfer: Transfer, ready: Value, element: Value, count: Value) -> None:
        self.transfer_element(transfer, ready, element)
        self.end_beats(ready, element, count)
        self.lanes.add_count(CounterKind.ELEMENTS, ready.count_lanes())
        self.lanes.work.add(1)

    def end_beats(self, ready: Value, element: Value, count: Value) -> None:
        """Spends the cycles of a beat in the lanes that have moved its last element."""
        width = self.timing.width
        ending = ready
        if width > 1:
            ending &= (element & width - 1).eq(width - 1) | (element + 1).eq(count)
        first = element & -width
        addresses = [self.get_start(operand) + first * operand.stride for operand in (self.target, *self.inputs)]
        cycles = self.timing.compute_beat_cycles(addresses, self.code.constant(V32, 1), Value.select)
        self.lanes.advance_clock(ending.select(cycles, 0))
        if self.is_async:
            if not self.lanes.plan.program.machine.background_takes_core:
                return
            async_vectors.charge_main_thread(self.lanes, ending.select(cycles, 0))
        if self.timing.may_conflict:
            self.lanes.add_count(CounterKind.CYCLES, ending.select(cycles, 0).reduce("add").zext(I64))
        else:
            self.lanes.add_count(CounterKind.CYCLES, ending.count_lanes() * self.timing.base_beat_cycles)

    def transfer_element(self, transfer: Transfer, ready: Value, element: Value) -> None:
        scope = self.scope
        word = transfer.receive_word(ready)

        def fetch_operand(operand: StreamOperand, lanes: Value) -> Value:
            if operand.mode != "memory":
                return word if operand.mode == "channel" else self.lanes.read_register(operand.register)
            loaded = self.code.create_variable(V32)
            for address in self.for_each_address(operand, element):
                loaded.set(sram.load(scope, lanes, address, operand.size))
            return loaded.get()

        storing = ready
        outgoing = word
        if self.operation == "swap":
            storing = ready & transfer.receiving
            outgoing = fetch_operand(self.inputs[1], ready & transfer.sending)
        else:
            word = outgoing = self.compute_element(ready, [fetch_operand(operand, ready) for operand in self.inputs])
        if self.sender:
            transfer.send_word(ready, outgoing)
        if self.target.mode == "memory":
            for address in self.for_each_address(self.target, element):
                sram.store(scope, storing, address, word, self.target.size)


class _LockstepVector(_ChannelVector):
    """All participating lanes are at the same element and the same addresses."""

    def __init__(self, lanes: LockstepLanes, op: Op) -> None:
        super().__init__(lanes, op)
        self.lockstep = lanes

    def get_start(self, operand: StreamOperand) -> Value:
        return self.lanes.read_register(operand.register).lane(0) + operand.offset

    def is_uniform(self, active: Value, receiving: Value, sending: Value) -> Value:
        in_memory = [operand.register for operand in (self.target, *self.inputs) if operand.mode == "memory"]
        uniform = self.code.constant(I1, 1)
        for register in (self.op.count_register, *in_memory):
            uniform &= is_uniform(self.lanes.read_register(register))
        if self.source and self.sink and self.operation != "swap":  # a lane with only one of the routes moves nothing
            uniform &= (receiving ^ sending).none() | active.none()
        return uniform

    def run(self) -> None:
        lanes = self.lockstep
        code = self.code
        self.scope.get_group_field("lockstep.elements").set(0)
        lanes.add_resume_point(inside=True)
        done = self.scope.get_group_field("lockstep.elements")
        counts, receiving, sending = self.compute_extent(check=False)
        active = counts > 0
        lanes.diverge_if(~self.is_uniform(active, receiving, sending), (lanes.address, True))
        count = active.any().select(lanes.read_register(self.op.count_register).lane(0), 0)
        with code.for_range(done.get(), count) as element:
            transfer = Transfer.probe(lanes, self.get_first_receiver(), receiving, self.sender, sending)
            with code.if_then(transfer.blocked.any(), unlikely=True):
                done.set(element)
                lanes.suspend_blocked(transfer.blocked, transfer.waits_on_own_group(), inside=True)
            self.move_element(transfer, active, element, count)
        lanes.write_result(code.constant(V32, 0))


def run_on_channels(lanes: Lanes, op: Op) -> None:
    vector = _LockstepVector(lanes, op) if isinstance(lanes, LockstepLanes) else _ChannelVector(lanes, op)
    if vector.is_async:
        async_vectors.begin_instruction(lanes)
    vector.run()
    if vector.is_async:
        async_vectors.end_instruction(lanes)
