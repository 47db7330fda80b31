"""Turns a loop around one vector instruction into a further dimension of it, so that its rows share one setup.

The rows run in the loop's order, so no dependence between them matters. A value that each iteration loads for the
instruction becomes a memory operand with a stride of zero along a row.
"""

from copy import replace

from xdsl.dialects import func
from xdsl.ir import Operation, SSAValue

from meshcc.compiler.analysis.effects import is_plain_access, is_pure
from meshcc.compiler.analysis.graph import ControlFlowGraph, Loop
from meshcc.compiler.analysis.induction import find_carried_values, is_invariant
from meshcc.compiler.analysis.pointers import AliasAnalysis, get_access_size
from meshcc.compiler.ir import cfg
from meshcc.compiler.ir.builder import Builder
from meshcc.compiler.ir.values import get_defining_op
from meshcc.compiler.passes.loops.streams.operands import NotVectorizableError
from meshcc.compiler.passes.loops.streams.straight_loops import EmissionResult, StraightLoop
from meshcc.compiler.rewrite.folding import fold_function
from meshcc.compiler.rewrite.loops import ensure_preheader, materialize_invariant
from meshcc.compiler.rewrite.passes import FunctionPass
from meshcc.compiler.rewrite.strides import StrideAnalysis
from meshcc.dialects import mesh
from meshcc.sim.target.isa import get_element_sizes

_MAX_STRIDE = 1 << 16

_VectorOperandPair = tuple[SSAValue, mesh.VectorOperand]


def _get_only_vector_op(loop: Loop) -> mesh.VectorOp:
    vector_ops = [op for op in loop.iterate_operations() if isinstance(op, mesh.VectorOp)]
    if len(vector_ops) != 1 or vector_ops[0].parent is loop.header:
        raise NotVectorizableError
    return vector_ops[0]


def _hoist_invariants(loop: Loop) -> None:
    """Hoists the addresses of a new vector instruction's first elements, which were built inside `loop`."""
    end = cfg.get_terminator(ensure_preheader(loop))
    for op in list(loop.iterate_operations()):
        if is_pure(op) and not any(map(loop.defines, op.operands)):
            cfg.move_before(op, end)


