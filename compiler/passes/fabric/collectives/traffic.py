"""Estimates the words that a variant's static communication ops send between the threads of a line, for placement.

A multicast or a tree counts as the chain of neighbors that it runs along.
"""

# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import networkx as nx

from meshcc.compiler.analysis.graph import ControlFlowGraph
from meshcc.compiler.analysis.lines import Line, SourceMap, get_column_line, get_row_line, list_collective_lines
from meshcc.compiler.ir import cfg
from meshcc.compiler.passes.fabric.collectives.alltoall import should_use_ring
from meshcc.compiler.passes.fabric.collectives.arguments import get_constant_arguments, list_static_communication_ops
from meshcc.dialects import mesh
from meshcc.sim.target.coords import count_hops
from meshcc.sim.target.machine import Machine
from meshcc.sim.target.placement import Placement, Shape

# The extra instructions of a communication op that uses messages instead of channels.
_ADDRESSING_COST = 16
_MESSAGE_COST = 8


@dataclass(frozen=True)
class _Demand:
    axis: int
    pairs: SourceMap
    words: int  # between each pair
    prefers_ring: bool = False


def _make_neighbor_demand(line: Line, words: int, prefers_ring: bool = False) -> _Demand:
    return _Demand(line.axis, line.map_shift_sources(1, wraps=prefers_ring), words, prefers_ring)


def _count_payload_words(op: mesh.CommunicationOp) -> int:
    """Returns the words that a thread contributes to `op`. An unknown count is assumed to be one."""
    if not isinstance(op, mesh.ArrayCollective):
        return 1
    words_in_element = -(-op.element.data.size // 4)
    return (get_constant_arguments(op).get("count") or 1) * words_in_element


def _iterate_shift_demands(op: mesh.ArrayShift, shape: Shape) -> Iterator[_Demand]:
    constants = get_constant_arguments(op)
    wraps = isinstance(op, mesh.RotateArrayOp)
    for line, name in ((get_row_line(shape), "dx"), (get_column_line(shape), "dy")):
        if step := constants.get(name):
            prefers_ring = wraps and line.should_interleave and step % line.group_size != 0
            yield _Demand(line.axis, line.map_shift_sources(step, wraps), _count_payload_words(op), prefers_ring)


def _iterate_alltoall_demands(
    op: mesh.AllToAllOp, lines: list[Line], shape: Shape, machine: Machine
) -> Iterator[_Demand]:
    for line in lines:
        can_be_ring = line in (get_row_line(shape), get_column_line(shape))  # and not a column through several planes
        parts_on_a_link = line.group_size**2 // 4
        yield _make_neighbor_demand(
            line,
            _count_payload_words(op) * parts_on_a_link,
            prefers_ring=can_be_ring and should_use_ring(line, len(lines), machine),
        )


def _iterate_neighborhood_demands(op: mesh.NeighbourhoodOp, shape: Shape) -> Iterator[_Demand]:
    radius = get_constant_arguments(op).get("radius", 0)
    elements_across = 2 * radius
    elements_down = elements_across * (2 * radius + 1)
    yield _make_neighbor_demand(get_row_line(shape), _count_payload_words(op) * max(elements_across, 1))
    yield _make_neighbor_demand(get_column_line(shape), _count_payload_words(op) * max(elements_down, 1))


def _iterate_demands(op: mesh.CommunicationOp, unfolded: Placement, machine: Machine) -> Iterator[_Demand]:
    shape = unfolded.block
    axis = get_constant_arguments(op).get("axis")
    lines = [get_row_line(shape), get_column_line(shape)] if axis is None else list_collective_lines(shape, axis)
    match op:
        case mesh.PermuteOp():
            pairing = op.pairing.data
            one_reader_of = {source: reader for reader, source in pairing.map_sources().items()}
            yield _Demand(pairing.axis, one_reader_of, 1, pairing.is_ring)
        case mesh.AllgatherOp():
            line = Line.create_ungrouped(op.axis.value.data, unfolded.extent[op.axis.value.data])
            yield _make_neighbor_demand(line, op.words.value.data * line.length)
        case mesh.FromDiagonalOp():
            line = Line.create_ungrouped(op.axis.value.data, unfolded.extent[op.axis.value.data])
            yield _make_neighbor_demand(line, op.words.value.data)
        case mesh.ArrayShift():
            yield from _iterate_shift_demands(op, shape)
        case mesh.AllToAllOp():
            yield from _iterate_alltoall_demands(op, lines, shape, machine)
        case mesh.NeighbourhoodOp():
            yield from _iterate_neighborhood_demands(op, shape)
        case _:
            yield from (_make_neighbor_demand(line, _count_payload_words(op)) for line in lines)


def estimate_message_cycles(op: mesh.CommunicationOp, placement: Placement, machine: Machine) -> int:
    """Returns the extra cycles of `op` on the dynamic network, where a tree sends each word once for each level."""
    is_tree = "axis" in op.UNIFORM_OPERANDS and not isinstance(op, mesh.AllToAllOp)
    cycles = 0
    for demand in _iterate_demands(op, placement, machine):
        levels = placement.extent[demand.axis].bit_length() if is_tree else 1
        cycles += levels * (_ADDRESSING_COST + _MESSAGE_COST * demand.words)
    return cycles


class TrafficGraph:
    """For each axis, a graph of the threads of one line. An edge has the words that pass between two."""

    def __init__(self) -> None:
        self._graphs: tuple[Any, Any] = nx.Graph(), nx.Graph()
        self._rings: set[int] = set()

    def add_communication_ops(self, variant: mesh.VariantOp, unfolded: Placement) -> None:
        """Adds the traffic of `variant`. `unfolded` is the placement of its block without folds or rings."""
        machine = cfg.get_machine(variant)
        for function in filter(list_static_communication_ops, cfg.list_functions(variant)):
            graph = ControlFlowGraph(function)
            for op in list_static_communication_ops(function):
                for demand in _iterate_demands(op, unfolded, machine):
                    self._add_demand(demand, frequency=graph.estimate_frequency(cfg.get_block(op)))

    def _add_demand(self, demand: _Demand, frequency: int) -> None:
        graph = self._graphs[demand.axis]
        if demand.prefers_ring:
            self._rings.add(demand.axis)
        for first, second in demand.pairs.items():
            before = graph.get_edge_data(first, second, {"words": 0})["words"]
            graph.add_edge(first, second, words=before + demand.words * frequency)

    @property
    def rings(self) -> tuple[bool, bool]:
        return 0 in self._rings, 1 in self._rings

    def has_traffic_along(self, axis: int) -> bool:
        return len(self._graphs[axis]) > 0

    def count_word_hops(self, placement: Placement) -> int:
        total = 0
        for axis, graph in enumerate(self._graphs):
            lines = placement.extent[1 - axis]
            coords = {index: placement.get_coord(axis, index) for index in graph}
            for first, second, words in graph.edges(data="words"):
                total += lines * words * count_hops(coords[first], coords[second])
        return total
