"""Decides from the arguments of a communication op which network it can use."""

import math

from xdsl.dialects import func

from meshcc.compiler.ir import cfg
from meshcc.compiler.ir.values import get_constant_int
from meshcc.dialects import mesh
from meshcc.sim.target.placement import Shape

MAX_STATIC_LINE = 1 << 15  # routes are computed per thread of a line, so a longer line uses the dynamic network


def get_constant_arguments(op: mesh.CommunicationOp) -> dict[str, int]:
    """Returns the uniform arguments of `op` that are constants, by name."""
    numbers = {name: get_constant_int(value) for name, value in op.uniform_operands.items()}
    return {name: number for name, number in numbers.items() if number is not None}


def get_run_time_arguments(op: mesh.CommunicationOp) -> set[str]:
    return set(op.UNIFORM_OPERANDS) - get_constant_arguments(op).keys()


def can_be_static(op: mesh.CommunicationOp, shape: Shape) -> bool:
    """Whether all arguments that determine the routes of `op` are valid constants.

    Those are all but the operation and, except in an all-to-all, the count. An invalid argument is left to the dynamic
    network, which checks it at run time.
    """
    free = {"operation"} if isinstance(op, mesh.AllToAllOp) else {"operation", "count"}
    if get_run_time_arguments(op) - free:
        return False
    constants = get_constant_arguments(op)
    width, height, _ = shape
    thread_counts = {mesh.ROW: width, mesh.COLUMN: height, mesh.BLOCK: math.prod(shape)}
    threads = thread_counts.get(constants.get("axis", mesh.BLOCK), 0)
    has_root = 0 <= constants.get("root", 0) < threads
    return has_root and constants.get("radius", 0) >= 0 and constants.get("count", 0) >= 0


def list_static_communication_ops(function: func.FuncOp) -> list[mesh.CommunicationOp]:
    return [op for op in cfg.list_operations(function, mesh.CommunicationOp) if not op.dynamic]
