"""How LLVM's values are held.

A number or a pointer is one SSA value. An integer of an odd width, such as a bit-field's i24, is held in the next wider
type, with zeros above it. A struct, an array or a 128-bit integer is held in memory: its SSA value is the address of a
variable that nothing changes while the value is in use. `promote` later puts such variables in registers.
"""

from collections.abc import Iterator

from xdsl.dialects.builtin import f32, f64, i1, i8, i16, i32, i64
from xdsl.ir import Attribute

from meshcc.compiler.frontend.llvm.layout import Layout
from meshcc.compiler.frontend.llvm.syntax import Float, Integer, Pointer, Type, UnsupportedError
from meshcc.dialects import mesh

INT128 = Integer(128)
_INTEGERS = (i1, i8, i16, i32, i64)
_FLOATS: dict[str, Attribute] = {"float": f32, "double": f64}


def is_in_memory(kind: Type) -> bool:
    return kind == INT128 or not isinstance(kind, Integer | Float | Pointer)


def get_ir_type(kind: Type) -> Attribute:
    if is_in_memory(kind) or isinstance(kind, Pointer):
        return mesh.ptr
    if isinstance(kind, Float):
        if kind.name not in _FLOATS:
            raise UnsupportedError("of the floating types, device code has only float, double, __half and bfloat16")
        return _FLOATS[kind.name]
    assert isinstance(kind, Integer)
    if kind.bits > 64:
        raise UnsupportedError(f"integers of {kind.bits} bits are not supported in device code")
    return next(ir_type for ir_type in _INTEGERS if ir_type.bitwidth >= kind.bits)


def has_odd_width(kind: Type) -> bool:
    return isinstance(kind, Integer) and kind.bits not in (1, 8, 16, 32, 64, 128)


def _iterate_filler_integers(start: int, end: int) -> Iterator[tuple[int, Attribute]]:
    """Yields aligned integers that cover the bytes from `start` to `end`."""
    while start < end:
        kind = next(kind for kind in (i32, i16, i8) if start % kind.size == 0 and start + kind.size <= end)
        yield start, kind
        start += kind.size


def iterate_covering_scalars(layout: Layout, kind: Type, end: int) -> Iterator[tuple[int, Attribute]]:
    """Offsets and types that cover the first bytes of a type.

    They are its own scalars where those are whole and aligned, and integers for the rest. Padding is covered too, since
    it may hold another member of a union.
    """
    position = 0
    for offset, scalar in layout.iterate_scalars(kind):
        width = layout.get_size(scalar)
        is_plain = width <= 8 and not has_odd_width(scalar) and offset % width == 0
        if is_plain and position <= offset <= end - width:
            yield from _iterate_filler_integers(position, offset)
            yield offset, i8 if scalar == Integer(1) else get_ir_type(scalar)
            position = offset + width
    yield from _iterate_filler_integers(position, end)
