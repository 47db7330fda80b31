"""Native code that counts the words on every link and ramp, by the method of `sim.network.loads`.

Each worker has a table of load changes, with one vector of ports per PE. A route adds to a few of them, whatever its
length. `sum_link_loads` takes their prefix sums along rows and columns once, at the end of the launch.
"""

import functools
import itertools
from typing import Any

import numpy as np

from meshcc.sim.jit.codegen.context import CodegenContext
from meshcc.sim.jit.codegen.queues import SendEndpoint
from meshcc.sim.jit.state.layout import PE_LOAD_BYTES
from meshcc.sim.jit.state.structs import SummaryField, WorkerField
from meshcc.sim.llvm.emit import FunctionBuilder
from meshcc.sim.llvm.values import F64, I1, I32, I64, PTR, V32, V64, Type, Value, Variable
from meshcc.sim.network.congestion import get_dynamic_widths
from meshcc.sim.network.loads import DOWN, EAST, NORTH, PORTS, SOUTH, UP, WEST, LinkLoads
from meshcc.sim.target.coords import count_packed_hops, pack_coord, unpack_coord
from meshcc.sim.target.machine import Machine

PORT_COUNTS = Type("i", 64, PE_LOAD_BYTES // 8)


def _list_corners[Packed: Any](
    source: tuple[Packed, Packed], target: tuple[Packed, Packed]
) -> list[tuple[Packed, Packed]]:
    """Returns the only PEs whose changes a request and its reply affect, in the order of `_compute_pattern`."""
    x, y = source
    to_x, to_y = target
    return [(x, y), (to_x, y), (x, to_y), (to_x, to_y)]


def _compute_pattern(east: bool, south: bool, request_words: int, reply_words: int) -> list[int]:
    """Returns what a request and its reply add at their four corners.

    That depends only on the request's direction, so it is computed on a 2 x 2 mesh. If a route is straight, two corners
    are one PE, and their changes for the missing part cancel.
    """
    to_x = int(east)
    to_y = int(south)
    x = 1 - to_x
    y = 1 - to_y
    source = np.array([pack_coord(x, y)])
    target = np.array([pack_coord(to_x, to_y)])
    loads = LinkLoads(right=2, bottom=2)
    loads.add_words(source, target, request_words)
    loads.add_words(target, source, reply_words)
    changes = np.zeros((2, 2, PORT_COUNTS.lanes), np.int64)  # by row, column and port
    changes[:, :, : len(PORTS)] = loads.changes.T.reshape(2, 2, len(PORTS))
    return [int(change) for column, row in _list_corners((x, y), (to_x, to_y)) for change in changes[row, column]]


def count_traffic(
    scope: CodegenContext, lanes: Value, sources: Value, targets: Value, request_words: int, reply_words: int
) -> Value:
    """Counts `request_words` from each source to its target, and `reply_words` back. Returns the word-hops."""

    def body(scope: CodegenContext, lanes: Value, sources: Value, targets: Value) -> None:
        code = scope.code
        numbers: list[int] = []
        for south, east in itertools.product((False, True), repeat=2):
            numbers += _compute_pattern(east, south, request_words, reply_words)
        patterns = code.define_table(f"pattern.{request_words}.{reply_words}", I64, numbers)
        x, y = unpack_coord(sources)
        to_x, to_y = unpack_coord(targets)
        width = scope.plan.program.machine.width
        loads = scope.load_field(WorkerField.LOADS)
        corners = [code.make_lane_reader(row * width + column) for column, row in _list_corners((x, y), (to_x, to_y))]
        quadrant_of = code.make_lane_reader((to_x > x).zext(I32) + (to_y > y).zext(I32) * 2)
        with code.for_each_lane(lanes) as lane:
            pattern = patterns.at(quadrant_of(lane), len(corners) * PE_LOAD_BYTES)
            for corner, pe_of in enumerate(corners):
                change = pattern.at(corner, PE_LOAD_BYTES).load(PORT_COUNTS)
                Variable(loads.at(pe_of(lane), PE_LOAD_BYTES), PORT_COUNTS).add(change)

    scope.call(f"carry.{request_words}.{reply_words}", body, lanes, sources, targets)
    return count_word_hops(lanes, sources, targets, request_words + reply_words)


def count_word_hops(lanes: Value, sources: Value, targets: Value, words: int) -> Value:
    return lanes.select(count_packed_hops(sources, targets), 0).reduce("add").zext(I64) * words


def count_static_words(scope: CodegenContext, lanes: Value) -> Value:
    """Counts all that `lanes` of a completed block sent and received on channels. Returns the unread words."""
    code = scope.code
    channel_tables = scope.plan.channel_tables
    loads = scope.load_field(WorkerField.STATIC_LOADS)
    pes = scope.compute_pe_numbers(scope.coords)
    up = code.create_variable(V64, 0)
    down = code.create_variable(V64, 0)
    owed = code.create_variable(V64, 0)

    def add_changes(lanes: Value, pes: Value, port: Value | int, words: Value) -> None:
        scope.call("add_loads", _add_loads, lanes, loads, pes * PORT_COUNTS.lanes + port, words)

    for number, channel in enumerate(channel_tables.channels):
        with code.for_range(0, code.constant(I32, channel.receive_ports)) as receive_port:
            down.add(scope.get_group_field(f"taken{number}").pointer.at(receive_port, V32.size).load(V32).zext(I64))
        sender = SendEndpoint(scope, number)
        senders = sender.exists(lanes)
        with code.if_then(senders.any()):
            sent = scope.load_runs(sender.get_array("sent"), sender.get_own_queues(), senders).zext(I64)
            up.add(sent)
            owed.add(sent * sender.lookup(channel.sender.receivers).zext(I64))
            hops = (sent * sender.lookup(channel.sender.links).zext(I64)).reduce("add")
            scope.get_worker_field(WorkerField.HOPS_CHANNEL).add(hops)
            scope.get_instruction_counter(scope.plan.counter_layout.channels_offset + number).add(hops)
            runs = channel_tables.run_tables[number]
            with code.for_range(0, code.constant(I32, runs.rows)) as row:
                port = sender.lookup(runs.port, row)
                start = sender.lookup(runs.start, row)
                stop = sender.lookup(runs.stop, row)
                has_run = senders & start.ne(stop)
                add_changes(has_run, pes + start, port, sent)
                add_changes(has_run, pes + stop, port, sent * -1)
    add_changes(lanes, pes, UP, up.get())
    add_changes(lanes, pes, DOWN, down.get())
    return (owed.get() - down.get()).reduce("add")


def _add_loads(scope: CodegenContext, lanes: Value, loads: Value, counters: Value, words: Value) -> None:
    counter_of = scope.code.make_lane_reader(counters)
    words_of = scope.code.make_lane_reader(words)
    with scope.code.for_each_lane(lanes) as lane:
        Variable(loads.at(counter_of(lane), 8), I64).add(words_of(lane))


class _RunningLoads:
    """Accumulates the changes of some tables into loads, PE by PE. `above` holds one row."""

    def __init__(self, code: FunctionBuilder, tables: Value, first: Value, stop: Value, above: Value) -> None:
        self.code = code
        self.tables = tables
        self.first = first
        self.stop = stop
        self.above = above
        self.left = code.create_variable(PORT_COUNTS, 0)

    def accumulate_at(self, x: Value, pe: Value) -> Value:
        """Also clears the PE's changes."""
        code = self.code
        ports = range(PORT_COUNTS.lanes)
        along_row = code.vector(I1, (port in (EAST, WEST) for port in ports))
        along_column = code.vector(I1, (port in (SOUTH, NORTH) for port in ports))
        loads = code.create_variable(PORT_COUNTS, 0)
        with code.if_then(self.first < self.stop):
            column = Variable(self.above.at(x, PE_LOAD_BYTES), PORT_COUNTS)
            loads.set(along_row.select(self.left.get(), along_column.select(column.get(), 0)))
            with code.for_range(self.first, self.stop) as index:
                counts = Variable(self.tables.at(index, 8).load(PTR).at(pe, PE_LOAD_BYTES), PORT_COUNTS)
                change = counts.get()
                with code.if_then(change.ne(0).any()):  # reading alone leaves an untouched page unallocated
                    loads.add(change)
                    counts.set(0)
            self.left.set(loads.get())
            column.set(loads.get())
        return loads.get()


def sum_link_loads(machine: Machine, code: FunctionBuilder, summary: Value) -> None:
    """Sums the workers' tables into loads, clears them, and finds the first of the busiest ports."""

    def get_field(field: SummaryField) -> Variable:
        return Variable(summary.at(field, 8), field.type)

    width = get_field(SummaryField.WIDTH).get()
    right = get_field(SummaryField.RIGHT).get()
    dynamic_count = get_field(SummaryField.DYNAMIC_COUNT).get()
    tables = get_field(SummaryField.TABLES).get()
    above = get_field(SummaryField.ROW_ABOVE).get()
    port_map = get_field(SummaryField.PORT_MAP).get()
    dynamic = _RunningLoads(code, tables, code.constant(I64, 0), dynamic_count, above)
    static = _RunningLoads(
        code, tables, dynamic_count, get_field(SummaryField.TABLE_COUNT).get(), above.at(right, PE_LOAD_BYTES)
    )
    widths = code.vector(I64, get_dynamic_widths(machine) + [1] * (PORT_COUNTS.lanes - len(PORTS)))
    max_load = code.create_variable(I64, 0)
    busiest = code.create_variable(PORT_COUNTS, 0)
    total = code.create_variable(PORT_COUNTS, 0)
    squares = code.create_variable(F64.with_lanes_of(PORT_COUNTS), 0.0)
    get_field(SummaryField.PE).set(0)
    get_field(SummaryField.PORT).set(0)
    code.zero_memory(above, right * (2 * PE_LOAD_BYTES))
    with code.for_range(0, get_field(SummaryField.BOTTOM).get()) as y, code.for_range(0, right) as x:
        pe = y * width + x
        loads = code.create_variable_from(dynamic.accumulate_at(x, pe))
        with code.if_then(loads.get().ne(0).any()):
            busy = (loads.get() + widths - 1) // widths
            busiest.update_max(busy)
            total.add(busy)
            busy_float = busy.cast("sitofp", squares.type)
            squares.set(squares.get().emit_binary("fadd", busy_float.emit_binary("fmul", busy_float)))
        loads.add(static.accumulate_at(x, pe))
        with code.if_then(port_map.ne(0), unlikely=True):
            Variable(port_map.at(pe, PE_LOAD_BYTES), PORT_COUNTS).add(loads.get())
        with code.if_then((loads.get() > max_load.get()).any(), unlikely=True):
            max_load.set(loads.get().reduce("smax"))
            get_field(SummaryField.PE).set(pe)
            get_field(SummaryField.PORT).set(loads.get().eq(max_load.get()).first_lane().zext(I64))
    get_field(SummaryField.WORDS).set(max_load.get())
    get_field(SummaryField.BUSIEST).set(busiest.get().reduce("smax"))
    get_field(SummaryField.TOTAL).set(total.get().reduce("add"))
    by_port = [squares.get().lane(port) for port in range(len(PORTS))]
    get_field(SummaryField.SQUARES).set(
        functools.reduce(lambda partial_sum, addend: partial_sum.emit_binary("fadd", addend), by_port)
    )
