"""Maps each launch: its block placement, the layouts of its buffers, and their local copies.

Planning takes time linear in the threads, so launches that agree in all inputs of the access descriptors share a
`LaunchPlan`. Buffers and blocks migrate once the accumulated penalty of consecutive launches reaches twice the cost,
since a migration may have to be undone.
"""

import math
from collections.abc import Collection, Hashable

import numpy as np
from cachetools import LRUCache

from meshcc.runtime.errors import Code, CudaError
from meshcc.runtime.memory.buffers import MORE_MEMORY_ADVICE, Buffers
from meshcc.runtime.memory.replicas import ReplicaCache
from meshcc.runtime.memory.residency import Residency
from meshcc.runtime.planning.access_profiles import AccessProfile, AccessProfiles
from meshcc.runtime.planning.explicit_layouts import ExplicitLayout
from meshcc.runtime.planning.launch_plans import (
    NO_DATA_MOVEMENT,
    DataMovementCost,
    LaunchPlan,
    LaunchRequest,
    Movable,
    Moves,
)
from meshcc.runtime.planning.layout_assignment import LayoutAssigner, MigrationCandidate
from meshcc.runtime.planning.nearby import NearbyWords
from meshcc.runtime.planning.reasons import record_decisions
from meshcc.runtime.planning.seats import Seats
from meshcc.runtime.planning.serving import choose_service
from meshcc.runtime.planning.shared_layout import SharedLayout, build_shared_relations, lay_out_shared
from meshcc.runtime.planning.uses import LaunchUses, ProgramInputs, ThreadToPeMap
from meshcc.sim.mapping.relations import Threads
from meshcc.sim.memory import Int64Array, Segment
from meshcc.sim.network.bulk import FREE, Cost
from meshcc.sim.program import Program

_MAX_PLANS = 4096
_MAX_PLAN_BYTES = 256 << 20


