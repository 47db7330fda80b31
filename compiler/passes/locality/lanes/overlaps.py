"""Whether two accesses touch the same bytes from different lanes of one warp.

It is decided on samples: the first warp that makes both in the first block, and the last in the last block, with the
first and the last iterations of each loop. A guard that depends on data or on a sampled argument is taken to hold.
A wrong "yes" costs cycles. A wrong "no" leaves a data race as it is.
"""

import functools
import math
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from meshcc.compiler.analysis.effects import is_volatile
from meshcc.compiler.analysis.graph import Loop
from meshcc.compiler.analysis.indices import IndexAnalysis
from meshcc.compiler.analysis.induction import match_header_test
from meshcc.compiler.analysis.pointers import AliasAnalysis, get_access_size
from meshcc.compiler.ir import cfg
from meshcc.compiler.ir.values import get_defining_op
from meshcc.compiler.passes.locality.lanes.hazards import Hazard, synchronizes_warp
from meshcc.compiler.passes.locality.lanes.samples import MAX_RECURRENCE_STEPS, Sample, find_recurrences
from meshcc.dialects import mesh
from meshcc.sim.mapping.values import Evaluator, Int64Array
from meshcc.sim.target.index_exprs import LOOP, UNKNOWN, IndexExpr
from meshcc.sim.target.instruction import WARP_SIZE
from meshcc.sim.target.placement import Shape, delinearize_index

_MAX_THREADS = 2048  # among which the warps are chosen
_MAX_COMMON_ITERATIONS = 8
_MAX_ITERATIONS = 512
# For a loop whose bound is not known. A lane that walks a slice of its own is assumed to stop within that slice.
_UNCOUNTED_ITERATIONS = 64
_FEW_ITERATIONS = 2
_SEVERAL_LANES = -1

_Footprint = dict[int, int]  # the lane that touches each unit of memory, in each warp and common iteration


class _Sampling(NamedTuple):
    warps: tuple[int, int]
    common_loops: tuple[Loop, ...]  # both accesses are in the same iteration of these
    unit_bytes: int
    uncounted_iterations: int
    is_dense: bool


