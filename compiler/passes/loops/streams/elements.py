"""The element types of vector instructions, and the vector instruction for each operation.

An element is a word or half of one. A `__half2` is a word, and a `__half`, a bfloat16 or a `short` is an i16.
"""

from xdsl.dialects.builtin import f32, i16, i32
from xdsl.ir import Attribute, Operation

from meshcc.compiler.ir.values import COMMUTATIVE, get_opcode
from meshcc.dialects import mesh
from meshcc.sim.target.isa import STREAM_OPERATIONS, get_element_sizes

ELEMENT_TYPES = (i16, i32, f32)


def get_move_operation(kind: Attribute) -> str:
    """Returns the vector operation that copies elements of `kind`."""
    return "mov.u16" if kind == i16 else "mov"


def get_vector_operation(op: Operation) -> str | None:
    kinds = (*op.result_types, *op.operand_types)
    if not all(kind in ELEMENT_TYPES for kind in kinds):
        return None
    if isinstance(op, mesh.MathOp):
        name = op.instruction.data
    else:
        name = get_opcode(op) + (".u16" if i16 in kinds else "")
    if name not in STREAM_OPERATIONS or get_element_sizes(name) != tuple(mesh.SIZES[kind] for kind in kinds):
        return None
    return name


def is_commutative(operation: str) -> bool:
    return operation.partition(".")[0] in (*COMMUTATIVE, "fmin", "fmax")
