"""Turns atomics on one word of shared memory, whose results are unused, into a reduction over the block and one atomic.

Each thread accumulates its partial result in a register. No thread may read the word before the next barrier, so the
partial results are combined there. The runtime does the same for global memory, over the whole grid.
"""

import math
from collections import defaultdict
from typing import NamedTuple

from xdsl.dialects import func
from xdsl.dialects.builtin import i32
from xdsl.ir import Attribute, Operation, SSAValue

from meshcc.compiler.analysis.effects import is_barrier, is_polling_access, is_unsynchronized
from meshcc.compiler.analysis.graph import ControlFlowGraph
from meshcc.compiler.analysis.indices import IndexAnalysis
from meshcc.compiler.analysis.pointers import AliasAnalysis, get_access_size, is_in_bounds, split_constant_offset
from meshcc.compiler.analysis.reachability import find_reachable_after, find_reachable_before, find_reachable_from_entry
from meshcc.compiler.analysis.uniformity import UniformityAnalysis
from meshcc.compiler.diagnostics import record_remark
from meshcc.compiler.ir import cfg
from meshcc.compiler.ir.builder import Builder
from meshcc.compiler.ir.values import get_bit_width, get_defining_op
from meshcc.compiler.rewrite.passes import VariantPass
from meshcc.dialects import mesh

MIN_THREADS = 64  # fewer queue at the word for no longer than a reduction takes
_REDUCTIONS = {
    "add": mesh.SUM,
    "fadd": mesh.SUM,
    "smin": mesh.MIN,
    "umin": mesh.MIN,
    "smax": mesh.MAX,
    "umax": mesh.MAX,
}


class _AtomicTarget(NamedTuple):
    variable: str
    offset: int
    operation: str
    type: Attribute

    def build_identity(self, builder: Builder) -> SSAValue:
        top_bit = 1 << get_bit_width(self.type) - 1
        bits = {"fadd": top_bit, "smin": top_bit - 1, "smax": top_bit, "umin": -1}.get(self.operation, 0)
        return builder.constant_from_bits(bits, self.type)


def _match_atomic_target(op: Operation, pointers: AliasAnalysis) -> _AtomicTarget | None:
    if not isinstance(op, mesh.AtomicOp) or op.result.first_use or op.operation.data not in _REDUCTIONS:
        return None
    base, offset = split_constant_offset(op.pointer)
    address = get_defining_op(base)
    if not isinstance(address, mesh.AddressOp) or address.symbol_name not in pointers.shared:
        return None
    if not is_in_bounds(op, offset, pointers.get_root_size(address.symbol_name) or 0) or offset % get_access_size(op):
        return None
    return _AtomicTarget(address.symbol_name, offset, op.operation.data, op.result.type)


def _cannot_observe(op: Operation, word: _AtomicTarget, pointers: AliasAnalysis) -> bool:
    """Whether `op` neither reads `word` nor signals to another thread that it may."""
    if other := _match_atomic_target(op, pointers):
        return other == word or other.variable != word.variable or abs(other.offset - word.offset) >= 8
    if isinstance(op, mesh.LoadOrStore) and {word.variable, None} & pointers.get_roots(op.pointer):
        return False
    return is_unsynchronized(op) or bool(op.successors) or isinstance(op, func.ReturnOp)


def _may_be_polled(word: _AtomicTarget, atomics: list[mesh.AtomicOp], pointers: AliasAnalysis) -> bool:
    """Whether a thread on any path between the same barriers may wait for the word, and so never reach the next."""
    earlier = dict.fromkeys(op for atomic in atomics for op in find_reachable_before(atomic, is_barrier))
    concurrent = [
        op for start in earlier if start and is_barrier(start) for op in find_reachable_after(start, is_barrier)
    ]
    if None in earlier:
        concurrent += find_reachable_from_entry(pointers.function, is_barrier)

    def may_poll_word(op: Operation) -> bool:
        if isinstance(op, mesh.MemoryAccess):
            return is_polling_access(op) and not pointers.get_roots(op.pointer).isdisjoint((word.variable, None))
        return isinstance(op, func.CallOp)

    return any(map(may_poll_word, concurrent))


