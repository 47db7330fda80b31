"""Scalar types and constants, and what `arith` means in terms of the ISA."""

import functools
import math
import struct
from collections.abc import Sequence

from xdsl.dialects import arith
from xdsl.dialects.builtin import (
    AnyFloat,
    Float32Type,
    FloatAttr,
    IntegerAttr,
    IntegerType,
    f32,
    f64,
    i8,
    i16,
    i32,
    i64,
)
from xdsl.ir import Attribute, Operation, OpResult, SSAValue

from meshcc.dialects import mesh
from meshcc.sim.target.isa import ISA
from meshcc.sim.target.numbers import decode_float, to_signed

INTEGER_PREDICATES = ("eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge")
FLOAT_PREDICATES = {"oeq": 1, "ogt": 2, "oge": 3, "olt": 4, "ole": 5, "une": 13}
NEGATED_PREDICATES = {"eq": "ne", "slt": "sge", "sle": "sgt", "ult": "uge", "ule": "ugt"}
NEGATED_PREDICATES.update({second: first for first, second in NEGATED_PREDICATES.items()})
SWAPPED_PREDICATES = {"eq": "eq", "ne": "ne", "slt": "sgt", "sle": "sge", "ult": "ugt", "ule": "uge"}
SWAPPED_PREDICATES.update({second: first for first, second in SWAPPED_PREDICATES.items()})

# Each binary operation of `arith` that meshcc takes, by the name of its instruction.
BINARY: dict[str, type[Operation]] = {
    "add": arith.AddiOp,
    "sub": arith.SubiOp,
    "mul": arith.MuliOp,
    "sdiv": arith.DivSIOp,
    "udiv": arith.DivUIOp,
    "srem": arith.RemSIOp,
    "urem": arith.RemUIOp,
    "and": arith.AndIOp,
    "or": arith.OrIOp,
    "xor": arith.XOrIOp,
    "shl": arith.ShLIOp,
    "lshr": arith.ShRUIOp,
    "ashr": arith.ShRSIOp,
    "smin": arith.MinSIOp,
    "smax": arith.MaxSIOp,
    "umin": arith.MinUIOp,
    "umax": arith.MaxUIOp,
    "fadd": arith.AddfOp,
    "fsub": arith.SubfOp,
    "fmul": arith.MulfOp,
    "fdiv": arith.DivfOp,
}
CASTS: dict[str, type[Operation]] = {
    "sext": arith.ExtSIOp,
    "zext": arith.ExtUIOp,
    "trunc": arith.TruncIOp,
    "sitofp": arith.SIToFPOp,
    "uitofp": arith.UIToFPOp,
    "fptosi": arith.FPToSIOp,
    "fptoui": arith.FPToUIOp,
    "fpext": arith.ExtFOp,
    "fptrunc": arith.TruncFOp,
    "bitcast": arith.BitcastOp,
}
_FLOAT_COMMUTATIVE = ("fadd", "fmul", "fadd.ftz", "fmul.ftz")
COMMUTATIVE = frozenset(
    ("add", "mul", "and", "or", "xor", "smin", "smax", "umin", "umax", "eq", "ne", *_FLOAT_COMMUTATIVE)
)
_NAMES: dict[type, str] = {kind: name for name, kind in (BINARY | CASTS).items()}
_NAMES.update({arith.SelectOp: "select", arith.NegfOp: "fneg", arith.ConstantOp: "constant"})
_FLOAT_COMPARISONS = {number: f"f{name[1:]}" for name, number in FLOAT_PREDICATES.items()}
_MOVES_BITS = ("select", "sext", "zext", "trunc", "bitcast", "fneg")
INTEGERS: dict[int, Attribute] = {1: i8, 2: i16, 4: i32, 8: i64}  # by their bytes
DIVISIONS = ("sdiv", "udiv", "srem", "urem")


def is_float(kind: Attribute) -> bool:
    return isinstance(kind, AnyFloat)


def get_bit_width(kind: Attribute) -> int:
    if isinstance(kind, IntegerType):
        return kind.bitwidth
    return 32 if isinstance(kind, Float32Type) else 64


def get_all_ones(kind: Attribute) -> int:
    return (1 << get_bit_width(kind)) - 1


