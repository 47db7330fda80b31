"""Barriers and warp operations. Lanes post their operands and stop. The driver releases them with a cycle and
a result.
"""

from meshcc.sim.jit.codegen.context import CodegenContext
from meshcc.sim.jit.codegen.epochs import start_epoch
from meshcc.sim.jit.codegen.lanes import Lanes
from meshcc.sim.jit.codegen.traffic import count_traffic
from meshcc.sim.jit.state.layout import MASKS
from meshcc.sim.jit.state.structs import BlockField, WorkerField
from meshcc.sim.llvm.values import I1, I16, I32, I64, LANES, MASK, V32, Value, Variable
from meshcc.sim.probes import Event
from meshcc.sim.target.coords import count_packed_hops
from meshcc.sim.target.encoding import Op
from meshcc.sim.target.instruction import WARP_SIZE

_WAIT_MASKS = {"barrier": "barrier", "barrier.grid": "grid", "warp.converge": "converge"}
_LANE_BITS = WARP_SIZE - 1
_VOTE = -1  # in place of a lane to read


def translate_sync(lanes: Lanes, op: Op) -> None:
    scope = lanes.scope
    code = lanes.code
    name = op.instruction.name
    operands = lanes.read_sources()
    own_lane = scope.threads & _LANE_BITS
    if name == "barrier":
        scope.get_group_field("posted").set(operands[0], lanes.mask)
    elif operands:
        members, value, *source = operands
        scope.get_group_field("mask").set(members | (code.constant(V32, 1) << own_lane), lanes.mask)
        scope.get_group_field("posted").set(value, lanes.mask)
        scope.get_group_field("source").set(source[0] & _LANE_BITS if source else _VOTE, lanes.mask)
    lanes.suspend_lanes(lanes.mask, inside=True)
    scope.move_lanes(lanes.mask, "runnable", _WAIT_MASKS.get(name, "warp"))
    if lanes.plan.tracks_spinners:
        scope.move_lanes(lanes.mask, "spinning", None)
    code.jump(lanes.schedule)

    lanes.add_resume_point(inside=True)
    release = scope.get_group_field("release").get()
    released_mask = scope.get_group_field("mask").get() if name.startswith("warp") else 0
    scope.log_event(Event.RELEASE, lanes.mask, lanes.current_address, lanes.clock, released_mask)
    if name == "warp.shuffle":
        release += _deliver_shuffle(lanes).zext(release.type)
    lanes.spend_cycles(1)
    lanes.stall_until("barrier", release)
    lanes.write_result(scope.get_group_field("posted").get())


def _deliver_shuffle(lanes: Lanes) -> Value:
    """Counts the words of a shuffle, and returns the latency of each."""
    scope = lanes.scope
    machine = lanes.plan.program.machine
    source = (scope.threads & -WARP_SIZE) + scope.get_group_field("source").get()
    moving = lanes.mask & source.ne(scope.threads)
    coords = scope.load_runs(scope.load_field(WorkerField.COORDS), source, moving) + scope.get_block_field(
        BlockField.ORIGIN
    ).get().zext(I32)
    word_hops = count_traffic(scope, moving, coords, scope.coords, 1, 0)
    scope.get_worker_field(WorkerField.HOPS_MESSAGE).add(word_hops)
    lanes.count_hops(word_hops)
    return moving.select(machine.compute_latency(count_packed_hops(coords, scope.coords)), 0)


def find_last_arrival(scope: CodegenContext) -> Value:
    """Returns the maximum clock of the block. A thread that has exited keeps the cycle of its exit."""
    code = scope.code
    latest = code.create_variable(scope.plan.time, 0)
    with code.for_range(0, scope.load_field(WorkerField.GROUP_COUNT)) as group:
        latest.update_max(scope.with_group(group).get_group_field("clock").get())
    return latest.get().reduce("smax").zext(I64)


def release_block(scope: CodegenContext, wait_mask: str, cycle: Value, delay: Value) -> None:
    """`delay` is the part of the wait that is due to congestion."""
    code = scope.code
    votes = code.create_variable(I64, 0)
    if scope.plan.has_block_epochs:
        start_epoch(scope, cycle)
    with code.for_range(0, scope.load_field(WorkerField.GROUP_COUNT)) as group:
        group_scope = scope.with_group(group)
        votes.add((group_scope.get_lanes(wait_mask) & group_scope.get_group_field("posted").get().ne(0)).count_lanes())
        with code.if_then(delay.ne(0), unlikely=True):
            scope.get_worker_field(WorkerField.HELD_CYCLES).add(group_scope.get_lanes(wait_mask).count_lanes() * delay)
    with code.for_range(0, scope.load_field(WorkerField.GROUP_COUNT)) as group:
        group_scope = scope.with_group(group)
        group_scope.get_group_field("posted").set(votes.get().zext(I32))
        group_scope.get_group_field("release").set(cycle.zext(scope.plan.time.scalar))
        group_scope.move_lanes(group_scope.get_lanes(wait_mask), wait_mask, "runnable")