class _NestedVectorOp:
    """The operands of the nested vector instruction. Its pointers are still those of the loop's body."""

    def __init__(self, loop: Loop, pointers: AliasAnalysis) -> None:
        self.loop = loop
        self.pointers = pointers
        self.vector_op = _get_only_vector_op(loop)
        self.strides = StrideAnalysis(loop)
        self.accumulator = self._find_accumulator()
        self._loads: set[Operation] = set()
        shape = self.vector_op.shape.data
        operands = zip(self.vector_op.parts, shape.parts, get_element_sizes(shape.operation), strict=True)
        self.parts = [self._nest_operand(value, part, size) for value, part, size in operands]
        self._check_other_ops()

    def _find_accumulator(self) -> SSAValue | None:
        """Returns what the loop carries besides its counters, which must be the accumulator of the vector
        instruction.
        """
        others = [argument for argument in self.loop.header.args if argument not in self.strides.inductions]
        result = self.vector_op.result
        if result is None and not others:
            return None
        if result is None or others != [self.vector_op.parts[-1]]:
            raise NotVectorizableError
        (accumulator,) = others
        update = find_carried_values(self.loop).get(accumulator)
        users = [
            user for user in cfg.list_users(accumulator) if user.parent in self.loop.block_set and not user.successors
        ]
        is_only_folded = set(users) == {self.vector_op} and accumulator not in self.vector_op.parts[1:-1]
        if update is None or update.next_value is not result or not is_only_folded or not result.has_one_use():
            raise NotVectorizableError
        return accumulator

    def _nest_operand(self, value: SSAValue, part: mesh.VectorOperand, size: int) -> _VectorOperandPair:
        if part.mode == "memory":
            return value, replace(part, outer_strides=(*part.outer_strides, self._get_outer_stride(value, size)))
        if part.mode != "register":
            raise NotVectorizableError
        if value is self.accumulator or is_invariant(self.loop, value):
            return value, part
        pointer = self._get_load_pointer(value, size)
        strides = (*[0] * len(self.vector_op.outer_counts), self._get_outer_stride(pointer, size))
        return pointer, mesh.VectorOperand("memory", outer_strides=strides)

    def _get_outer_stride(self, pointer: SSAValue, size: int) -> int:
        stride = None if self.strides.compute_cost(pointer) is None else self.strides.compute_constant_step(pointer)
        if stride is None or stride % size or abs(stride) > _MAX_STRIDE:
            raise NotVectorizableError
        return stride

    def _get_load_pointer(self, value: SSAValue, size: int) -> SSAValue:
        """Returns where `value` is loaded from. The instruction rereads it for each element, so it must not write
        there.
        """
        load = get_defining_op(value)
        if load is None or not is_plain_access(load) or load.space.data is not mesh.Space.LOCAL:
            raise NotVectorizableError
        target = self.vector_op.parts[0]
        may_be_written = target.type == mesh.ptr and self.pointers.may_share_root(target, load.pointer)
        if may_be_written or get_access_size(load) != size or load.parent is self.loop.header:
            raise NotVectorizableError
        self._loads.add(load)
        return load.pointer

    def _check_other_ops(self) -> None:
        for op in self.loop.iterate_operations():
            if not (op is self.vector_op or op in self._loads or is_pure(op) or op.successors):
                raise NotVectorizableError
        counts = self.vector_op.count, *self.vector_op.outer_counts
        # A vector instruction that steps through memory is bounded by it. So its count cannot saturate.
        walks_memory = any(part.outer_strides[-1] for _, part in self.parts if part.mode == "memory")
        if not walks_memory or not all(is_invariant(self.loop, count) for count in counts):
            raise NotVectorizableError

    def emit(self, builder: Builder, trips: SSAValue) -> EmissionResult:
        starts: dict[SSAValue, SSAValue] = {
            argument: update.start for argument, update in find_carried_values(self.loop).items()
        }

        def build_first_operand(value: SSAValue, part: mesh.VectorOperand) -> SSAValue:
            if part.mode == "memory":
                return self.strides.build_recurrence(builder, value).first
            return starts[value] if value is self.accumulator else materialize_invariant(builder, value)

        builder.location = self.vector_op.location
        parts = [(build_first_operand(value, part), part) for value, part in self.parts]
        count, *outer_counts = (
            materialize_invariant(builder, count) for count in (self.vector_op.count, *self.vector_op.outer_counts)
        )
        nested = builder.insert(
            mesh.VectorOp(self.vector_op.shape.data.operation, count, parts, [*outer_counts, trips])
        )
        return EmissionResult({self.accumulator: nested.results[0]} if self.accumulator else {})


def _nest_loop(loop: Loop, pointers: AliasAnalysis, dimensions: int) -> bool:
    if (
        not any(isinstance(op, mesh.VectorOp) for op in loop.iterate_operations())
        or StraightLoop.from_loop(loop) is None
    ):
        return False
    _hoist_invariants(loop)
    straight = StraightLoop.from_loop(loop)  # what now grows by an invariant is one more counter
    if straight is None:
        return False
    try:
        nest = _NestedVectorOp(loop, pointers)
    except NotVectorizableError:
        return False
    is_counted = straight.count.is_exact_within_sram or not straight.count.may_wrap
    if 2 + len(nest.vector_op.outer_counts) > dimensions or not is_counted:
        return False
    straight.replace_with_vector_code(nest.emit)
    return True


class NestStreams(FunctionPass):
    name = "nest-streams"

    def run_on(self, function: func.FuncOp) -> None:
        machine = cfg.get_machine(function)
        if machine.stream_row_cycles > machine.stream_setup_cycles or not cfg.list_operations(function, mesh.VectorOp):
            return
        for _ in range(machine.stream_dimensions - 1):
            pointers = AliasAnalysis(function)
            nested = [
                _nest_loop(loop, pointers, machine.stream_dimensions) for loop in ControlFlowGraph(function).loops
            ]
            if not any(nested):
                return
            fold_function(function)