def _is_run_by_few_threads(op: Operation, indices: IndexAnalysis) -> bool:
    """Whether `op` is guarded as by `if (threadIdx.x == 0)`, or runs on one lane of each warp."""
    equalities = (
        guard for guard in indices.get_guards(cfg.get_block(op)) if guard.atom and guard.atom.function == "eq"
    )
    return any(all(name.startswith("thread.") for name in guard.symbols) for guard in equalities)


def _replace_with_reduction(
    word: _AtomicTarget, array: str, atomics: list[mesh.AtomicOp], barriers: list[Operation], entry_builder: Builder
) -> None:
    accumulator = entry_builder.create_variable(word.build_identity(entry_builder)).pointer
    for op in atomics:
        record_remark(op, f"shared atomic on '{array}' is a reduction over the block, and one atomic", array)
        builder = Builder.before(op)
        partial_result = builder.load(accumulator, word.type, mesh.Space.LOCAL)
        builder.store(accumulator, builder.binary(word.operation, partial_result, op.value), mesh.Space.LOCAL)
        cfg.erase(op)
    for barrier in barriers:
        builder = Builder.before(barrier)
        builder.location = atomics[0].location
        arguments = builder.constant(_REDUCTIONS[word.operation]), builder.constant(mesh.BLOCK)
        own = builder.load(accumulator, word.type, mesh.Space.LOCAL)
        total = builder.insert_value(mesh.AllreduceOp(own, *arguments, unsigned=word.operation.startswith("u")))
        builder.store(accumulator, word.build_identity(builder), mesh.Space.LOCAL)
        indices = builder.constant(0, i32)
        for axis in "xyz":
            indices = builder.build_or(indices, builder.index(f"thread.{axis}"))
        with builder.build_if(builder.compare("eq", indices, 0)):
            pointer = builder.offset(builder.insert_value(mesh.AddressOp(word.variable)), word.offset)
            builder.insert(mesh.AtomicOp(word.operation, pointer, total))


class ReduceAtomics(VariantPass):
    name = "reduce-atomics"

    def run_on(self, variant: mesh.VariantOp) -> None:
        entry = cfg.get_entry_function(variant)
        if entry is None or variant.shape is None or variant.placement or math.prod(variant.shape) < MIN_THREADS:
            return
        pointers = AliasAnalysis(entry)
        by_word: dict[_AtomicTarget, list[mesh.AtomicOp]] = defaultdict(list)
        for op in cfg.list_operations(entry, mesh.AtomicOp):
            if word := _match_atomic_target(op, pointers):
                by_word[word].append(op)
        if not by_word or variant.row:
            return
        cfg.remove_unreachable(entry.body)
        graph = ControlFlowGraph(entry)
        indices = IndexAnalysis(entry, graph)
        uniformity = UniformityAnalysis(entry, graph)
        plans: dict[_AtomicTarget, list[Operation]] = {}
        for word, atomics in by_word.items():
            later = list(dict.fromkeys(op for atomic in atomics for op in find_reachable_after(atomic, is_barrier)))
            barriers = list(filter(is_barrier, later))
            is_unobserved = all(is_barrier(op) or _cannot_observe(op, word, pointers) for op in later)
            is_unobserved = is_unobserved and not _may_be_polled(word, atomics, pointers)
            is_contended = not all(_is_run_by_few_threads(op, indices) for op in atomics)
            if (
                barriers
                and is_unobserved
                and is_contended
                and not any(map(uniformity.get_control_divergence, barriers))
            ):
                plans[word] = barriers
        for word, barriers in plans.items():
            array = pointers.shared[word.variable].storage.data.name
            _replace_with_reduction(word, array, by_word[word], barriers, Builder.at_start(graph.entry, entry.location))
