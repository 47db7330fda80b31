"""Selects the kernel arguments that are worth specializing on."""

from collections.abc import Iterator

from xdsl.dialects import cf, func
from xdsl.dialects.builtin import IntegerType
from xdsl.ir import BlockArgument, Operation, SSAValue

from meshcc.compiler.analysis.effects import is_pure
from meshcc.compiler.ir import cfg
from meshcc.compiler.ir.values import get_defining_op
from meshcc.dialects import mesh


def _iterate_control_operands(op: Operation) -> Iterator[SSAValue]:
    """Yields the operands of `op` that determine an address, a route or a branch."""
    if isinstance(op, mesh.OffsetOp):
        yield op.bytes
    elif isinstance(op, cf.ConditionalBranchOp):
        yield op.cond
    elif isinstance(op, mesh.ShuffleOp):
        yield op.lane
    elif isinstance(op, mesh.CommunicationOp):
        yield from op.routing_operands
    elif isinstance(op, func.CallOp):
        yield from op.arguments


def find_specializable_arguments(kernel: func.FuncOp) -> list[BlockArgument]:
    """Returns the integer arguments on which an index, a trip count, a guard or a communication op depends."""
    reached: set[SSAValue] = set()
    pending = [operand for op in cfg.iterate_operations(kernel) for operand in _iterate_control_operands(op)]
    while pending:
        value = pending.pop()
        if value in reached or not isinstance(value.type, IntegerType):
            continue
        reached.add(value)
        if isinstance(value, BlockArgument):
            pending += cfg.list_incoming_values(value)
        elif (op := get_defining_op(value)) and is_pure(op):
            pending += op.operands
    return [argument for argument in kernel.args if argument in reached]
