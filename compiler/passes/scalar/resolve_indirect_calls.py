"""Makes device function pointers into numbers, and a call through one into a choice among direct calls.

The numbers are the same in every kernel, so a pointer can be stored, copied to the host and passed to another launch.
"""

from collections.abc import Callable
from copy import replace

from xdsl.dialects import func

from meshcc.compiler.ir import cfg
from meshcc.compiler.ir.builder import Builder
from meshcc.compiler.rewrite.passes import DevicePass
from meshcc.dialects import mesh
from meshcc.sim.target.addresses import LOCAL_SEGMENT
from meshcc.sim.target.image import GlobalVariable, Relocation

_FIRST_FUNCTION = (LOCAL_SEGMENT - 1) << 32
_SPACING = 16
_POINTER_BYTES = 8


def _resolve_function_relocations(
    global_variable: GlobalVariable, get_function_number: Callable[[str], int | None]
) -> GlobalVariable:
    """Returns `global_variable` with its function pointers filled in."""
    contents = bytearray(global_variable.contents)
    unresolved: list[Relocation] = []
    for relocation in global_variable.relocations:
        number = get_function_number(relocation.symbol)
        if number is None:
            unresolved.append(relocation)
            continue
        end = relocation.offset + _POINTER_BYTES
        contents = contents.ljust(end, b"\0")
        contents[relocation.offset : end] = number.to_bytes(_POINTER_BYTES, "little")
    return replace(global_variable, contents=bytes(contents), relocations=tuple(unresolved))


def _has_matching_signature(function: func.FuncOp, call: mesh.IndirectCallOp) -> bool:
    kind = function.function_type
    return kind.inputs.data == tuple(call.arguments.types) and kind.outputs.data == tuple(call.result_types)


def _expand_indirect_call(call: mesh.IndirectCallOp, numbers: dict[func.FuncOp, int]) -> None:
    builder = Builder(cfg.get_block(call), location=call.location)
    rest = cfg.split_before(call)
    results = [rest.insert_arg(kind, len(rest.args)) for kind in call.result_types]
    for function, number in numbers.items():
        if not _has_matching_signature(function, call):
            continue
        other = builder.create_block()
        chosen = builder.create_block()
        builder.branch(builder.compare("eq", call.callee, number), chosen, other)
        builder.block = chosen
        direct = builder.insert(func.CallOp(function.sym_name.data, call.arguments, call.result_types))
        builder.jump(rest, *direct.results)
        builder.block = other
    builder.trap("bad_call")
    cfg.replace(call, *results)


class ResolveIndirectCalls(DevicePass):
    name = "resolve-indirect-calls"

    def run_on(self, device: mesh.DeviceOp) -> None:
        functions = cfg.map_functions_by_name(device)
        numbers: dict[func.FuncOp, int] = {}

        def get_function_number(symbol: str) -> int | None:
            if symbol not in functions:
                return None
            return numbers.setdefault(functions[symbol], _FIRST_FUNCTION + _SPACING * (len(numbers) + 1))

        for variable in mesh.list_members(device, mesh.GlobalOp):
            variable.datum = mesh.GlobalVariableAttr(
                _resolve_function_relocations(variable.datum.data, get_function_number)
            )
        operations = [op for function in functions.values() for op in cfg.iterate_operations(function)]
        for op in operations:
            if isinstance(op, mesh.AddressOp) and (number := get_function_number(op.symbol_name)):
                cfg.replace(op, Builder.before(op).constant_from_bits(number, mesh.ptr))
        for op in operations:
            if isinstance(op, mesh.IndirectCallOp):
                _expand_indirect_call(op, numbers)
