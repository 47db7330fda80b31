"""An access of one launch, as a relation from threads and loop iterations to the bytes of a buffer.

A thread's number is its block's linear index times the block size, plus its own linear index.
"""

import functools
import math
from collections.abc import Iterator, Mapping
from copy import replace
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from meshcc.sim.mapping.values import BoolArray, Evaluator, Int64Array, sign_extend
from meshcc.sim.target.bounds import Bounds, Range
from meshcc.sim.target.image import AccessDescriptor
from meshcc.sim.target.index_exprs import LOOP, UNKNOWN, IndexExpr, parse_index_expr
from meshcc.sim.target.placement import Shape, delinearize_index

INDICES = tuple(f"{level}.{axis}" for level in ("thread", "block") for axis in "xyz")
GUESSED_TRIPS = 8
MAX_THREADS = 1 << 25


def bind_launch_symbols(grid: Shape, block: Shape, arguments: Mapping[int, int]) -> dict[str, int]:
    values = {f"arg{offset}": value for offset, value in arguments.items()}
    for name, shape in (("grid_dim", grid), ("block_dim", block)):
        values |= {f"{name}.{axis}": size for axis, size in zip("xyz", shape, strict=True)}
    return values


@dataclass(frozen=True)
class Threads:
    """The threads of a launch."""

    grid: Shape
    block: Shape

    @property
    def threads_per_block(self) -> int:
        return math.prod(self.block)

    @property
    def count(self) -> int:
        return math.prod(self.grid) * self.threads_per_block

    def compute_indices(self, numbers: Int64Array) -> dict[str, Int64Array]:
        return self._bind_indices(*np.divmod(numbers, self.threads_per_block))

    def _bind_indices(self, blocks: Int64Array, threads: Int64Array) -> dict[str, Int64Array]:
        return dict(
            zip(INDICES, (*delinearize_index(threads, self.block), *delinearize_index(blocks, self.grid)), strict=True)
        )

    def create_evaluator(self) -> Evaluator:
        """Evaluates for all threads, with a row for each block."""
        return Evaluator(
            self._bind_indices(np.arange(math.prod(self.grid))[:, None], np.arange(self.threads_per_block)[None, :])
        )

    def flatten_by_thread(self, values: Int64Array) -> Int64Array:
        """Broadcasts a result of the evaluator to one value per thread number."""
        return np.broadcast_to(values, (math.prod(self.grid), self.threads_per_block)).ravel()

    def get_index_ranges(self) -> dict[str, Range]:
        return {name: Range(0, size - 1) for name, size in zip(INDICES, (*self.block, *self.grid), strict=True)}


