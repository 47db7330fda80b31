"""Asynchronous vector instructions, which run beside the main thread.

Such an instruction moves all its words before the next instruction runs, on a clock of its own. The thread's clock is
then restored, and `stream_end` keeps the instruction's. A join waits for that cycle.
"""

from meshcc.sim.jit.codegen.lanes import Lanes
from meshcc.sim.llvm.values import Value


def join_lanes(lanes: Lanes, joining: Value) -> None:
    scope = lanes.scope
    lanes.stall_until("channel", scope.get_group_field("stream_end").get(), joining)
    scope.get_group_field("in_background").set(0, joining)


def join_if_full(lanes: Lanes) -> None:
    max_count = lanes.plan.program.machine.background_streams
    join_lanes(lanes, lanes.mask & lanes.scope.get_group_field("in_background").get().eq(max_count))


def begin_instruction(lanes: Lanes) -> None:
    """The instruction starts when all earlier asynchronous ones have ended."""
    scope = lanes.scope
    scope.get_group_field("main_clock").set(lanes.clock, lanes.mask)
    lanes.set_clock(lanes.clock.max(scope.get_group_field("stream_end").get()))


def charge_main_thread(lanes: Lanes, cycles: Value) -> None:
    lanes.scope.get_group_field("main_clock").add(cycles)


def end_instruction(lanes: Lanes) -> None:
    scope = lanes.scope
    scope.get_group_field("stream_end").set(lanes.clock, lanes.mask)
    scope.get_group_field("in_background").add(lanes.mask.zext(lanes.plan.time))
    lanes.set_clock(scope.get_group_field("main_clock").get())
