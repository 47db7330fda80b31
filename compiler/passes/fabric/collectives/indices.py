"""Builds the index of a thread along the lines of its block."""

from xdsl.ir import SSAValue

from meshcc.compiler.ir.builder import Builder, ValueOrInt
from meshcc.dialects import mesh


def build_coordinate(builder: Builder, axis: int, across_planes: bool = False) -> SSAValue:
    """Returns the thread's index along a row or a column. With `across_planes`, a column spans all planes of a 3-D
    block.
    """
    if axis == 0 or not across_planes:
        return builder.index(f"thread.{'xy'[axis]}")
    rows_before = builder.mul(builder.index("thread.z"), builder.index("block_dim.y"))
    return builder.add(rows_before, builder.index("thread.y"))


def build_linear_index(builder: Builder) -> SSAValue:
    threads_before = builder.mul(build_coordinate(builder, 1, across_planes=True), builder.index("block_dim.x"))
    return builder.add(threads_before, builder.index("thread.x"))


def build_plane_index(builder: Builder, variant: mesh.VariantOp, axis: int) -> SSAValue:
    """Returns the thread's index along `axis` of the variant's plane, whose rows may differ from the block's."""
    if variant.row is None:
        return build_coordinate(builder, axis, across_planes=True)
    return builder.binary("udiv" if axis else "urem", build_linear_index(builder), variant.row.value.data)


def build_modular_add(builder: Builder, index: SSAValue, step: ValueOrInt, size: ValueOrInt) -> SSAValue:
    """Returns `(index + step) % size` without a division, for a `step` from 0 to `size`."""
    total = builder.add(index, step)
    return builder.binary("umin", total, builder.sub(total, size))
