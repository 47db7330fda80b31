"""Turns copies and fills into loads and stores.

A short copy is cut where the variables on either side are read and written, so that `promote` sees whole pointers
and floats in them.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from xdsl.dialects import func
from xdsl.dialects.builtin import i32, i64
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern

from meshcc.compiler.analysis.pointers import get_access_size, list_pointer_operands, split_constant_offset
from meshcc.compiler.ir import cfg
from meshcc.compiler.ir.builder import Builder, ValueOrInt
from meshcc.compiler.ir.values import INTEGERS, get_defining_op
from meshcc.compiler.rewrite.passes import FunctionPass, apply_patterns
from meshcc.dialects import mesh

_MAX_CHUNKS = 32  # a longer copy is a loop
_LOADS_IN_FLIGHT = 8
_MAX_VECTOR_BYTES = 16  # bytes
_MAX_SCALAR_BYTES = 8
_WORD = 4

_BulkOp = mesh.CopyOp | mesh.FillOp
_Fields = dict[SSAValue, dict[int, Attribute]]  # the type that is used at each offset from a pointer


def _get_lowest_bit(number: int) -> int:
    return number & -number


def _get_pointer_alignment(op: _BulkOp, pointer: SSAValue) -> int:
    """Returns the alignment of the types of `op`, or a higher one if the variable itself guarantees it."""
    base, offset = split_constant_offset(pointer)
    variable = get_defining_op(base)
    variable_alignment = (
        _get_lowest_bit(variable.storage.data.align | offset) if isinstance(variable, mesh.AllocaOp) else 1
    )
    return max(variable_alignment, op.align.value.data)


def _get_op_alignment(op: _BulkOp) -> int:
    return min(_MAX_SCALAR_BYTES, *(_get_pointer_alignment(op, pointer) for pointer in list_pointer_operands(op)))


def _propagate_fields(fields: _Fields, source: SSAValue, target: SSAValue, size: int) -> bool:
    """Gives `target` the fields of `source`, the other side of a copy. Returns whether it gained any."""
    source_base, source_start = split_constant_offset(source)
    target_base, target_start = split_constant_offset(target)
    if source_base is target_base:
        return False
    before = len(fields[target_base])
    for offset, kind in fields[source_base].items():
        if 0 <= offset - source_start < size:
            fields[target_base].setdefault(offset - source_start + target_start, kind)
    return len(fields[target_base]) > before


def _collect_fields(function: func.FuncOp) -> _Fields:
    fields: _Fields = defaultdict(dict)
    for op in cfg.iterate_operations(function):
        if isinstance(op, mesh.LoadOrStore):
            base, offset = split_constant_offset(op.pointer)
            fields[base].setdefault(offset, op.accessed_value.type)
    copies = [op for op in cfg.list_operations(function, mesh.CopyOp) if op.size.value.data <= _WORD * _MAX_CHUNKS]
    changed = True
    while changed:
        changed = False
        for copy in copies:
            changed |= _propagate_fields(fields, copy.pointer, copy.source, copy.size.value.data)
            changed |= _propagate_fields(fields, copy.source, copy.pointer, copy.size.value.data)
    return fields


def _split_into_chunks(op: _BulkOp, fields: _Fields) -> Iterator[tuple[int, Attribute]]:
    """Yields the offset and the type of each chunk of `op`."""
    base, start = split_constant_offset(op.pointer)
    size = op.size.value.data
    align = _get_op_alignment(op)
    offset = 0
    while offset < size:
        widest_that_fits = 1 << ((size - offset).bit_length() - 1)
        widest = min(_get_lowest_bit(align | offset), widest_that_fits)
        default_size = min(widest, _WORD)
        kind = fields[base].get(start + offset)
        if kind is None or not default_size <= mesh.SIZES[kind] <= widest:
            kind = INTEGERS[default_size]
        yield offset, kind
        offset += mesh.SIZES[kind]


def _build_chunk_value(builder: Builder, op: _BulkOp, offset: ValueOrInt, kind: Attribute) -> SSAValue:
    if isinstance(op, mesh.CopyOp):
        return builder.load(builder.offset(op.source, offset), kind)
    size = mesh.SIZES[kind]
    one_in_each_byte = int.from_bytes(b"\1" * size)
    return builder.reinterpret(builder.mul(builder.resize(op.byte, INTEGERS[size]), one_in_each_byte), kind)


def _mark_vector(copy: mesh.CopyOp, offset: int, access: Operation | None) -> None:
    """A GPU moves an aligned struct in vectors, and faults on a misaligned one. Here the first chunk of each does."""
    assert isinstance(access, mesh.LoadOrStore)
    align = min(copy.align.value.data, _MAX_VECTOR_BYTES)
    starts_vector = offset % align == 0 and offset + align <= copy.size.value.data
    if starts_vector and _WORD <= get_access_size(access) < align:
        access.align = mesh.make_integer_attr(align)


def _build_unit_loop(builder: Builder, op: _BulkOp, unit: int) -> None:
    with builder.build_loop(builder.constant(op.size.value.data // unit)) as index:
        offset = builder.mul(index, unit)
        builder.store(builder.offset(op.pointer, offset), _build_chunk_value(builder, op, offset, INTEGERS[unit]))


def _expand_to_loop(builder: Builder, op: _BulkOp) -> None:
    """`memcpy` has no alignment. Its pointers are usually word-aligned anyway, so the code checks at run time."""
    size = op.size.value.data
    unit = _get_lowest_bit(_get_op_alignment(op) | _WORD | size)
    if unit == _WORD or size % _WORD:
        _build_unit_loop(builder, op, unit)
        return
    low_bits = builder.constant(0)
    for pointer in list_pointer_operands(op):
        if _get_pointer_alignment(op, pointer) < _WORD:
            low_bits = builder.binary("or", low_bits, builder.resize(builder.reinterpret(pointer, i64), i32))
    with builder.build_if_else(builder.compare("eq", builder.binary("and", low_bits, _WORD - 1), 0)) as otherwise:
        _build_unit_loop(builder, op, _WORD)
        otherwise()
        _build_unit_loop(builder, op, unit)


def _expand_to_chunks(builder: Builder, op: _BulkOp, fields: _Fields) -> None:
    chunks = list(_split_into_chunks(op, fields))
    for first in range(0, len(chunks), _LOADS_IN_FLIGHT):
        batch = chunks[first : first + _LOADS_IN_FLIGHT]
        values = {offset: _build_chunk_value(builder, op, offset, kind) for offset, kind in batch}
        for offset, value in values.items():
            store = builder.store(builder.offset(op.pointer, offset), value)
            if isinstance(op, mesh.CopyOp):
                _mark_vector(op, offset, get_defining_op(value))
                _mark_vector(op, offset, store)


@dataclass
class ExpandBulk(RewritePattern):
    fields: _Fields

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: mesh.CopyOp | mesh.FillOp, rewriter: PatternRewriter) -> None:
        builder = Builder.before(op)
        if op.size.value.data > _MAX_CHUNKS * min(_get_op_alignment(op), _WORD):
            _expand_to_loop(builder, op)
        else:
            _expand_to_chunks(builder, op, self.fields)
        rewriter.erase(op)


class ExpandCopies(FunctionPass):
    name = "expand-copies"

    def run_on(self, function: func.FuncOp) -> None:
        if any(isinstance(op, _BulkOp) for op in cfg.iterate_operations(function)):
            apply_patterns(function, [ExpandBulk(_collect_fields(function))])
