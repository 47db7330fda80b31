"""Offsets local arrays so that the two reads of a vector instruction fall in different SRAM banks.

The best distance between the reads is half the period of the banks. It suits every width, and leaves a word to spare on
each side. The distance is that of the instruction's first execution, as far as constants determine it.
"""

from dataclasses import dataclass

from xdsl.dialects import func
from xdsl.ir import BlockArgument, SSAValue

from meshcc.compiler.analysis.graph import ControlFlowGraph
from meshcc.compiler.analysis.pointers import AliasAnalysis, Root
from meshcc.compiler.ir import cfg
from meshcc.compiler.ir.values import get_constant_int, get_defining_op, get_opcode
from meshcc.dialects import mesh
from meshcc.sim.target.vector_timing import get_bank_period

_MAX_DEPTH = 12  # operations followed back from a pointer


@dataclass(frozen=True)
class _PairedRead:
    """Another variable that a vector instruction reads together with this one."""

    root: Root
    relative_offset: int  # the offset of that read in its variable, minus that of this one
    weight: float


def _estimate_initial_value(graph: ControlFlowGraph, value: SSAValue, depth: int = _MAX_DEPTH) -> int:
    """Returns an integer, or a pointer's offset, in the first iteration of every loop. Unknown values count as 0."""
    if (constant := get_constant_int(value)) is not None:
        return constant
    if depth == 0:
        return 0
    if isinstance(value, BlockArgument):
        for source in graph.predecessors[value.block]:
            if not graph.dominates(value.block, source):
                return _estimate_initial_value(graph, cfg.find_edge(source, value.block).values[value.index], depth - 1)
        return 0
    op = get_defining_op(value)
    operation = "add" if isinstance(op, mesh.OffsetOp) else get_opcode(op)
    if op is None or operation not in ("add", "sub", "mul", "shl"):
        return 0
    left, right = (_estimate_initial_value(graph, operand, depth - 1) for operand in op.operands)
    return {"add": left + right, "sub": left - right, "mul": left * right, "shl": left << (right % 32)}[operation]


def _list_strided_reads(vector_op: mesh.VectorOp) -> list[SSAValue]:
    _, *sources = zip(vector_op.parts, vector_op.shape.data.parts, strict=True)
    return list(dict.fromkeys(pointer for pointer, part in sources if part.mode == "memory" and part.stride))


class BankAssigner:
    """Places the variables of one function, one by one."""

    def __init__(self, function: func.FuncOp) -> None:
        self._period = get_bank_period(cfg.get_machine(function))
        self._paired_reads: dict[Root, list[_PairedRead]] = {}
        self._starts: dict[Root, int] = {}
        reads = {
            vector_op: _list_strided_reads(vector_op) for vector_op in cfg.list_operations(function, mesh.VectorOp)
        }
        pairs = {vector_op: pointers for vector_op, pointers in reads.items() if len(pointers) == 2}
        if not self._period or not pairs:
            return
        graph = ControlFlowGraph(function)
        pointers = AliasAnalysis(function)
        for vector_op, (first, second) in pairs.items():
            weight = graph.estimate_frequency(cfg.get_block(vector_op))
            for own, other in ((first, second), (second, first)):
                relative_offset = _estimate_initial_value(graph, other) - _estimate_initial_value(graph, own)
                self._paired_reads.setdefault(pointers.get_unique_root(own), []).append(
                    _PairedRead(pointers.get_unique_root(other), relative_offset, weight)
                )

    def choose_start(self, root: Root, earliest: int, alignment: int) -> int:
        """Returns the start of the variable `root`. `earliest` already has the `alignment`."""
        period = self._period
        paired_reads = [
            paired_read for paired_read in self._paired_reads.get(root, ()) if paired_read.root in self._starts
        ]

        def compute_conflict_cost(start: int) -> float:
            distances = (
                (self._starts[paired_read.root] + paired_read.relative_offset - start) % period
                for paired_read in paired_reads
            )
            errors = (distance - period // 2 for distance in distances)
            return sum(paired_read.weight * error**2 for paired_read, error in zip(paired_reads, errors, strict=True))

        self._starts[root] = min(range(earliest, earliest + max(period, 1), alignment), key=compute_conflict_cost)
        return self._starts[root]
