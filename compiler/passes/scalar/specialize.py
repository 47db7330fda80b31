"""Creates a variant of each kernel for each of its block shapes, and a generic one if it may get any other.

The shape and the kernel's specialization constants are propagated. They also decide which pointers need 64-bit
arithmetic.
"""

import math
from copy import replace

from xdsl.dialects import func

from meshcc.compiler.analysis.calls import build_call_graph
from meshcc.compiler.analysis.ranges import get_constant_index
from meshcc.compiler.ir import cfg
from meshcc.compiler.ir.builder import Builder
from meshcc.compiler.rewrite.offsets import select_offset_widths
from meshcc.compiler.rewrite.passes import DevicePass
from meshcc.dialects import mesh
from meshcc.sim.target.placement import Shape
from meshcc.sim.target.views import IS_KNOWN_OFFSET


def _substitute_constant_arguments(entry: func.FuncOp, info: mesh.KernelInfo) -> None:
    values = {offset: value for offset, _, value in info.specialization.integers}
    for parameter in info.parameters:
        if parameter.is_view:
            values.setdefault(parameter.offset + IS_KNOWN_OFFSET, 0)
    entry_builder = Builder.at_start(entry.body.blocks[0], entry.location)
    for argument, offset in zip(entry.args, info.offsets, strict=True):
        if offset in values:
            argument.replace_all_uses_with(entry_builder.constant(values[offset], argument.type))


def _create_variant(kernel: mesh.KernelOp, functions: list[func.FuncOp], shape: Shape | None) -> mesh.VariantOp:
    copies = [function.clone() for function in functions]
    variant = mesh.VariantOp(kernel, shape, copies)
    variant.location = kernel.location
    for function in copies:
        select_offset_widths(function, kernel.info.data)
    _substitute_constant_arguments(copies[0], kernel.info.data)
    for function in copies:
        for op in cfg.iterate_operations(function):
            if isinstance(op, mesh.CommunicationOp):
                variant.keeps_shape = mesh.UNIT
            elif isinstance(op, mesh.IndexOp) and (known := get_constant_index(op)) is not None:
                cfg.replace(op, Builder.before(op).constant(known))
    return variant


def _list_variant_shapes(info: mesh.KernelInfo, pe_count: int) -> list[Shape | None]:
    """Omits invalid shapes, since the runtime rejects such a launch with CUDA's error code."""
    shapes: list[Shape | None] = [shape for shape in info.block_shapes if 0 < math.prod(shape) <= pe_count]
    if info.allows_any_block or not shapes:
        shapes.append(None)
    return shapes


def _count_static_shared_bytes(device: mesh.DeviceOp, functions: list[func.FuncOp]) -> int:
    used = {op.symbol for function in functions for op in cfg.list_operations(function, mesh.AddressOp)}
    storages = [
        variable.storage.data for variable in mesh.list_members(device, mesh.SharedOp) if variable.symbol in used
    ]
    return sum(storage.size for storage in storages if not storage.is_dynamic)


class Specialize(DevicePass):
    name = "specialize"

    def run_on(self, device: mesh.DeviceOp) -> None:
        functions = cfg.map_functions_by_name(device)
        graph = build_call_graph(device)
        for kernel in mesh.list_members(device, mesh.KernelOp):
            if kernel.function_name not in functions:  # it has its variants already
                continue
            used = [functions[name] for name in graph.list_reachable(kernel.function_name) if name in functions]
            kernel.info = mesh.KernelAttr(
                replace(kernel.info.data, shared_bytes=_count_static_shared_bytes(device, used))
            )
            shapes = _list_variant_shapes(kernel.info.data, cfg.get_machine(device).pe_count)
            device.body.block.insert_ops_after([_create_variant(kernel, used, shape) for shape in shapes], kernel)
        for function in functions.values():
            cfg.erase(function)
