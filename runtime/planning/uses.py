"""The accesses of one launch to each buffer and shared variable, from its descriptors and its arguments."""

import functools
import struct
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field

import numpy as np

from meshcc.runtime.memory.buffers import Buffers
from meshcc.runtime.memory.redistribution import TileAssignment
from meshcc.runtime.planning.decisions import BufferName
from meshcc.sim.launch import BlockPlacement
from meshcc.sim.mapping.multicast_groups import SharerGroups
from meshcc.sim.mapping.owners import OwnerThreads, find_private_owners
from meshcc.sim.mapping.relations import MAX_THREADS, Relation, Threads, bind_launch_symbols
from meshcc.sim.mapping.sparse import find_sparse_offsets, find_sparse_tiling
from meshcc.sim.mapping.tilings import choose_tiling
from meshcc.sim.memory import Int32Array, Int64Array, Segment, iterate_chunks
from meshcc.sim.program import Program
from meshcc.sim.target.image import ANY_BUFFER, AccessDescriptor
from meshcc.sim.target.index_exprs import parse_index_expr
from meshcc.sim.target.placement import Shape
from meshcc.sim.target.tiling import WORD_SHIFT, Tiling


@dataclass(frozen=True)
class ThreadToPeMap:
    """The PE of each thread of a launch."""

    threads: Threads
    block_placement: BlockPlacement
    program: Program

    def find_coords(self, thread_ids: Int64Array) -> Int32Array:
        blocks, threads = np.divmod(thread_ids, self.threads.threads_per_block)
        return self.block_placement.locate_threads(blocks, threads, self.program.coords)

    def assign_to_owners(self, tiling: Tiling, owners: OwnerThreads) -> TileAssignment:
        """Returns the assignment of each tile to the PE of its owner thread."""
        coords = [self.find_coords(owners.threads[chosen]) for chosen in iterate_chunks(len(owners.threads))]
        return TileAssignment(tiling, owners.units, np.concatenate([np.zeros(0, np.int32), *coords]))

    def list_all_coords(self) -> Int32Array:
        if self.block_placement.per_thread_coords is not None:
            return self.block_placement.per_thread_coords.ravel()
        return np.add.outer(self.block_placement.origins, self.program.coords).ravel()

    @property
    def key(self) -> Hashable:
        """Equal for kernels whose threads are on the same PEs."""
        return self.threads, self.block_placement, self.program.placement

    @property
    def wave_count(self) -> int:
        return int(self.block_placement.waves.max()) + 1


@dataclass(eq=False)
class BufferUse:
    """The accesses of a launch to one buffer. Their multicast groups are computed on demand."""

    segment: Segment
    relations: list[Relation] = field(default_factory=list[Relation])
    # Each with its start.
    descriptors: list[tuple[AccessDescriptor, int]] = field(default_factory=list[tuple[AccessDescriptor, int]])

    @property
    def word_tiling(self) -> Tiling:
        """A tiling by words or, if threads have less than a word each, by parts of words."""
        if self.segment.layout:
            shift = self.segment.layout.tiling.shift
        else:
            steps = [abs(step) for relation in self.relations for step in relation.thread_steps if step]
            shift = min(min(steps, default=4).bit_length() - 1, WORD_SHIFT)
        return Tiling.from_run_length(self.segment.size, 1 << shift)

    @functools.cached_property
    def sparse_offsets(self) -> Int64Array | None:
        """The offsets that the launch accesses, if they are very few and the buffer is not word-granular yet."""
        layout = self.segment.layout
        may_be_sparse = bool(self.relations) and (layout is None or not layout.tiling.is_word_granular)
        return find_sparse_offsets(self.relations, self.word_tiling) if may_be_sparse else None

    @functools.cached_property
    def tiling(self) -> Tiling:
        """The tiling of the launch's preferred layout."""
        if self.sparse_offsets is not None and (sparse := find_sparse_tiling(self.sparse_offsets, self.word_tiling)):
            return sparse
        is_enumerable = all(relation.threads.count <= MAX_THREADS for relation in self.relations)
        return choose_tiling(self.relations, self.word_tiling) if is_enumerable else self.word_tiling

    def find_multicast_groups(self, relation: Relation) -> SharerGroups:
        """Returns the multicast groups of `relation`, with every word that they access."""
        return SharerGroups.from_relation(relation, self.word_tiling)

    @functools.cached_property
    def layout_groups(self) -> list[SharerGroups]:
        """The multicast groups that determine the layout, with the tiles that they access."""
        relations = [each for each in self.relations if each.determines_layout and each.threads.count <= MAX_THREADS]
        return [SharerGroups.from_relation(relation, self.tiling) for relation in relations]

    @functools.cached_property
    def owners(self) -> OwnerThreads:
        return find_private_owners(self.layout_groups)

    @property
    def is_written(self) -> bool:
        return any(relation.writes for relation in self.relations)

    @property
    def is_indirect(self) -> bool:
        return not all(relation.is_resolved for relation in self.relations)


