"""Passes the views of a kernel's textures and surfaces as its arguments, which the runtime fills in at each launch.

Their modes and sizes can then be specialization constants, and their texels are a buffer that an argument points into.
That needs a handle which the runtime can find: in an argument, or in a `__constant__` variable, as a reference's is.
For any other handle, the thread loads the view.
"""

from copy import replace
from dataclasses import dataclass
from typing import NamedTuple

from xdsl.dialects import func
from xdsl.dialects.builtin import FunctionType
from xdsl.ir import BlockArgument, SSAValue

from meshcc.compiler.analysis.pointers import AliasAnalysis, split_constant_offset
from meshcc.compiler.ir import cfg
from meshcc.compiler.ir.builder import Builder
from meshcc.compiler.ir.values import get_defining_op
from meshcc.compiler.rewrite.passes import DevicePass
from meshcc.dialects import mesh
from meshcc.sim.target.image import Parameter
from meshcc.sim.target.validation import MAX_ARGUMENT_BYTES
from meshcc.sim.target.views import IS_KNOWN_OFFSET, VIEW


class _HandleLocation(NamedTuple):
    """Where a handle is stored."""

    name: str  # as the user knows it
    byte_offset: int
    variable_name: str = ""


class _ViewArguments:
    def __init__(self, kernel: mesh.KernelOp, entry: func.FuncOp) -> None:
        self._kernel = kernel
        self._entry = entry
        self._pointers = AliasAnalysis(entry)
        self._parameters = list(kernel.info.data.parameters)
        self._offsets = list(kernel.info.data.offsets)
        self._starts: dict[_HandleLocation, int] = {}

    def _locate_handle(self, handle: SSAValue) -> _HandleLocation | None:
        if isinstance(handle, BlockArgument) and handle.block is self._entry.body.first_block:
            byte_offset = self._offsets[handle.index]
            containing_parameter = [parameter for parameter in self._parameters if parameter.offset <= byte_offset][-1]
            return _HandleLocation(containing_parameter.name, byte_offset)
        if not isinstance(load := get_defining_op(handle), mesh.LoadOp):
            return None
        base, byte_offset = split_constant_offset(load.pointer)
        address = get_defining_op(base)
        variable = self._pointers.globals.get(address.symbol_name) if isinstance(address, mesh.AddressOp) else None
        if variable and variable.datum.data.only_host_writes and self._pointers.cannot_fault(load):
            return _HandleLocation(variable.symbol_name, byte_offset, variable.symbol_name)
        return None

    def _allocate_view(self, origin: _HandleLocation) -> int | None:
        """Returns the offset of the view among the arguments, or None if they would exceed their maximum size."""
        if origin not in self._starts:
            end = max((parameter.offset + parameter.size for parameter in self._parameters), default=0)
            start = end + -end % 8
            if start + VIEW.size > MAX_ARGUMENT_BYTES:
                return None
            self._starts[origin] = start
            self._parameters.append(
                Parameter(origin.name, "view", "V", start, VIEW.size, origin.byte_offset, origin.variable_name)
            )
        return self._starts[origin]

    def get_field_argument(self, op: mesh.ViewOp) -> SSAValue | None:
        origin = self._locate_handle(op.handle)
        start = self._allocate_view(origin) if origin else None
        if start is None:
            return None
        offset = start + op.at.value.data
        if offset not in self._offsets:
            self._entry.body.blocks[0].insert_arg(op.result.type, len(self._offsets))
            self._offsets.append(offset)
        return self._entry.args[self._offsets.index(offset)]

    def update_signature(self) -> None:
        self._entry.function_type = FunctionType.from_lists([argument.type for argument in self._entry.args], [])
        info = replace(self._kernel.info.data, parameters=tuple(self._parameters), offsets=tuple(self._offsets))
        self._kernel.info = mesh.KernelAttr(info)


def _build_view_load(op: mesh.ViewOp) -> SSAValue:
    builder = Builder.before(op)
    if op.at.value.data == IS_KNOWN_OFFSET:
        return builder.constant(0)
    return builder.load(builder.offset(builder.reinterpret(op.handle, mesh.ptr), op.at.value.data), op.result.type)


def _replace_view_op(op: mesh.ViewOp, value: SSAValue) -> None:
    load = get_defining_op(op.handle)
    cfg.replace(op, value)
    if isinstance(load, mesh.LoadOp) and load.result.first_use is None and not load.volatile:
        cfg.erase(load)


@dataclass(frozen=True)
class PassViews(DevicePass):
    name = "pass-views"
    arguments: bool = True  # false for a kernel whose parameters an image has fixed already

    def run_on(self, device: mesh.DeviceOp) -> None:
        kernels = {kernel.function_name: kernel for kernel in mesh.list_members(device, mesh.KernelOp)}
        for name, function in cfg.map_functions_by_name(device).items():
            ops = cfg.list_operations(function, mesh.ViewOp)
            arguments = _ViewArguments(kernels[name], function) if ops and self.arguments and name in kernels else None
            for op in ops:
                _replace_view_op(op, (arguments and arguments.get_field_argument(op)) or _build_view_load(op))
            if arguments:
                arguments.update_signature()