class LaneOverlaps:
    def __init__(self, indices: IndexAnalysis, pointers: AliasAnalysis, shape: Shape, grid: Shape) -> None:
        self._indices = indices
        self._pointers = pointers
        self._shape = shape
        self._grid = grid
        # The caches live as long as this object.
        self._find_active_warps = functools.cache(self._find_active_warps)
        self._find_data_sources = functools.cache(self._find_data_sources)
        self._find_footprint = functools.cache(self._find_footprint)
        self._find_slice = functools.cache(self._find_slice)
        self._count_iterations = functools.cache(self._count_iterations)

    def may_overlap(self, hazard: Hazard) -> bool:
        first, second, carrier = hazard
        warps = self._find_active_warps(first) & self._find_active_warps(second)
        if not warps:
            return False
        common = [loop for loop in self._list_loops(first) if second.parent in loop.block_set]
        advanced = None
        if carrier and any(map(synchronizes_warp, carrier.iterate_operations())):
            advanced = carrier  # only consecutive iterations are unordered
            common = common[: carrier.depth]
        elif carrier:
            common = common[: carrier.depth - 1]
        unit_bytes = min(get_access_size(first), get_access_size(second))
        is_in_slice = self._find_slice(first) is not None and self._find_slice(first) == self._find_slice(second)
        uncounted = _FEW_ITERATIONS if is_in_slice else _UNCOUNTED_ITERATIONS
        for is_dense in (False, True) if self._may_collide_by_data(hazard) else (False,):
            sampling = _Sampling((min(warps), max(warps)), tuple(common), unit_bytes, uncounted, is_dense)
            earlier = self._find_footprint(first, sampling, None)
            later = self._find_footprint(second, sampling, advanced)
            if any(not earlier[key] == later[key] != _SEVERAL_LANES for key in earlier.keys() & later.keys()):
                return True
        return False

    def _list_loops(self, op: mesh.MemoryAccess) -> list[Loop]:
        return self._indices.graph.list_enclosing_loops(cfg.get_block(op))

    def _find_slice(self, op: mesh.MemoryAccess) -> IndexExpr | None:
        """Returns the part of the offset of `op` that depends on the thread's index, if that differs in each lane."""
        parts = self._indices.get_offset(op.pointer).parts
        start = IndexExpr(tuple(part for part in parts if IndexExpr((part,)).has_symbol("thread.")))
        sample = Sample(self._indices, self._pointers, self._find_launch_symbols((0, 0)), is_dense=False)
        lane_count = min(math.prod(self._shape), WARP_SIZE)
        return start if len(np.unique(sample.evaluate(start)[:lane_count])) == lane_count else None

    def _find_data_sources(self, op: mesh.MemoryAccess) -> frozenset[Hashable]:
        """Returns the unknowns in the address of `op`. Two loads of one address count as one."""
        sources: set[Hashable] = set()
        for name in self._indices.get_offset(op.pointer).symbols:
            if name.startswith(UNKNOWN):
                load = get_defining_op(origin) if (origin := self._indices.origins.get(name)) else None
                is_load = isinstance(load, mesh.LoadOp)
                sources.add((self._pointers.get_roots(load.pointer), self._indices(load.pointer)) if is_load else name)
        return frozenset(sources)

    def _may_collide_by_data(self, hazard: Hazard) -> bool:
        """Whether loaded indices are assumed to hit the other's elements, as when a table is cleared and then used.

        The scattered updates of a graph algorithm are not: they follow their own loads, or earlier iterations.
        Nor are two scatters in a row.
        """
        first, second, carrier = hazard
        if self._find_data_sources(first) == self._find_data_sources(second):
            return False
        are_scatters = all(isinstance(op, mesh.StoreOp) and self._find_data_sources(op) for op in (first, second))
        if are_scatters and self._list_loops(first) == self._list_loops(second):
            return False
        if is_volatile(first) and is_volatile(second):
            return True
        has_left_loop = any(second.parent not in loop.block_set for loop in self._list_loops(first))
        return carrier is None and (has_left_loop or not isinstance(first, mesh.LoadOp))

    def _find_coordinates(self, threads: Int64Array) -> dict[str, Int64Array]:
        coordinates = zip("xyz", delinearize_index(threads, self._shape), strict=True)
        return {f"thread.{axis}": numbers for axis, numbers in coordinates}

    def _find_active_warps(self, op: mesh.MemoryAccess) -> frozenset[int]:
        threads = np.arange(min(math.prod(self._shape), _MAX_THREADS))
        coordinates = self._find_coordinates(threads)
        is_active = np.ones(len(threads), np.bool_)
        for guard in self._indices.get_guards(cfg.get_block(op)):
            if guard.symbols <= coordinates.keys():
                is_active &= Evaluator(coordinates)(guard) != 0
        return frozenset((threads[is_active] // WARP_SIZE).tolist())

    def _count_iterations(self, loop: Loop) -> int | None:
        indices = self._indices
        test = match_header_test(loop)
        if test is None:
            return None
        recurrences = find_recurrences(loop, indices)
        symbols = indices.get_unsigned(test.condition).symbols
        if any(name.startswith(("arg", UNKNOWN)) for name in symbols - recurrences.keys()):
            return None
        if not symbols.isdisjoint(recurrences):
            return MAX_RECURRENCE_STEPS
        return indices.max_iterations.get(indices.get_loop_symbol(loop))

    def _choose_iterations(self, loops: Sequence[Loop], budget: int, uncounted: int) -> list[Int64Array]:
        """Returns sample iterations for each of `loops`, with at most about `budget` combinations."""
        chosen: dict[Loop, Int64Array] = {}
        counts = {loop: self._count_iterations(loop) or uncounted for loop in loops}
        for index, (loop, count) in enumerate(sorted(counts.items(), key=lambda item: item[1])):
            half = max(int(budget ** (1 / (len(loops) - index))) // 2, 1)
            chosen[loop] = np.union1d(np.arange(min(half, count)), np.arange(max(count - half, 0), count))
            budget //= len(chosen[loop])
        return [chosen[loop] for loop in loops]

    def _find_launch_symbols(self, warps: tuple[int, int]) -> dict[str, Int64Array]:
        threads = np.add.outer(np.array(warps) * WARP_SIZE, np.arange(WARP_SIZE)).reshape(-1, 1)
        is_in_last_block = np.repeat([0, 1], WARP_SIZE)[:, None]
        symbols = {"thread": threads, **self._find_coordinates(threads)}
        for axis, block_size, grid_size in zip("xyz", self._shape, self._grid, strict=True):
            symbols[f"block.{axis}"] = is_in_last_block * (grid_size - 1)
            symbols[f"block_dim.{axis}"] = np.array([block_size])
            symbols[f"grid_dim.{axis}"] = np.array([grid_size])
        return symbols

    def _find_footprint(self, op: mesh.MemoryAccess, sampling: _Sampling, advanced: Loop | None) -> _Footprint:
        """Returns the footprint of `op`. In the loop `advanced`, it is that of the next iteration."""
        indices = self._indices
        loops = self._list_loops(op)
        common = self._choose_iterations(sampling.common_loops, _MAX_COMMON_ITERATIONS, _FEW_ITERATIONS)
        common_count = math.prod(map(len, common))
        inner_iterations = self._choose_iterations(
            loops[len(common) :], _MAX_ITERATIONS // common_count, sampling.uncounted_iterations
        )
        inner_count = math.prod(map(len, inner_iterations))
        symbols = self._find_launch_symbols(sampling.warps)
        for loop, iterations in zip(loops, np.meshgrid(*common, *inner_iterations, indexing="ij"), strict=True):
            symbols[indices.get_loop_symbol(loop)] = iterations.reshape(1, -1) + (loop is advanced)
        sample = Sample(indices, self._pointers, symbols, sampling.is_dense)

        rows, columns = np.indices((2 * WARP_SIZE, common_count * inner_count))
        is_executed = np.broadcast_to(symbols["thread"] < math.prod(self._shape), rows.shape)
        for guard in indices.get_guards(cfg.get_block(op)):
            if guard.symbols <= sample.exact_symbols and guard.has_symbol(("thread.", LOOP, UNKNOWN)):
                is_executed = is_executed & (sample.evaluate(guard) != 0)
        instances = columns // inner_count * 2 + rows // WARP_SIZE
        units = sample.evaluate(indices.get_offset(op.pointer)) % (1 << 32) // sampling.unit_bytes
        keys = ((instances << 33) + units)[is_executed]
        lanes = rows[is_executed] % WARP_SIZE
        unit_count = get_access_size(op) // sampling.unit_bytes
        return _build_footprint(np.add.outer(keys, np.arange(unit_count)).ravel(), np.repeat(lanes, unit_count))


def _build_footprint(keys: Int64Array, lanes: Int64Array) -> _Footprint:
    accesses = np.unique(keys * WARP_SIZE + lanes)
    distinct_keys, first_indices, lane_counts = np.unique(accesses // WARP_SIZE, return_index=True, return_counts=True)
    owners = np.where(lane_counts == 1, accesses[first_indices] % WARP_SIZE, _SEVERAL_LANES)
    return dict(zip(distinct_keys.tolist(), owners.tolist(), strict=True))
