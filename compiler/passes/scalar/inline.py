"""Inlines device functions: all but those that recurse, and large ones that many copies of would fill the SRAM."""

from collections import Counter

from xdsl.dialects import func
from xdsl.dialects.builtin import FileLineColLoc
from xdsl.ir import Operation, SSAValue

from meshcc.compiler.analysis.calls import build_call_graph, get_callee, list_calls
from meshcc.compiler.analysis.costs import estimate_code_size
from meshcc.compiler.analysis.effects import requires_inlining
from meshcc.compiler.diagnostics import CompileError, get_location
from meshcc.compiler.ir import cfg
from meshcc.compiler.ir.builder import Builder
from meshcc.compiler.rewrite.blocks import simplify_blocks
from meshcc.compiler.rewrite.passes import DevicePass
from meshcc.compiler.rewrite.promotion import promote_variables
from meshcc.dialects import mesh

_ALWAYS_INLINE_SIZE = 60  # operations; such a function is always inlined
_MAX_GROWTH = 1200  # operations that the copies of a larger one may add
_NO_INLINE_MARKER = "__mesh_apart_"  # in the name of a function of the headers that is there to keep code short
_MAX_OPERATIONS = 100_000
_REUSED_VARIABLE_BYTES = 256  # the copies of a function share its variables from this size on

_Variables = dict[Operation, SSAValue]  # the caller's copy of each large variable of its callees


def _move_variable_to_caller(original: Operation, copy: mesh.AllocaOp, variables: _Variables) -> None:
    if original in variables:
        cfg.replace(copy, variables[original])
        return
    first_op = cfg.get_entry_block(cfg.get_block(copy)).first_op
    assert first_op
    cfg.move_before(copy, first_op)
    if copy.storage.data.size >= _REUSED_VARIABLE_BYTES:
        variables[original] = copy.result


def _inline_call(call: func.CallOp, callee: func.FuncOp, variables: _Variables) -> None:
    block = cfg.get_block(call)
    rest = cfg.split_before(call)
    results = [rest.insert_arg(kind, len(rest.args)) for kind in call.result_types]
    originals = cfg.compute_reverse_postorder(callee.body)
    copies = cfg.clone_blocks(originals, block, {})
    Builder(block, location=call.location).jump(copies[originals[0]], *call.arguments)
    for original_block, copied_block in copies.items():
        for original, op in zip(original_block.ops, list(copied_block.ops), strict=True):
            # Code of the bundled headers has no location, and belongs to the line that calls it.
            if not isinstance(op.location, FileLineColLoc):
                op.location = call.location
            if isinstance(op, func.ReturnOp):
                Builder.before(op).jump(rest, *op.arguments)
                cfg.erase(op)
            elif isinstance(op, mesh.AllocaOp):
                _move_variable_to_caller(original, op, variables)
    cfg.replace(call, *results)


def _inline_into(caller: func.FuncOp, chosen: dict[str, func.FuncOp], sizes: dict[str, int]) -> None:
    calls = [call for call in list_calls(caller) if get_callee(call) in chosen]
    if not calls:
        return
    if sum(sizes[get_callee(call)] for call in calls) > _MAX_OPERATIONS:
        message = f"with its calls inlined, this function has more than the limit of {_MAX_OPERATIONS:,} operations"
        raise CompileError(get_location(caller), message)
    variables: _Variables = {}
    for call in reversed(calls):
        _inline_call(call, chosen[get_callee(call)], variables)
    # A variable whose address was only passed to them can now leave memory.
    simplify_blocks(caller)
    promote_variables(caller)


def _is_worth_inlining(function: func.FuncOp, size: int, calls: int) -> bool:
    if _NO_INLINE_MARKER in function.sym_name.data:
        return False
    growth = size * (calls - 1)
    return (
        size <= _ALWAYS_INLINE_SIZE
        or growth <= _MAX_GROWTH
        or any(map(requires_inlining, cfg.iterate_operations(function)))
    )


def _find_reachable_functions(device: mesh.DeviceOp) -> set[str]:
    """Returns the functions that a kernel or a function pointer can reach."""
    roots = [kernel.function_name for kernel in mesh.list_members(device, mesh.KernelOp)]
    roots += [op.symbol_name for op in device.walk() if isinstance(op, mesh.AddressOp)]
    for variable in mesh.list_members(device, mesh.GlobalOp):
        roots += [relocation.symbol for relocation in variable.datum.data.relocations]
    functions = cfg.map_functions_by_name(device)
    graph = build_call_graph(device)
    return {name for root in roots if root in functions for name in graph.list_reachable(root)}


def _lower_exits(function: func.FuncOp, is_kernel: bool) -> None:
    exits = cfg.list_operations(function, mesh.ExitOp)
    for op in exits:
        if not is_kernel:
            message = "the PTX instruction 'exit' is not supported in recursion, or behind a function pointer"
            raise CompileError(get_location(op), message)
        block = cfg.get_block(op)
        cfg.split_before(op)
        Builder(block, location=op.location).insert(func.ReturnOp())
    if exits:
        cfg.remove_unreachable(function.body)


class Inline(DevicePass):
    name = "inline"

    def run_on(self, device: mesh.DeviceOp) -> None:
        functions = cfg.map_functions_by_name(device)
        graph = build_call_graph(device)
        calls = Counter(get_callee(call) for function in functions.values() for call in list_calls(function))
        chosen: dict[str, func.FuncOp] = {}
        sizes: dict[str, int] = {}
        for name in filter(functions.__contains__, graph.list_callees_first()):
            function = functions[name]
            _inline_into(function, chosen, sizes)
            sizes[name] = estimate_code_size(cfg.iterate_operations(function))
            if name not in graph.recursive and _is_worth_inlining(function, sizes[name], calls[name]):
                chosen[name] = function
        needed = _find_reachable_functions(device)
        kernels = {kernel.function_name for kernel in mesh.list_members(device, mesh.KernelOp)}
        for name, function in functions.items():
            if calls[name] and name not in needed:
                cfg.erase(function)
            else:
                _lower_exits(function, name in kernels)
