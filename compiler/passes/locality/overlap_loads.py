"""Issues remote loads that do not depend on each other together, so that one wait serves them all."""

from xdsl.dialects import func
from xdsl.ir import Block, Operation

from meshcc.compiler.analysis.costs import count_live_through_registers
from meshcc.compiler.analysis.effects import is_pure, is_remote_load
from meshcc.compiler.analysis.graph import ControlFlowGraph
from meshcc.compiler.analysis.pointers import AliasAnalysis
from meshcc.compiler.ir import cfg
from meshcc.compiler.ir.values import get_defining_op
from meshcc.compiler.rewrite.motion import find_hoistable_definitions, hoist_operations
from meshcc.compiler.rewrite.passes import FunctionPass
from meshcc.compiler.rewrite.words import count_words
from meshcc.dialects import mesh

MAX_WORDS_IN_FLIGHT = 12  # each holds a register
_MIN_WORDS_IN_FLIGHT = 4
_ALLOCATABLE_REGISTERS = 28
MAX_HOIST_DISTANCE = 200  # operations that a load may move past


def _depends_on(load: mesh.LoadOp, batch: list[mesh.LoadOp], between: list[Operation]) -> bool:
    dependent: set[Operation] = set(batch)
    for op in (*between, load):
        if any(get_defining_op(operand) in dependent for operand in op.operands):
            dependent.add(op)
    return load in dependent


def _may_move_past(load: mesh.LoadOp, op: Operation, pointers: AliasAnalysis) -> bool:
    return is_pure(op) or (isinstance(op, mesh.LoadOrStore) and not pointers.may_clobber(op, load))


def _may_join_batch(
    load: mesh.LoadOp, batch: list[mesh.LoadOp], between: list[Operation], pointers: AliasAnalysis, max_words: int
) -> bool:
    words = sum(count_words(member.result.type) for member in (*batch, load))
    if not batch or words > max_words or len(between) > MAX_HOIST_DISTANCE:
        return False
    return all(_may_move_past(load, op, pointers) for op in between) and not _depends_on(load, batch, between)


def _batch_loads(block: Block, pointers: AliasAnalysis, max_words: int) -> None:
    batch: list[mesh.LoadOp] = []
    between: list[Operation] = []  # since the last load of the batch
    for op in list(block.ops):
        if not is_remote_load(op):
            between.append(op)
            continue
        definitions = (
            find_hoistable_definitions(op.operands, between)
            if _may_join_batch(op, batch, between, pointers, max_words)
            else None
        )
        if definitions is not None:
            between = hoist_operations(definitions, between)
            if between:
                cfg.move_before(op, between[0])
            batch.append(op)
        else:
            batch = [op]
            between = []


class OverlapLoads(FunctionPass):
    name = "overlap-loads"

    def run_on(self, function: func.FuncOp) -> None:
        pointers = AliasAnalysis(function)
        graph = ControlFlowGraph(function)
        live_registers = {loop: count_live_through_registers(loop) for loop in graph.loops}
        for block in graph.order:
            loop = graph.get_innermost_loop(block)
            free = _ALLOCATABLE_REGISTERS - (live_registers[loop] if loop else 0)
            _batch_loads(block, pointers, min(max(free, _MIN_WORDS_IN_FLIGHT), MAX_WORDS_IN_FLIGHT))
