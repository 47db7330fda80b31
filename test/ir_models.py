"""Small functions of IR, and a reference interpreter for them that shares no arithmetic with the compiler."""

import operator

import numpy as np
from xdsl.dialects import cf, func

from meshcc.compiler.ir import cfg
from meshcc.compiler.ir.parsing import parse_module
from meshcc.compiler.ir.values import get_bit_width, get_constant_bits, get_opcode
from meshcc.compiler.pipeline import make_context
from meshcc.dialects import mesh

PREDICATES = ("eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge")
_CONTEXT = make_context()


def parse_kernel(parameter_types, body, declarations="", variant_attributes=""):
    """The entry function of a variant with 8 threads. Parameter N is `%pN`, at byte 8 * N of the arguments."""
    parameters = ", ".join(f"%p{index}: {name}" for index, name in enumerate(parameter_types))
    offsets = [8 * index for index in range(len(parameter_types))]
    text = f"""mesh.device {{
      {declarations}
      mesh.kernel @k <name = "k", offsets = {offsets}>
      mesh.variant @k block [8, 1, 1] {variant_attributes} {{ func.func @k({parameters}) {{\n{body}\n}} }}
    }}"""
    (function,) = cfg.list_device_functions(parse_module(_CONTEXT, "model.mlir", text))
    return function


def to_signed(bits, width):
    return (bits + (1 << width - 1)) % (1 << width) - (1 << width - 1)


def list_boundary_values(width):
    """Bit patterns: all of them up to 4 bits, and otherwise those around each power of two at which a type ends."""
    if width <= 4:
        return list(range(1 << width))
    edges = {0, *(1 << bit for bit in (7, 31, 32, 61, 62, 63, width - 1) if bit < width)}
    return sorted({sign * edge + delta & (1 << width) - 1 for edge in edges for sign in (1, -1) for delta in (-2, -1, 0, 1, 5)})  # fmt: skip


def bind_arguments(function, arguments):
    """The `argN` symbols for rows of bit patterns, as arrays."""
    symbols = {}
    for index, parameter in enumerate(function.args):
        numbers = [to_signed(row[index], get_bit_width(parameter.type)) for row in arguments]
        symbols[f"arg{8 * index}"] = np.array([to_signed(number, 32) for number in numbers])
        symbols[f"arg{8 * index + 4}"] = np.array([number >> 32 for number in numbers])
    return symbols


def _divide(dividend, divisor):
    if divisor == 0:
        return -1
    quotient = abs(dividend) // abs(divisor)
    return quotient if (dividend < 0) == (divisor < 0) else -quotient


_OPERATIONS = {
    **{name: getattr(operator, name) for name in ("add", "sub", "mul", "xor", "eq", "ne")},
    **{f"{sign}{name}": getattr(operator, name) for sign in "su" for name in ("lt", "le", "gt", "ge")},
    **dict.fromkeys(("sdiv", "udiv"), _divide),
    **dict.fromkeys(("srem", "urem"), lambda left, right: left - right * _divide(left, right)),
    **dict.fromkeys(("smin", "umin"), min),
    **dict.fromkeys(("smax", "umax"), max),
    **dict.fromkeys(("sext", "zext", "trunc"), int),
    "and": operator.and_,
    "or": operator.or_,
    "shl": lambda left, right: left << min(right, 64),
    "lshr": operator.rshift,
    "ashr": operator.rshift,
    "select": lambda condition, chosen, other: chosen if condition else other,
}
_SIGNED_OPERATIONS = {"slt", "sle", "sgt", "sge", "sdiv", "srem", "smin", "smax", "sext"}


def evaluate_operation(op, values, thread=0):
    """Adds the bits of the result of `op` to `values`."""
    (result,) = op.results
    operation = get_opcode(op)
    if isinstance(op, mesh.IndexOp):
        values[result] = thread
        return
    if operation == "constant":
        values[result] = get_constant_bits(result)
        return
    inputs = [values[operand] for operand in op.operands]
    width = get_bit_width(op.operands[-1].type)
    if operation in _SIGNED_OPERATIONS:
        inputs = [to_signed(bits, width) for bits in inputs]
    if operation == "ashr":
        inputs[0] = to_signed(inputs[0], width)
    values[result] = _OPERATIONS[operation](*inputs) & (1 << get_bit_width(result.type)) - 1


def trace_blocks(function, arguments, thread=0, evaluate_other=lambda op, values: False):
    """Yields each executed block, with the bits of all values at its end. Stores are skipped.

    `evaluate_other` is offered each operation first, and gives whether it has evaluated it.
    """
    block = function.body.first_block
    values = dict(zip(block.args, arguments, strict=True))
    while True:
        *operations, terminator = block.ops
        for op in operations:
            if op.results and not evaluate_other(op, values):
                evaluate_operation(op, values, thread)
        yield block, values
        if isinstance(terminator, func.ReturnOp):
            return
        is_else = isinstance(terminator, cf.ConditionalBranchOp) and not values[terminator.cond]
        block, passed = cfg.list_edges(block)[is_else]
        values.update(zip(block.args, [values[value] for value in passed], strict=True))
