"""The IR that an image embeds for each kernel, to specialize it at its launch: that from just before `specialize`.

It stores the optimization level and not the remaining passes, so that a stored image gets the passes of a later
release.

The kernels of Thrust and CUB are large, and a program has many that it never launches. So they are *deferred*: their
embedded IR is from before `inline`, and nothing more is compiled ahead of time.
"""

from collections.abc import Iterator, Sequence
from copy import replace

from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation

from meshcc.compiler.analysis.arguments import find_specializable_arguments
from meshcc.compiler.analysis.calls import get_callee
from meshcc.compiler.frontend.toolchain import LIBRARY_PREFIXES
from meshcc.compiler.ir import cfg
from meshcc.compiler.ir.builder import Builder
from meshcc.compiler.ir.parsing import print_module
from meshcc.dialects import mesh
from meshcc.sim.target.image import IR_VERSION, KernelIr

_PASSES_WHEN_DEFERRED = {
    # These libraries ask for every loop to be unrolled, which takes long and gains a PE little.
    "unroll": "unroll{most=1000}",
    "unroll{speed=true}": "unroll{speed=true most=1000}",
    "pass-views": "pass-views{arguments=false}",
}
_DEFERRED_MESSAGE = "a kernel of Thrust or CUB is compiled only at its launch"


def _iterate_references(member: Operation) -> Iterator[str]:
    if isinstance(member, mesh.GlobalOp):
        yield from (relocation.symbol for relocation in member.datum.data.relocations)
    for op in member.walk():
        if isinstance(op, mesh.AddressOp):
            yield op.symbol_name
        elif isinstance(op, func.CallOp):
            yield get_callee(op)


def _find_reachable(entry: Operation, members: dict[str, Operation]) -> set[Operation]:
    reached = {entry}
    pending = [entry]
    while pending:
        found = {members[name] for name in _iterate_references(pending.pop()) if name in members} - reached
        reached |= found
        pending += found
    return reached


def _extract_kernel_ir(kernel: mesh.KernelOp, entry: func.FuncOp, needed: Sequence[Operation]) -> KernelIr:
    device = mesh.DeviceOp(op.clone() for op in (kernel, *needed))
    module = ModuleOp([device])
    if cfg.is_checked(kernel):
        mesh.set_option(module, mesh.CHECKED)
    info = kernel.info.data
    integers = tuple(
        (info.offsets[integer.index], mesh.SIZES[integer.type]) for integer in find_specializable_arguments(entry)
    )
    used = [argument for argument in entry.args if argument.first_use]
    pointers = tuple(info.offsets[argument.index] for argument in used if argument.type == mesh.ptr)
    return KernelIr(info.name, IR_VERSION, print_module(module, locations=True), integers, pointers)


def _map_symbols(device: mesh.DeviceOp) -> dict[str, Operation]:
    return {name: op for op in device.body.ops if (name := mesh.get_symbol_name(op))}


def _is_deferred(kernel: mesh.KernelOp) -> bool:
    return kernel.info.data.name.startswith(LIBRARY_PREFIXES)


def _replace_body_with_trap(entry: func.FuncOp, needed: Sequence[Operation]) -> None:
    """The new body of `entry` still references its shared variables, since the host may ask for their size."""
    builder = Builder(Block(arg_types=entry.function_type.inputs), location=entry.location)
    for variable in needed:
        if isinstance(variable, mesh.SharedOp):
            builder.insert(mesh.AddressOp(variable.symbol.root_reference.data))
    builder.trap("assert", _DEFERRED_MESSAGE)
    cfg.erase_blocks(entry.body.blocks)
    entry.body.add_block(builder.block)


def _remove_unreached_functions(device: mesh.DeviceOp) -> None:
    members = _map_symbols(device)
    roots = [members.get(kernel.function_name) for kernel in mesh.list_members(device, mesh.KernelOp)]
    roots += mesh.list_members(device, mesh.GlobalOp)
    reached = {op for root in roots if root for op in _find_reachable(root, members)}
    for function in cfg.list_functions(device):
        if function not in reached:
            cfg.erase(function)


def select_remaining_passes(pipeline: Sequence[str], is_deferred: bool) -> list[str]:
    """Returns the passes of `pipeline` that are yet to run on the IR of a kernel IR."""
    if "specialize" not in pipeline:
        return []
    first = pipeline.index("specialize")
    if not is_deferred:
        return list(pipeline[first:])
    if "inline" in pipeline[:first]:
        first = pipeline.index("inline")
    return [_PASSES_WHEN_DEFERRED.get(step, step) for step in pipeline[first:]]


def defer_library_kernels(module: ModuleOp) -> Iterator[KernelIr]:
    """No integer is specialized on, or each pass of a sort would be compiled separately."""
    for device in mesh.list_members(module, mesh.DeviceOp):
        members = _map_symbols(device)
        kernels = list(filter(_is_deferred, mesh.list_members(device, mesh.KernelOp)))
        for kernel in kernels:
            entry = members.get(kernel.function_name)
            if isinstance(entry, func.FuncOp):
                reached = _find_reachable(entry, members)
                needed = [op for op in members.values() if op in reached]
                yield replace(_extract_kernel_ir(kernel, entry, needed), integers=(), is_deferred=True)
                _replace_body_with_trap(entry, needed)
        if kernels:
            _remove_unreached_functions(device)


def extract_kernel_irs(module: ModuleOp) -> Iterator[KernelIr]:
    for device in mesh.list_members(module, mesh.DeviceOp):
        members = _map_symbols(device)
        for kernel in mesh.list_members(device, mesh.KernelOp):
            entry = members.get(kernel.function_name)
            if isinstance(entry, func.FuncOp):
                reached = _find_reachable(entry, members)
                yield _extract_kernel_ir(kernel, entry, [op for op in members.values() if op in reached])