def get_opcode(op: Operation | None) -> str:
    """Returns `add`, `slt`, `sext` and so on for an `arith` op, and "" for any other."""
    if type(op) is arith.CmpiOp:
        return INTEGER_PREDICATES[op.predicate.value.data]
    if type(op) is arith.CmpfOp:
        return _FLOAT_COMPARISONS.get(op.predicate.value.data, "")
    return _NAMES.get(type(op), "")


def is_constant(op: Operation) -> bool:
    return type(op) is arith.ConstantOp


def get_defining_op(value: SSAValue) -> Operation | None:
    return value.op if isinstance(value, OpResult) else None


def match_defining_op(value: SSAValue, *operations: str) -> Operation | None:
    op = get_defining_op(value)
    return op if get_opcode(op) in operations else None


def get_constant_bits(value: SSAValue) -> int | None:
    """Returns the bit pattern of `value` if it is a constant, and otherwise None."""
    if not isinstance(value, OpResult) or type(value.op) is not arith.ConstantOp:
        return None
    attribute = value.op.properties["value"]
    if isinstance(attribute, IntegerAttr):
        return attribute.value.data & get_all_ones(value.type)
    assert isinstance(attribute, FloatAttr)
    return int.from_bytes(struct.pack("<f" if value.type == f32 else "<d", attribute.value.data), "little")


def get_constant_int(value: SSAValue) -> int | None:
    """Returns `value` as a signed integer if it is a constant, and otherwise None."""
    bits = get_constant_bits(value)
    return None if bits is None else to_signed(bits, get_bit_width(value.type))


@functools.lru_cache(maxsize=8192)
def make_constant_attribute(bits: int, kind: Attribute) -> Attribute:
    if isinstance(kind, IntegerType):
        return IntegerAttr(to_signed(bits, kind.bitwidth), kind.bitwidth)
    return FloatAttr(decode_float(bits, get_bit_width(kind)), f32 if kind == f32 else f64)


def select_instruction_name(operation: str, source: Attribute, result: Attribute) -> str:
    """Returns the instruction for an `arith` operation on 32 or 64 bits, or for a conversion that involves a float."""
    if operation in ("sitofp", "uitofp"):
        return f"cvt.{result}.{operation[0]}{max(get_bit_width(source), 32)}"
    if operation in ("fptosi", "fptoui"):
        return f"cvt.{operation[4]}{max(get_bit_width(result), 32)}.{source}"
    if operation in ("fpext", "fptrunc"):
        return f"cvt.{result}.{source}"
    if get_bit_width(source) == 64:
        return f"{operation}.d"
    return operation


def _evaluate_bit_move(operation: str, inputs: Sequence[int], width: int) -> int:
    match operation:
        case "select":
            condition, chosen, other = inputs
            return chosen if condition else other
        case "sext":
            return to_signed(inputs[0], width)
        case "fneg":
            return inputs[0] ^ (1 << (width - 1))
        case _:
            return inputs[0]


def _evaluate_instruction(operation: str, inputs: Sequence[int], source: Attribute, result: Attribute) -> int:
    instruction = ISA[select_instruction_name(operation, source, result)]
    width = get_bit_width(source)
    is_signed = instruction.sources[0].startswith("s")
    if width < 32 and is_signed:
        inputs = [to_signed(bits, width) & 0xFFFF_FFFF for bits in inputs]
    return instruction.evaluate(*inputs)


def _to_constant_bits(bits: int, kind: Attribute) -> int | None:
    """Returns `bits` truncated to `kind`, or None for a NaN, whose payload the textual IR cannot keep."""
    bits &= get_all_ones(kind)
    if is_float(kind) and math.isnan(decode_float(bits, get_bit_width(kind))):
        return None
    return bits


def evaluate_opcode(operation: str, inputs: Sequence[int], source: Attribute, result: Attribute) -> int | None:
    """Returns the bits that a PE would compute, or None if a constant cannot hold them."""
    if operation in _MOVES_BITS:
        return _to_constant_bits(_evaluate_bit_move(operation, inputs, get_bit_width(source)), result)
    return _to_constant_bits(_evaluate_instruction(operation, inputs, source, result), result)


def evaluate_op(op: Operation, inputs: Sequence[int]) -> int | None:
    if isinstance(op, mesh.MathOp):
        return _to_constant_bits(ISA[op.instruction.data].evaluate(*inputs), op.result.type)
    operation = get_opcode(op)
    if not operation or not inputs:
        return None
    source = op.operand_types[-1]  # the first operand of a select is its condition
    return evaluate_opcode(operation, inputs, source, op.result_types[0])
