"""Chooses between pointer arithmetic in 32 bits and in 64.

The 32-bit kind keeps the high word of a pointer, so it is exact only within one segment. Every offset from a root gets
64 bits if the root may be in a large buffer, or outside its buffer, or if some offset from it may leave the segment.
The 64-bit kind is arithmetic on the pointer's bits. Later passes take its result to point anywhere.
"""

from xdsl.dialects import func
from xdsl.dialects.builtin import i32, i64
from xdsl.ir import SSAValue

from meshcc.compiler.analysis.magnitudes import Magnitude, MagnitudeAnalysis
from meshcc.compiler.analysis.pointers import AliasAnalysis, Root, is_entry, split_constant_offset
from meshcc.compiler.ir import cfg
from meshcc.compiler.ir.builder import Builder
from meshcc.compiler.ir.values import get_defining_op, match_defining_op
from meshcc.dialects import mesh
from meshcc.sim.target.addresses import BUFFER_ORIGIN
from meshcc.sim.target.bounds import Range

_MAX_NARROW_OFFSET = 1 << 31  # the next buffer is at least this far


def _map_arguments(function: func.FuncOp, info: mesh.KernelInfo) -> dict[int, SSAValue]:
    """Returns the arguments of a kernel's function by their byte offsets, and none for another function."""
    return dict(zip(info.offsets, function.args, strict=True)) if is_entry(function) else {}


def _estimate_magnitudes(function: func.FuncOp, info: mesh.KernelInfo) -> MagnitudeAnalysis:
    ranges = {offset: Range(low, high) for offset, low, high in info.specialization.extremes}
    ranges |= {offset: Range(value, value) for offset, _, value in info.specialization.integers}
    arguments = _map_arguments(function, info)
    return MagnitudeAnalysis(
        function, {value: ranges[offset] for offset, value in arguments.items() if offset in ranges}
    )


def _estimate_bytes(op: mesh.OffsetOp, magnitudes: MagnitudeAnalysis) -> Magnitude:
    if not (op.index and op.stride):
        return magnitudes[op.bytes]
    index = magnitudes[op.index]
    stride = op.stride.value.data
    return index._replace(low=index.low * stride, high=index.high * stride)


def _may_leave_segment(byte_count: Magnitude, root: Root, pointers: AliasAnalysis) -> bool:
    if byte_count.low <= -BUFFER_ORIGIN or byte_count.high >= _MAX_NARROW_OFFSET:
        return True
    if root is None:  # it may lie so far before its buffer that only a large offset returns to it
        return byte_count.is_unbounded or byte_count.is_loaded or byte_count.high >= BUFFER_ORIGIN
    return byte_count.is_unbounded and pointers.get_root_space(root) is mesh.Space.GLOBAL


def _find_wide_offsets(function: func.FuncOp, info: mesh.KernelInfo, pointers: AliasAnalysis) -> list[mesh.OffsetOp]:
    roots = {op: pointers.get_roots(op.base) for op in cfg.list_operations(function, mesh.OffsetOp)}
    arguments = _map_arguments(function, info)
    wide_roots: set[Root] = {
        value for offset, value in arguments.items() if offset in info.specialization.wide_pointers
    }
    if info.specialization.has_large_buffers:
        wide_roots.add(None)
    magnitudes = _estimate_magnitudes(function, info)
    for op, op_roots in roots.items():
        byte_count = _estimate_bytes(op, magnitudes)
        wide_roots.update(root for root in op_roots if _may_leave_segment(byte_count, root, pointers))
    # A pointer may have several roots, and its arithmetic must not change width on the way from any of them.
    while spread := {root for group in set(roots.values()) if group & wide_roots for root in group} - wide_roots:
        wide_roots |= spread
    return [op for op, op_roots in roots.items() if op_roots & wide_roots]


def _widen_offset(op: mesh.OffsetOp) -> None:
    builder = Builder.before(op)
    if op.index and op.stride:
        count = builder.mul(op.index, op.stride.value.data)
    else:
        count = builder.resize(op.bytes, i64, is_signed=True)
    bits = builder.insert_value(mesh.ToIntOp(op.base))
    cfg.replace(op, builder.insert_value(mesh.ToPointerOp(builder.add(bits, count))))


def _compute_narrow_bytes(op: mesh.OffsetOp, pointers: AliasAnalysis) -> SSAValue:
    """An index from memory can have any value. It saturates, so that the access faults and does not wrap around."""
    assert op.index and op.stride
    extension = match_defining_op(op.index, "sext", "zext")
    word = extension.operands[0] if extension else op.index
    base, _ = split_constant_offset(op.base)
    is_gather = (
        word.type == i32 and isinstance(get_defining_op(word), mesh.LoadOp) and pointers.get_unique_root(base) is base
    )
    is_final = all(isinstance(user, mesh.MemoryAccess) for user in cfg.list_users(op.result))
    if is_gather and is_final and op.stride.value.data > 1 and pointers.get_space(base) is mesh.Space.GLOBAL:
        return Builder.before(op).math("scale", word, op.stride.value.data)
    return op.bytes


def select_offset_widths(function: func.FuncOp, info: mesh.KernelInfo) -> None:
    """Afterwards no `mesh.offset` has an index. The function's arguments must not have become constants yet."""
    pointers = AliasAnalysis(function)
    wide_offsets = _find_wide_offsets(function, info, pointers)
    narrow_offsets = set(cfg.list_operations(function, mesh.OffsetOp)) - set(wide_offsets)
    for op in cfg.list_operations(function, mesh.OffsetOp):
        if op in narrow_offsets and op.index:
            op.set_operands([op.base, _compute_narrow_bytes(op, pointers)])
            op.stride = None
    for op in wide_offsets:
        _widen_offset(op)