def _estimate_host_bytes(plan: LaunchPlan) -> int:
    """Clamped, so that the cache holds at most _MOST_SETUPS plans, and always the latest."""
    byte_count = sum(local_copy.host_bytes for local_copy in plan.replication.nearby)
    return min(max(byte_count, _MAX_PLAN_BYTES // _MAX_PLANS), _MAX_PLAN_BYTES)


class Planner:
    def __init__(self, buffers: Buffers) -> None:
        self.buffers = buffers
        self.machine = buffers.machine
        self.residency = Residency(self.machine, buffers.space)
        self.replicas = ReplicaCache()
        self._layout_assigner = LayoutAssigner(self.residency)
        self._block_placer = Seats(self.residency)
        self._access_profiles = AccessProfiles()
        self._inputs: dict[Program, ProgramInputs] = {}
        self._shared = LRUCache[Hashable, SharedLayout](_MAX_PLANS)
        self._plans = LRUCache[Hashable, LaunchPlan](_MAX_PLAN_BYTES, getsizeof=_estimate_host_bytes)
        self._accumulated_penalty_cycles: dict[Movable, float] = {}
        self._version = (0, 0)
        self._last_fitting_plan: Hashable = None  # the last plan with which the cached replicas were found to fit

    def release(self, segment: Segment) -> None:
        self.residency.release(segment)
        self.replicas.invalidate(segment)
        self._layout_assigner.forget(segment)
        self._access_profiles.forget(segment)
        self._accumulated_penalty_cycles.pop(segment, None)

    def set_explicit_layout(self, segment: Segment, layout: ExplicitLayout) -> Cost:
        """Gives `segment` the `layout`, which it keeps unless a kernel needs its SRAM. Returns the cost."""
        footprint = layout.compute_footprint(segment.size, self.machine)
        fits = self.residency.can_replace_footprint(segment, footprint, self.machine.sram_bytes)
        if not fits and not self.residency.start_paging():
            max_bytes = int(footprint.bytes_per_pe.max())
            reason = f"it puts {max_bytes:,} bytes on one PE, beside what is there; {MORE_MEMORY_ADVICE}"
            raise CudaError(Code.cudaErrorMemoryAllocation, f"the layout of {segment.name} does not fit: {reason}")
        self._layout_assigner.freeze_layout(segment)
        self._layout_assigner.explicit_layouts.add(segment)
        self.replicas.invalidate(segment)
        if segment.layout:
            return self.residency.redistribute(segment, footprint)
        self.residency.assign_footprint(segment, footprint)
        return FREE

    # Before a launch.

    def plan_launch(self, request: LaunchRequest) -> tuple[LaunchPlan, Moves]:
        program = request.program
        if program not in self._inputs:
            self._inputs[program] = ProgramInputs(program)
        key_arguments = [request.arguments[part] for part in self._inputs[program].slices]
        key = program, request.grid, request.shared_bytes, *key_arguments
        if self.buffers.exceeds_sram:
            self.residency.start_paging()
        if self._version != (self.residency.version, self.buffers.version):
            self._plans.clear()
        plan = self._plans.get(key)
        moves: Moves = []
        if plan is None:
            plan, moves = self._build_plan(key, request, migrating=())
        if migrating := self._select_migrations(plan):
            plan, more = self._build_plan(key, request, migrating)
            moves += more
            # They did not fit.
            self._accumulated_penalty_cycles |= {
                movable: -math.inf for movable in migrating if movable in plan.migration_candidates
            }
        return plan, moves

    def _select_migrations(self, plan: LaunchPlan) -> list[Movable]:
        """Returns the buffers and block placements whose accumulated penalty has reached twice their migration cost."""
        if self._accumulated_penalty_cycles:
            for segment in plan.well_placed:
                self._accumulated_penalty_cycles.pop(segment, None)
        selected: list[Movable] = []
        for movable, candidate in plan.migration_candidates.items():
            self._accumulated_penalty_cycles[movable] = self._accumulated_penalty_cycles.get(
                movable, 0
            ) + self._compute_penalty(plan, movable, candidate)
            if self._accumulated_penalty_cycles[movable] >= 2 * candidate.cost_cycles:
                del self._accumulated_penalty_cycles[movable]
                selected.append(movable)
        return selected

    def _compute_penalty(self, plan: LaunchPlan, movable: Movable, candidate: MigrationCandidate) -> int:
        """Returns the cycles that `plan_launch` loses without `candidate`.

        With a replica, that is at most the cost of filling it.
        """
        for local_copy in plan.replication.nearby:
            if local_copy.segment is movable:
                return 0 if self._is_cached(plan, local_copy) else min(candidate.saving_cycles, local_copy.cost.cycles)
        return candidate.saving_cycles

    def _is_cached(self, plan: LaunchPlan, local_copy: NearbyWords) -> bool:
        return local_copy in plan.replica_keys and plan.replica_keys[local_copy] in self.replicas

    def _get_shared_layout(self, request: LaunchRequest, uses: LaunchUses) -> SharedLayout:
        variables = build_shared_relations(request.program, uses, request.shared_bytes)
        key = request.program, request.shared_bytes, variables
        if key not in self._shared:
            self._shared[key] = lay_out_shared(request.program, variables, request.shared_bytes)
        return self._shared[key]

    def _build_plan(
        self, key: Hashable, request: LaunchRequest, migrating: Collection[Movable]
    ) -> tuple[LaunchPlan, Moves]:
        program = request.program
        residency = self.residency
        uses = self._inputs[program].compute_uses(request.grid, request.arguments, request.data, self.buffers)
        previous_layouts = {segment: segment.layout for segment in uses.buffers if segment.layout}
        shared = self._get_shared_layout(request, uses)
        kernel_bytes = program.resident_bytes + shared.max_bytes_per_pe
        capacity = self.machine.sram_bytes - kernel_bytes
        threads = Threads(request.grid, program.placement.block)
        placer_version = self._block_placer.version
        was_paged = residency.is_paged
        thread_map = self._block_placer.seating(program, threads, uses)
        moves: Moves = []
        if thread_map.block_placement in migrating:
            moves += self._block_placer.accept(
                thread_map,
                [segment for segment in uses.buffers if segment not in self._layout_assigner.explicit_layouts],
                capacity,
            )
            thread_map = self._block_placer.seating(program, threads, uses)
        moves += self._assign_layouts(uses, thread_map, capacity, migrating)
        moves = [(segment, cost) for segment, cost in moves if cost.cycles]
        if moves:  # a replica omits the words that its PE owns
            self.replicas.clear()
        plan = LaunchPlan(thread_map, shared.coords, kernel_bytes)
        self._complete_plan(plan, uses)
        self._propose_migrations(plan, uses, previous_layouts)
        plan.decisions = record_decisions(plan, uses, self._layout_assigner.explicit_layouts, moves)

        has_new_layout = any(segment.layout is not layout for segment, layout in previous_layouts.items())
        invalidates_plans = (
            moves or has_new_layout or self._block_placer.version != placer_version or residency.is_paged != was_paged
        )
        if invalidates_plans:
            self._plans.clear()
        self._version = residency.version, self.buffers.version
        self._plans[key] = plan
        return plan, moves

    def _find_access_profiles(self, uses: LaunchUses, thread_map: ThreadToPeMap) -> dict[Segment, AccessProfile]:
        known = {
            segment: self._access_profiles.find_profile(segment, thread_map.program.kernel.name, thread_map.threads)
            for segment in uses.buffers
        }
        return {segment: access_profile for segment, access_profile in known.items() if access_profile}

    def _assign_layouts(
        self, uses: LaunchUses, thread_map: ThreadToPeMap, capacity: int, migrating: Collection[Movable]
    ) -> Moves:
        residency = self.residency
        extent = thread_map.block_placement.extent
        moves: Moves = []
        while overflowing := residency.find_overflowing_buffer(extent, capacity):
            self._layout_assigner.freeze_layout(overflowing)
            moves.append(
                (
                    overflowing,
                    residency.redistribute(overflowing, residency.stripe_buffer(overflowing, extent, capacity)),
                )
            )
        access_profiles = self._find_access_profiles(uses, thread_map)
        for segment, use in uses.buffers.items():
            self._layout_assigner.assign_layout(use, thread_map, capacity)
            if segment in migrating:
                moves.append(
                    (segment, self._layout_assigner.migrate(use, access_profiles.get(segment), thread_map, capacity))
                )
        if not uses.are_complete:
            self._layout_assigner.freeze_all_layouts()
        return moves

    def _compute_reserved_bytes(self, plan: LaunchPlan, uses: LaunchUses) -> Int64Array:
        """Returns the bytes on each PE of a launch that local copies cannot use.

        Paged buffers can be evicted, except the launch's own, which keep up to half of the capacity.
        """
        right, bottom = plan.thread_map.block_placement.extent
        residency = self.residency
        if not residency.is_paged:
            return residency.bytes_per_pe[:bottom, :right]
        own = np.zeros((bottom, right), np.int64)
        for segment in uses.buffers:
            bytes_per_pe = residency.footprints[segment].bytes_per_pe[:bottom, :right]
            own[: len(bytes_per_pe), : bytes_per_pe.shape[1]] += bytes_per_pe
        return np.minimum(own, (self.machine.sram_bytes - plan.kernel_bytes) // 2)

    def _complete_plan(self, plan: LaunchPlan, uses: LaunchUses) -> None:
        """Fills in the buffers that `plan_launch` accesses, and their local copies."""
        thread_map = plan.thread_map
        program = thread_map.program
        resident_bytes = self._compute_reserved_bytes(plan, uses)
        plan.buffers = self.buffers.list_live_segments() if program.variant.indirect else list(uses.buffers)
        plan.written = plan.buffers
        if uses.are_complete:
            plan.written = [segment for segment, use in uses.buffers.items() if use.is_written]
        if uses.are_complete and self.machine.colours:
            capacity = self.machine.sram_bytes - plan.kernel_bytes - int(resident_bytes.max())
            plan.replication = choose_service(uses.buffers.values(), thread_map, capacity)
        local_copies = plan.replication.nearby
        plan.sram_bytes = plan.kernel_bytes + int(
            sum((local_copy.held for local_copy in local_copies), resident_bytes).max()
        )
        for local_copy in local_copies:
            # Without a far host, nothing tells when the program writes managed memory.
            is_tracked = self.machine.far_host or self.buffers.kinds[local_copy.segment.number] in ("device", "symbol")
            if local_copy.kind == "ld" and is_tracked and not local_copy.in_pieces:
                plan.replica_keys[local_copy] = (
                    local_copy.segment,
                    (local_copy.relations, thread_map.block_placement, program.placement),
                )
        served = {local_copy.segment for local_copy in local_copies}
        indirect = [segment for segment, use in uses.buffers.items() if use.is_indirect and segment not in served]
        if program.variant.accesses_are_complete:
            name = program.kernel.name
            plan.profiled = [
                segment
                for segment in indirect
                if self._access_profiles.should_profile(segment, name, thread_map.threads)
            ]

    def _propose_migrations(self, plan: LaunchPlan, uses: LaunchUses, previous_layouts: Collection[Segment]) -> None:
        access_profiles = self._find_access_profiles(uses, plan.thread_map)
        for segment, use in uses.buffers.items():
            if segment in previous_layouts and (
                candidate := self._layout_assigner.propose_migration(use, access_profiles.get(segment), plan.thread_map)
            ):
                plan.migration_candidates[segment] = candidate
            elif use.relations and not use.is_indirect:
                plan.well_placed.append(segment)
        if candidate := self._block_placer.offer(plan.thread_map, uses, access_profiles):
            plan.migration_candidates[plan.thread_map.block_placement] = candidate

    def stage_launch(self, plan: LaunchPlan, moves: Moves) -> DataMovementCost:
        """Fills the replicas and registers them with the engine. `finish_launch` must follow."""
        space = self.buffers.space
        for segment in plan.profiled:
            space.set_accessor_ranges(segment, self._access_profiles.allocate_accessor_ranges(segment))
        if self.replicas and self._last_fitting_plan != (plan, self.replicas.version):
            self._evict_replicas(plan)
        if not plan.replication.nearby:
            return DataMovementCost.from_plan(moves, (), FREE) if moves else NO_DATA_MOVEMENT
        for local_copy in plan.replication.nearby:
            space.set_local_copies(local_copy.segment, local_copy)
        missing = [local_copy for local_copy in plan.replication.nearby if not self._is_cached(plan, local_copy)]
        for local_copy, key in plan.replica_keys.items():
            self.replicas.add_replica(key, local_copy.held)
        self._last_fitting_plan = plan, self.replicas.version
        return (
            DataMovementCost.from_plan(moves, missing, plan.replication.all_at_once)
            if moves or missing
            else NO_DATA_MOVEMENT
        )

    def _evict_replicas(self, plan: LaunchPlan) -> None:
        right, bottom = plan.thread_map.block_placement.extent
        free = self.machine.sram_bytes - self.residency.bytes_per_pe
        free[:bottom, :right] -= plan.kernel_bytes
        for local_copy in plan.replication.nearby:
            free[:bottom, :right] -= local_copy.held
        self.replicas.evict_to_fit(free, set(plan.replica_keys.values()))
        self._last_fitting_plan = plan, self.replicas.version

    # After a launch.

    def finish_launch(self, plan: LaunchPlan, has_succeeded: bool) -> None:
        space = self.buffers.space
        for local_copy in plan.replication.nearby:
            space.set_local_copies(local_copy.segment, None)
        if self.replicas:
            for segment in plan.written:
                self.replicas.invalidate(segment)
        for segment in plan.profiled:
            if has_succeeded and segment.accessor_ranges is not None:
                thread_map = plan.thread_map
                self._access_profiles.record_profile(
                    segment, thread_map.program.kernel.name, thread_map.threads, segment.accessor_ranges
                )
            space.set_accessor_ranges(segment, None)
            self._plans.clear()
