"""Bounds on integers, from the few operations that made them."""

from xdsl.ir import SSAValue

from meshcc.compiler.ir.values import get_all_ones, get_constant_bits, get_defining_op, get_opcode
from meshcc.dialects import mesh
from meshcc.sim.target.bounds import Range
from meshcc.sim.target.machine import MAX_PES

_MAX_DEPTH = 6
_MAX_INDEX = (1 << 31) - 1
_SUPPORTED_OPERATIONS = {
    "add",
    "sub",
    "mul",
    "and",
    "or",
    "xor",
    "lshr",
    "udiv",
    "urem",
    "umin",
    "select",
    "zext",
    "trunc",
}


def find_extent(op: mesh.IndexOp) -> int | None:
    """Returns the size of the block or of the grid along the axis of `op`, if its variant fixes that."""
    variant = mesh.find_ancestor(op, mesh.VariantOp)
    if variant is None or op.axis is None:
        return None
    sizes = variant.shape if op.level in ("thread", "block_dim") else variant.specialization.grid
    if not sizes:
        return None
    return sizes[op.axis] or None


def get_constant_index(op: mesh.IndexOp) -> int | None:
    """Returns the value of `op` if it is a size that the variant fixes, or an index along an axis of size 1."""
    extent = find_extent(op)
    if op.level in ("block_dim", "grid_dim"):
        return extent
    return 0 if extent == 1 else None


def get_index_range(op: mesh.IndexOp) -> Range:
    if op.level in ("thread", "block") and (extent := find_extent(op)):
        return Range(0, extent - 1)
    if op.level in ("thread", "block_dim"):
        return Range(0, MAX_PES)
    return Range(0, _MAX_INDEX)


def _combine_ranges(operation: str, left: Range, right: Range) -> Range | None:
    """Returns the range of `operation`, ignoring overflow. A cast passes its operand as both `left` and `right`."""
    every_bit = (1 << max(left.high, right.high).bit_length()) - 1
    match operation:
        case "udiv" if right.low > 0:
            return Range(left.low // right.high, left.high // right.low)
        case "urem" if right.low > 0:
            return Range(0, min(left.high, right.high - 1))
        case _:
            return {
                "add": Range(left.low + right.low, left.high + right.high),
                "sub": Range(left.low - right.high, left.high - right.low),
                "mul": Range(left.low * right.low, left.high * right.high),
                "and": Range(0, min(left.high, right.high)),
                "or": Range(max(left.low, right.low), every_bit),
                "xor": Range(0, every_bit),
                "lshr": Range(left.low >> min(right.high, 64), left.high >> min(right.low, 64)),
                "urem": Range(0, left.high),
                "umin": Range(min(left.low, right.low), min(left.high, right.high)),
                "select": Range(min(left.low, right.low), max(left.high, right.high)),
                "zext": left,
                "trunc": left,
            }.get(operation)


def compute_unsigned_range(value: SSAValue, depth: int = 0) -> Range:
    """Returns the minimum and the maximum of `value`, read as unsigned."""
    if (bits := get_constant_bits(value)) is not None:
        return Range(bits, bits)
    op = get_defining_op(value)
    if isinstance(op, mesh.IndexOp):
        return get_index_range(op)
    full_range = Range(0, get_all_ones(value.type))
    operation = get_opcode(op)
    if op is None or depth > _MAX_DEPTH or operation not in _SUPPORTED_OPERATIONS:
        return full_range
    data = op.operands[-2:]  # without the condition of a select
    ranges = [compute_unsigned_range(operand, depth + 1) for operand in data]
    result = _combine_ranges(operation, ranges[0], ranges[-1])
    if result is None or result.low < 0 or result.high > full_range.high:
        return full_range
    return result


def is_non_negative(value: SSAValue) -> bool:
    return compute_unsigned_range(value).high <= get_all_ones(value.type) >> 1