class _Warp:
    """Two lane groups. Its masks are 32-bit scalars."""

    def __init__(self, scope: CodegenContext) -> None:
        self.scope = scope
        self.code = scope.code
        self.halves = [scope.with_group(scope.group & -2 | half) for half in (0, 1)]

    def join_masks(self, masks: list[Value]) -> Value:
        return masks[0].bits.zext(I32) | masks[1].bits.zext(I32) << LANES

    def get_lanes(self, *names: str) -> Value:
        result = self.code.constant(I32, 0)
        for name in names:
            result |= self.join_masks([half.get_lanes(name) for half in self.halves])
        return result

    def split_mask(self, bits: Value) -> list[tuple[CodegenContext, Value]]:
        return [(half, (bits >> LANES * n).zext(I16).bitcast(MASK)) for n, half in enumerate(self.halves)]

    def gather_field(self, name: str) -> Value:
        """Returns a pointer to a copy of field `name` of all 32 lanes."""
        copy = self.code.create_variable(self.code.vector(I32, range(WARP_SIZE)).type).pointer
        for half_index, half in enumerate(self.halves):
            copy.at(half_index, V32.size).store(half.get_group_field(name).get())
        return copy

    def release_lanes(self, lanes: Value, wait_mask: str, arrivals: Value) -> None:
        latest = [mask.select(half.get_group_field("clock").get(), 0) for half, mask in self.split_mask(arrivals)]
        cycles = self.scope.load_field(WorkerField.WARP_CYCLES).at(self.scope.group >> 1, 4).load(I32)
        cycle = latest[0].max(latest[1]).reduce("smax") + cycles.zext(self.scope.plan.time.scalar)
        for half, mask in self.split_mask(lanes):
            half.get_group_field("release").set(cycle, mask)
            half.get_group_field("mask").set(lanes, mask)
            half.move_lanes(mask, wait_mask, "runnable")

    def exchange_values(self, lanes: Value) -> None:
        ballot = lanes & self.join_masks([half.get_group_field("posted").get().ne(0) for half in self.halves])
        posted = self.gather_field("posted")
        for half_index, (half, mask) in enumerate(self.split_mask(lanes)):
            requested_lanes = half.get_group_field("source").get()
            present = (lanes.splat() >> (requested_lanes & _LANE_BITS) & 1).ne(0)
            source = present.select(requested_lanes & _LANE_BITS, self.code.lanes + LANES * half_index)
            half.get_group_field("posted").set(
                requested_lanes.eq(_VOTE).select(ballot, posted.at(source, 4).load(V32, mask)), mask
            )
            half.get_group_field("source").set(source, mask)


def release_warp(scope: CodegenContext) -> list[Value]:
    """Releases the lanes of this group's warp that can continue, and returns whether there were any."""
    code = scope.code
    warp = _Warp(scope)
    released: Variable = code.create_variable(I1, 0)
    alive = warp.get_lanes(*MASKS)
    waiting = code.create_variable_from(warp.get_lanes("warp"))
    masks = warp.gather_field("mask")
    with code.loop() as (_, after):
        code.jump_if(waiting.get().eq(0), after)
        mask = masks.at(waiting.get().count_zeros("trailing"), 4).load(I32)
        matching_lanes = waiting.get() & warp.join_masks(
            [half.get_group_field("mask").get().eq(mask) for half in warp.halves]
        )
        waiting.set(waiting.get() & ~matching_lanes)
        with code.if_then((mask & alive).eq(matching_lanes)):
            warp.exchange_values(matching_lanes)
            warp.release_lanes(matching_lanes, "warp", mask)
            released.set(1)
    converging = warp.get_lanes("converge")
    sleeping = warp.get_lanes("asleep")
    if scope.plan.tracks_spinners:
        sleeping &= ~warp.get_lanes("spinning")
    with code.if_then(converging.ne(0) & (warp.get_lanes("runnable", "faulted") | sleeping).eq(0)):
        points = [mask.select(half.get_group_field("point").get(), -1) for half, mask in warp.split_mask(converging)]
        lowest = points[0].apply_intrinsic("umin", points[1]).reduce("umin")
        matching_lanes = warp.join_masks([point.eq(lowest) for point in points])
        for half, mask in warp.split_mask(matching_lanes):
            half.get_group_field("posted").set(matching_lanes, mask)
            if scope.plan.tracks_spinners:
                half.get_group_field("spinning").set(0)
        warp.release_lanes(matching_lanes, "converge", code.constant(I32, -1))
        released.set(1)
    return [released.get()]
