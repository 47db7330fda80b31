"""The planner's input and output."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from meshcc.runtime.memory.replicas import Key
from meshcc.runtime.planning.decisions import Decisions
from meshcc.runtime.planning.layout_assignment import MigrationCandidate
from meshcc.runtime.planning.nearby import NearbyWords
from meshcc.runtime.planning.serving import Service
from meshcc.runtime.planning.uses import ThreadToPeMap
from meshcc.sim.instruction_counters import apportion_total
from meshcc.sim.launch import BlockPlacement
from meshcc.sim.memory import Int32Array, Segment
from meshcc.sim.network.bulk import FREE, Cost
from meshcc.sim.program import Program
from meshcc.sim.target.placement import Shape

Movable = Segment | BlockPlacement
Moves = list[tuple[Segment, Cost]]  # redistributions, in order


class LaunchRequest(NamedTuple):
    """A launch as the program requests it."""

    program: Program
    grid: Shape
    arguments: bytes
    shared_bytes: int
    data: Sequence[Segment]


class BufferTraffic(NamedTuple):
    """One buffer's share of one part of the data movement."""

    part: str
    segment: int
    word_hops: int


class PagingCost(NamedTuple):
    """The cost of off-wafer memory for a launch: its waits, and the traffic since the previous launch."""

    cost: Cost = FREE
    bytes_in: int = 0
    bytes_out: int = 0
    shares: tuple[BufferTraffic, ...] = ()
    sram_bytes: int = 0  # on the fullest PE


class DataMovementCost(NamedTuple):
    """The cost of a launch besides running its threads."""

    layout_move: Cost = FREE
    multicast: Cost = FREE
    reduction: Cost = FREE
    shares: tuple[BufferTraffic, ...] = ()
    paging: PagingCost = PagingCost()

    @property
    def parts(self) -> dict[str, Cost]:
        on_the_mesh = {"layout_move": self.layout_move, "multicast": self.multicast, "reduction": self.reduction}
        return on_the_mesh | {"offwafer": self.paging.cost}

    @property
    def cycles(self) -> int:
        return self.layout_move.cycles + self.multicast.cycles + self.reduction.cycles + self.paging.cost.cycles

    @staticmethod
    def from_plan(moves: Moves, missing: Sequence[NearbyWords], all_at_once: Cost) -> DataMovementCost:
        """Replicas that are not chunked are filled together at the cost `all_at_once`, if that is lower."""
        replicas = [local_copy for local_copy in missing if local_copy.kind == "ld"]
        at_once = sum((local_copy.cost for local_copy in replicas if not local_copy.in_pieces), FREE)
        at_once = min(at_once, all_at_once, key=lambda cost: cost.cycles)
        by_part = {
            "layout_move": moves,
            "multicast": [(local_copy.segment, local_copy.cost) for local_copy in replicas],
            "reduction": [(local_copy.segment, local_copy.cost) for local_copy in missing if local_copy.kind == "red"],
        }
        movement = DataMovementCost(
            layout_move=sum((cost for _, cost in moves), FREE),
            multicast=sum((local_copy.cost for local_copy in replicas if local_copy.in_pieces), at_once),
            reduction=sum((cost for _, cost in by_part["reduction"]), FREE),
        )
        shares: list[BufferTraffic] = []
        for part, costs in by_part.items():
            word_hops = apportion_total(movement.parts[part].word_hops, [cost.word_hops for _, cost in costs])
            shares += (
                BufferTraffic(part, segment.number, hops) for (segment, _), hops in zip(costs, word_hops, strict=True)
            )
        return movement._replace(shares=tuple(shares))

    def add_paging(self, paging: PagingCost) -> DataMovementCost:
        return self._replace(shares=self.shares + paging.shares, paging=paging)

    def retime(self, time_cost: Callable[[Cost], Cost]) -> DataMovementCost:
        return DataMovementCost(
            time_cost(self.layout_move), time_cost(self.multicast), time_cost(self.reduction), self.shares
        )


NO_DATA_MOVEMENT = DataMovementCost()


@dataclass(eq=False)
class LaunchPlan:
    """The mapping that launches with the same kernel, shapes, buffers and sizes share."""

    thread_map: ThreadToPeMap
    shared_owners: Int32Array
    kernel_bytes: int  # the code, stack and shared memory on the fullest PE
    sram_bytes: int = 0  # the same with global memory and local copies
    buffers: list[Segment] = field(default_factory=list[Segment])  # that the launch may touch
    written: list[Segment] = field(default_factory=list[Segment])
    replication: Service = field(default_factory=Service)
    replica_keys: dict[NearbyWords, Key] = field(default_factory=dict[NearbyWords, Key])  # of those that can be cached
    migration_candidates: dict[Movable, MigrationCandidate] = field(default_factory=dict[Movable, MigrationCandidate])
    well_placed: list[Segment] = field(default_factory=list[Segment])  # the buffers that have their preferred layout
    profiled: list[Segment] = field(default_factory=list[Segment])
    decisions: Decisions = field(init=False)