@dataclass(frozen=True)
class LaunchUses:
    buffers: dict[Segment, BufferUse]
    shared: dict[str, list[AccessDescriptor]]  # by variable
    values: dict[str, int]  # of the launch's symbols
    are_complete: bool  # the launch touches no word of global memory but those that the relations describe
    names: dict[Segment, list[BufferName]]  # of the buffers that parameters and variables point into, the host's too


class ProgramInputs:
    """The arguments and variables that the plan of one program depends on."""

    def __init__(self, program: Program) -> None:
        kernel = program.kernel
        accesses = program.variant.accesses
        described = {int(access.target[3:]) for access in accesses if access.target.startswith("arg")}
        pointers = described | {parameter.offset for parameter in kernel.parameters if parameter.kind.startswith("*")}
        if not accesses:  # as at -O0, where nothing says which words of a struct are pointers
            structs = [parameter for parameter in kernel.parameters if parameter.kind == "V"]
            pointers.update(*(range(item.offset, item.offset + item.size - 7, 8) for item in structs))
        symbols = {name for access in accesses for text in access.texts for name in parse_index_expr(text).symbols}
        self._program = program
        self._pointers = sorted(offset for offset in pointers if offset + 8 <= kernel.argument_bytes)
        self._words = sorted(int(name[3:]) for name in symbols if name.startswith("arg"))
        self._data = sorted({op.fields["datum"] for op in program.ops.values() if "datum" in op.fields})
        spans = [(offset, 8) for offset in self._pointers] + [(offset, 4) for offset in self._words]
        self.slices = [slice(offset, offset + size) for offset, size in spans]

    def _resolve_targets(
        self, arguments: bytes, data: Sequence[Segment], buffers: Buffers
    ) -> dict[str, tuple[Segment, int]]:
        """Returns the buffer and the base offset of each target that the descriptors name."""
        targets = {f"@{self._program.image.global_variables[index].name}": (data[index], 0) for index in self._data}
        for offset in self._pointers:
            (address,) = struct.unpack_from("<Q", arguments, offset)
            if (segment := buffers.find_segment(address)) and not segment.freed:
                targets[f"arg{offset}"] = segment, segment.get_offset(address)
        return targets

    def _get_display_name(self, target: str) -> str:
        """Returns the name of `target` for users. A pointer within a struct is named by the parameter and an offset."""
        if target.startswith("@"):
            return target[1:]
        offset = int(target.removeprefix("arg"))
        for number, parameter in enumerate(self._program.kernel.parameters, 1):
            if 0 <= offset - parameter.offset < parameter.size:
                name = parameter.name or f"parameter {number}"
                return f"{name}+{offset - parameter.offset}" if offset > parameter.offset else name
        return target

    def compute_uses(self, grid: Shape, arguments: bytes, data: Sequence[Segment], buffers: Buffers) -> LaunchUses:
        """Returns the uses of the buffers on the mesh."""
        variant = self._program.variant
        threads = Threads(grid, self._program.placement.block)
        words = {
            offset: int.from_bytes(arguments[offset : offset + 4], "little", signed=True) for offset in self._words
        }
        values = bind_launch_symbols(grid, threads.block, words)
        targets = self._resolve_targets(arguments, data, buffers)
        uses = {segment: BufferUse(segment) for segment, _ in targets.values()}
        if variant.indirect:
            uses |= {
                segment: BufferUse(segment)
                for segment in buffers.list_live_segments()
                if not segment.layout and segment not in uses
            }
        shared: dict[str, list[AccessDescriptor]] = defaultdict(list)
        # Access descriptors count in 32 bits.
        large = {name for name, (segment, _) in targets.items() if segment.is_large}
        for access in variant.accesses:
            if access.target in targets and access.target not in large:
                segment, start = targets[access.target]
                uses[segment].descriptors.append((access, start))
                uses[segment].relations.append(Relation.from_access(access, threads, values, start, segment.size))
            elif access.target.startswith("shared"):
                shared[access.target.partition("@")[2]].append(access)
        on_mesh = {each: use for each, use in uses.items() if not buffers.is_on_host(buffers.kinds[each.number])}
        has_unknown_pointers = bool(large) or any(access.target == ANY_BUFFER for access in variant.accesses)
        names: dict[Segment, list[BufferName]] = {}
        for target, (segment, start) in targets.items():
            names.setdefault(segment, []).append(BufferName(start, self._get_display_name(target)))
        return LaunchUses(
            on_mesh,
            shared,
            values,
            are_complete=variant.accesses_are_complete and not has_unknown_pointers,
            names=names,
        )
