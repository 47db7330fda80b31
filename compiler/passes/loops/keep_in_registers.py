"""Keeps a word of global memory in a register during a loop, if every iteration uses it and nothing else in the loop
may access it.

`c[i] += a[k] * b[k]` then has one load before the loop, and one store after it. A loop with no iterations makes neither
access.
"""

from collections import defaultdict

from xdsl.dialects import func
from xdsl.dialects.builtin import i1
from xdsl.ir import Operation, SSAValue

from meshcc.compiler.analysis.effects import is_pure, is_unsynchronized
from meshcc.compiler.analysis.graph import ControlFlowGraph, Loop
from meshcc.compiler.analysis.induction import match_header_test
from meshcc.compiler.analysis.pointers import AliasAnalysis
from meshcc.compiler.ir import cfg
from meshcc.compiler.ir.builder import Builder
from meshcc.compiler.ir.values import get_defining_op
from meshcc.compiler.rewrite.loops import ensure_preheader
from meshcc.compiler.rewrite.passes import FunctionPass
from meshcc.dialects import mesh

_MAX_WORDS = 8  # for one loop


def _find_invariant_definitions(loop: Loop, pointer: SSAValue) -> list[Operation] | None:
    """Returns the operations of `loop` that compute `pointer`, in order, or None if it is not loop-invariant."""
    needed: set[Operation] = set()
    pending = [pointer]
    while pending:
        value = pending.pop()
        op = get_defining_op(value)
        if not loop.defines(value) or op in needed:
            continue
        if op is None or not is_pure(op):
            return None
        needed.add(op)
        pending += op.operands
    return [op for op in loop.iterate_operations() if op in needed]


def _can_be_promoted(
    accesses: list[mesh.LoadOrStore], loop: Loop, graph: ControlFlowGraph, pointers: AliasAnalysis
) -> bool:
    first = accesses[0]
    stores = [op for op in accesses if isinstance(op, mesh.StoreOp)]
    others = [op for op in loop.iterate_operations() if isinstance(op, mesh.LoadOrStore) and op not in accesses]
    conflicting_ops = [op for op in others if stores or isinstance(op, mesh.StoreOp)]

    def runs_in_every_iteration(op: Operation) -> bool:
        return all(graph.dominates(cfg.get_block(op), latch) for latch in loop.latches)

    return (
        pointers.get_space(first.pointer) is mesh.Space.GLOBAL
        and all(op.accessed_value.type == first.accessed_value.type != mesh.ptr and op.align is None for op in accesses)
        and any(map(runs_in_every_iteration, stores or accesses))
        and not (stores and any(op.parent is loop.header for op in accesses))
        and not any(pointers.may_alias(first, other) for other in conflicting_ops)
        and _find_invariant_definitions(loop, first.pointer) is not None
    )


def _build_entry_test(loop: Loop, builder: Builder) -> SSAValue:
    """Builds the header's test on the values with which `loop` is entered."""
    test = match_header_test(loop)
    assert test
    values: dict[SSAValue, SSAValue] = dict(zip(loop.header.args, cfg.list_edges(builder.block)[0].values, strict=True))
    for op in list(loop.header.ops)[:-1]:
        builder.insert(op.clone(values))
    condition = values.get(test.condition, test.condition)
    return condition if test.continues_if else builder.binary("xor", condition, builder.constant(1, i1))


def _split_exit_edge(loop: Loop) -> Builder:
    """Returns a builder on the only exit edge of `loop`."""
    ((_, after),) = loop.exits
    edge = cfg.find_edge(loop.header, after)
    block = cfg.create_block_after(loop.blocks[-1])
    Builder(block, location=cfg.get_terminator(loop.header).location).jump(after, *edge.values)
    cfg.update_edges(loop.header, after, lambda _: cfg.Edge(block, ()))
    return Builder.before(cfg.get_terminator(block))


def _promote_accesses(accesses: list[mesh.LoadOrStore], loop: Loop) -> None:
    first = accesses[0]
    pointer = first.pointer
    kind = first.accessed_value.type
    before = Builder.before(cfg.get_terminator(ensure_preheader(loop)))
    for op in _find_invariant_definitions(loop, pointer) or ():
        cfg.move_before(op, cfg.get_terminator(before.block))
    is_in_header = any(op.parent is loop.header for op in accesses)
    is_used = before.constant(1, i1) if is_in_header else _build_entry_test(loop, before)
    before.location = first.location
    word = before.create_variable(before.constant_from_bits(0, kind))
    if stores := [op for op in accesses if isinstance(op, mesh.StoreOp)]:
        after = _split_exit_edge(loop)
        after.location = stores[0].location
        with after.build_if(is_used):
            after.store(pointer, after.load(word.pointer, kind, mesh.Space.LOCAL), mesh.Space.GLOBAL)
    with before.build_if(is_used):
        word.set(before.load(pointer, kind, mesh.Space.GLOBAL))
    for op in accesses:
        op.operands[0] = word.pointer
        op.space = mesh.SPACES[mesh.Space.LOCAL]


def _find_candidate(loop: Loop, graph: ControlFlowGraph, pointers: AliasAnalysis) -> list[mesh.LoadOrStore] | None:
    is_plain = all(is_unsynchronized(op) or op.successors for op in loop.iterate_operations())
    if not is_plain or match_header_test(loop) is None or len(loop.exits) > 1:
        return None
    if any(isinstance(op, mesh.StoreOp) for op in loop.header.ops):
        return None
    by_pointer: dict[SSAValue, list[mesh.LoadOrStore]] = defaultdict(list)
    for op in loop.iterate_operations():
        if isinstance(op, mesh.LoadOrStore):
            by_pointer[op.pointer].append(op)
    return next(
        (accesses for accesses in by_pointer.values() if _can_be_promoted(accesses, loop, graph, pointers)), None
    )


class KeepInRegisters(FunctionPass):
    name = "keep-in-registers"

    def run_on(self, function: func.FuncOp) -> None:
        promoted_counts = dict.fromkeys((loop.header for loop in ControlFlowGraph(function).loops), 0)
        while promoted_counts:
            graph = ControlFlowGraph(function)
            pointers = AliasAnalysis(function)
            for loop in reversed(graph.loops):
                if promoted_counts[loop.header] < _MAX_WORDS and (accesses := _find_candidate(loop, graph, pointers)):
                    _promote_accesses(accesses, loop)
                    promoted_counts[loop.header] += 1
                    break
                promoted_counts[loop.header] = _MAX_WORDS
            else:
                return