class Loop(NamedTuple):
    name: str
    span: IndexExpr
    step: IndexExpr
    max_trip_count: int  # over all threads
    is_counted: bool  # if not, `max_trip_count` is an estimate

    def compute_trip_counts(self, values: Evaluator) -> Int64Array:
        return np.clip(-(-values(self.span) // np.maximum(values(self.step), 1)), 0, self.max_trip_count)

    @property
    def condition(self) -> IndexExpr:
        """The condition under which an iteration executes."""
        return IndexExpr.from_call("lt", IndexExpr.from_symbol(self.name) * self.step, self.span)


def _resolve_loops(access: AccessDescriptor, values: Mapping[str, int], threads: Threads) -> Iterator[Loop]:
    bounds = Bounds(threads.get_index_ranges())
    for depth, texts in enumerate(access.loops):
        name = f"{LOOP}{depth}"
        span, step = (parse_index_expr(text).substitute(values) for text in texts)
        min_step, greatest_step = bounds(step)
        if min_step == greatest_step:  # the test that the counter does not wrap is then decided for all threads
            step = IndexExpr.from_constant(min_step)
        max_trip_count = -(-bounds(span).high // max(min_step, 1))
        if min_step > 0 and max_trip_count < 1 << 31:
            loop = Loop(name, span, step, max(max_trip_count, 0), is_counted=True)
        else:
            loop = Loop(
                name,
                IndexExpr.from_constant(GUESSED_TRIPS),
                IndexExpr.from_constant(1),
                GUESSED_TRIPS,
                is_counted=False,
            )
        bounds.set_range(name, Range(0, max(loop.max_trip_count - 1, 0)))
        yield loop


class Sample(NamedTuple):
    """A deterministic sample of a launch's accesses, with a row for each thread and a column for each access."""

    threads: Int64Array  # one column
    offsets: Int64Array
    is_executed: BoolArray  # false if a guard, or the end of a loop or of the buffer, excludes it


@functools.lru_cache(maxsize=16)
def _generate_fractions(rows: int, columns: int, sequence: int) -> np.typing.NDArray[np.float64]:
    """Returns multiples of an irrational number modulo 1, which spread evenly and need no seed."""
    root = math.sqrt((2, 3, 5, 7, 11, 13, 17, 19)[sequence % 8])
    return np.fmod(np.arange(1, rows * columns + 1, dtype=np.float64) * root, 1).reshape(rows, columns)


@functools.lru_cache(maxsize=16)
def _sample_threads(threads: Threads, count: int) -> tuple[Int64Array, dict[str, Int64Array]]:
    if threads.count <= count:
        numbers = np.arange(threads.count)[:, None]
    else:
        blocks = (_generate_fractions(count, 1, 0) * math.prod(threads.grid)).astype(np.int64)
        numbers = blocks * threads.threads_per_block + (
            _generate_fractions(count, 1, 1) * threads.threads_per_block
        ).astype(np.int64)
    return numbers, threads.compute_indices(numbers)


@dataclass(frozen=True)
class Relation:
    threads: Threads
    offset: IndexExpr  # from the start of the buffer
    displacements: tuple[int, ...]
    guards: tuple[IndexExpr, ...]
    loops: tuple[Loop, ...]
    size: int  # of one access
    limit: int  # the size of the buffer
    is_resolved: bool  # the offset has no unknown symbol, and no iteration of an uncounted loop
    writes: bool
    is_synchronizing: bool
    reduction_operation: str

    @staticmethod
    def from_access(
        access: AccessDescriptor, threads: Threads, values: Mapping[str, int], start: int, limit: int
    ) -> Relation:
        """An unknown part of the offset counts as 0."""
        loops = tuple(_resolve_loops(access, values, threads))
        offset = parse_index_expr(access.offset or UNKNOWN).substitute(values) + start
        known = {*INDICES, *(loop.name for loop in loops if loop.is_counted)}
        guards = [parse_index_expr(text).substitute(values) for text in access.guards]
        unbound = offset.symbols - {*INDICES, *(loop.name for loop in loops)}
        return Relation(
            threads,
            offset.substitute(dict.fromkeys(unbound, 0)),
            access.displacements,
            tuple(guard for guard in guards if guard.symbols <= known),
            loops,
            access.size,
            limit,
            is_resolved=offset.symbols <= known,
            writes=access.is_store,
            is_synchronizing=access.is_synchronizing,
            reduction_operation=access.reduction_operation,
        )

    @property
    def max_accesses(self) -> int:
        """The maximum number of accesses per thread."""
        return len(self.displacements) * math.prod(loop.max_trip_count for loop in self.loops)

    @property
    def determines_layout(self) -> bool:
        """Whether the offset says which thread should own a word."""
        return self.is_resolved or self.offset.has_symbol(("thread.", "block."))

    @property
    def waits(self) -> bool:
        """Whether a thread waits for a reply."""
        return not self.writes or (self.is_synchronizing and not self.reduction_operation)

    @property
    def thread_steps(self) -> list[int]:
        """The coefficients of the parts of the offset that differ within a block."""
        return [
            factor for monomial, factor in self.offset.parts if IndexExpr.from_atoms(monomial).has_symbol("thread.")
        ]

    def drop_block_guards(self) -> Relation:
        """Removes the guards that depend on the block index."""
        return replace(self, guards=tuple(guard for guard in self.guards if not guard.has_symbol("block.")))

    def _sample_iterations(self, count: int, columns: int) -> tuple[Int64Array, Evaluator]:
        numbers, indices = _sample_threads(self.threads, count)
        iterations = {
            loop.name: (_generate_fractions(len(numbers), columns, 3 + depth) * loop.max_trip_count).astype(np.int64)
            for depth, loop in enumerate(self.loops)
        }
        return numbers, Evaluator(indices | iterations)

    def sample_offsets(self, count: int, columns: int) -> Int64Array:
        """Returns the offsets for the threads and iterations of `sample`, without displacements or guards."""
        numbers, values = self._sample_iterations(count, columns)
        return np.broadcast_to(sign_extend(values(self.offset), 32), (len(numbers), columns))

    def sample(self, count: int, columns: int) -> Sample:
        numbers, values = self._sample_iterations(count, columns)
        shape = len(numbers), columns
        choices = (_generate_fractions(*shape, 2) * len(self.displacements)).astype(np.int64)
        offsets = sign_extend(values(self.offset) + np.array(self.displacements)[choices], 32)
        if not self.determines_layout:  # it may be anywhere
            offsets = (_generate_fractions(*shape, 7) * (self.limit // self.size)).astype(np.int64) * self.size
        is_executed = (offsets >= 0) & (offsets <= self.limit - self.size)
        for condition in (*self.guards, *(loop.condition for loop in self.loops)):
            is_executed &= values(condition) != 0
        return Sample(numbers, np.where(is_executed, offsets, 0), is_executed)
