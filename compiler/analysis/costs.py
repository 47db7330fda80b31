"""Rough sizes and times of code, for the passes that must decide before instructions are selected."""

from collections.abc import Iterable

from xdsl.ir import Operation

from meshcc.compiler.analysis.graph import Loop
from meshcc.compiler.ir import cfg
from meshcc.compiler.ir.values import get_bit_width, get_constant_bits, get_opcode, is_constant, select_instruction_name
from meshcc.dialects import mesh
from meshcc.sim.target.isa import ISA

MAX_UNROLLED_FOR_SPEED = 100  # operations that the copies of a short loop may add up to
_VECTOR_OP_SIZE = 4


def _get_cost_class(op: Operation) -> str:
    """Returns the cost class of the instruction for `op`, or an estimate if it has no single instruction."""
    if isinstance(op, mesh.MathOp):
        return ISA[op.instruction.data].cost
    if not op.operands:
        return "simple"
    source = op.operand_types[-1]
    instruction = ISA.get(select_instruction_name(get_opcode(op), source, op.result_types[0]))
    if instruction:
        return instruction.cost
    return "wide" if get_bit_width(source) == 64 and source != mesh.ptr else "simple"


def estimate_cycles(op: Operation) -> int:
    """Returns the estimated cycles of the pure operation `op`."""
    if is_constant(op) or isinstance(op, mesh.AddressOp):
        return 0
    cost_class = _get_cost_class(op)
    return 1 if cost_class == "simple" else cfg.get_machine(op).get_cycles(cost_class)


def _estimate_op_size(op: Operation) -> int:
    if isinstance(op, mesh.VectorOp):
        return _VECTOR_OP_SIZE
    if is_constant(op) or op.successors:
        return 0
    return 1


def count_live_through_registers(loop: Loop) -> int:
    """Counts the registers that are live throughout `loop`: its loop-carried values and its invariants."""
    used = {operand for op in loop.iterate_operations() for operand in op.operands}
    invariants = [value for value in used if not loop.defines(value) and get_constant_bits(value) is None]
    return sum(-(-mesh.SIZES[value.type] // 4) for value in (*loop.header.args, *invariants))


def estimate_code_size(operations: Iterable[Operation]) -> int:
    """Returns the estimated number of instructions for `operations`."""
    return sum(map(_estimate_op_size, operations))
