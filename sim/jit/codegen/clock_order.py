"""Keeps accesses close to simulated-clock order, in a kernel whose threads wait for each other through memory.

A read takes its time from the timestamp of the write that it observed. That is sound in any order, but accurate only in
clock order: if one block ran to completion first, every other would seem to wait for it. So all blocks are resident,
and a gate precedes each atomic or volatile access. A lane whose clock is past the time bound sleeps there. When nothing
else can run, the time bound advances to the earliest sleeper, plus a quantum.

A lane that has completed an iteration of a spin loop also sleeps, until an atomic or volatile write changes memory. Its
next read then advances its clock in one step, so a wait costs the same real time however long it is.

Within the quantum, accesses run in host order, which can delay a thread by that much. The quantum grows while no access
finds its word busy, so a kernel whose threads never conflict seldom sleeps.

The packet engine uses the same gates without a quantum, before every use of the dynamic network. Its time bound is the
network's clock, and a lane that waits for the network polls in every cycle.

The cost is a visit to each resident block whenever the time bound advances. A gate may also make a group diverge.
"""

from meshcc.sim.jit.codegen.context import CodegenContext
from meshcc.sim.jit.codegen.lanes import Lanes
from meshcc.sim.jit.state.layout import MAX_FAILED_ATOMICS, NEVER
from meshcc.sim.jit.state.structs import BlockField, WorkerField
from meshcc.sim.llvm.values import I1, I64, V64, Value
from meshcc.sim.target.encoding import Op

_QUANTUM_DIVISOR = 64  # the quantum grows to at most the elapsed time divided by this
_AWAITED = {"wait": WorkerField.NETWORK_HAS_REPLIES, "fence": WorkerField.NETWORK_HAS_LANDED}


def emit_gate(lanes: Lanes, op: Op) -> None:
    scope = lanes.scope
    name = op.instruction.name
    cycle = scope.to_absolute_cycle(lanes.clock)
    time_bound = scope.load_field(WorkerField.TIME_BOUND)
    if not lanes.plan.options.packets:
        lanes.sleep_until(lanes.mask & (cycle > time_bound), due=cycle)
        return
    awaited = scope.load_field(_AWAITED.get(name, WorkerField.NETWORK_CAN_SEND))
    ready = awaited.at(scope.compute_pe_numbers(scope.coords), 8).load(V64, lanes.mask)
    must_wait = ready.eq(NEVER)
    if name not in _AWAITED:
        must_wait |= cycle > time_bound
    lanes.sleep_until(lanes.mask & must_wait, due=cycle.max(time_bound + 1))
    lanes.stall_until("channel" if name == "msg.send" else "memory", scope.to_block_clock(ready), lanes.mask)


def _may_spinners_resume(scope: CodegenContext) -> Value:
    if scope.plan.options.packets:
        return scope.code.constant(I1, 1)
    return scope.get_block_field(BlockField.CHANGES_SEEN).get().ne(scope.load_field(WorkerField.MEMORY_CHANGES))


def is_due(scope: CodegenContext) -> Value:
    """Whether any lane of the block should wake."""
    is_spinning = scope.get_block_field(BlockField.IS_SPINNING).get().ne(0)
    due = scope.get_block_field(BlockField.DUE_CYCLE).get()
    return (due.ne(NEVER) & (due <= scope.load_field(WorkerField.TIME_BOUND))) | (
        is_spinning & _may_spinners_resume(scope)
    )


def wake_lanes(scope: CodegenContext) -> None:
    code = scope.code
    time_bound = scope.load_field(WorkerField.TIME_BOUND)
    spinners_resume = _may_spinners_resume(scope)
    scope.get_block_field(BlockField.CHANGES_SEEN).set(scope.load_field(WorkerField.MEMORY_CHANGES))
    scope.get_block_field(BlockField.DUE_CYCLE).set(0)  # until it sleeps again
    with code.for_range(0, scope.load_field(WorkerField.GROUP_COUNT)) as group:
        group_scope = scope.with_group(group)
        with code.if_then(group_scope.get_group_field("asleep").get().ne(0)):
            group_scope.move_lanes(
                group_scope.get_lanes("asleep") & (group_scope.get_group_field("due").get() <= time_bound),
                "asleep",
                "runnable",
            )
        with code.if_then(spinners_resume):
            group_scope.move_lanes(group_scope.get_lanes("yielded"), "yielded", "runnable")


def record_wake_cycle(scope: CodegenContext, is_spinning: Value) -> None:
    """Sets the cycle at which the block is due."""
    code = scope.code
    earliest = code.create_variable(V64, NEVER)
    with code.for_range(0, scope.load_field(WorkerField.GROUP_COUNT)) as group:
        group_scope = scope.with_group(group)
        with code.if_then(group_scope.get_group_field("asleep").get().ne(0)):
            earliest.set(earliest.get().min(group_scope.get_group_field("due").get()), group_scope.get_lanes("asleep"))
    scope.get_block_field(BlockField.DUE_CYCLE).set(earliest.get().reduce("smin"))
    scope.get_block_field(BlockField.IS_SPINNING).set(is_spinning.zext(I64))


def advance_time_bound(scope: CodegenContext, earliest: Value) -> None:
    """Advances it to `earliest`, the cycle of the earliest sleeper, plus the quantum."""
    time_bound = scope.get_worker_field(WorkerField.TIME_BOUND)
    if scope.plan.options.packets:
        scope.call_pointer(WorkerField.NETWORK_ADVANCE, scope.load_field(WorkerField.NETWORK), earliest)
        time_bound.set(earliest)
        return
    quantum = scope.get_worker_field(WorkerField.QUANTUM)
    min_quantum = scope.load_field(WorkerField.MIN_QUANTUM)
    grown = (quantum.get() * 2).min(earliest // _QUANTUM_DIVISOR).max(min_quantum)
    quantum.set(scope.load_field(WorkerField.CONFLICTS).eq(0).select(grown, min_quantum))
    scope.get_worker_field(WorkerField.CONFLICTS).set(0)
    keeps_order = scope.load_field(WorkerField.FAILED_ATOMICS) < MAX_FAILED_ATOMICS
    time_bound.set(keeps_order.select(earliest + quantum.get(), NEVER))
