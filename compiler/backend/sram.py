"""Whether a variant's code, stack and share of shared memory fit a PE."""

import math
from collections.abc import Mapping

from xdsl.dialects.builtin import FileLineColLoc, IntAttr

from meshcc.compiler.analysis.calls import CallGraph
from meshcc.compiler.diagnostics import CompileError, Message, get_location
from meshcc.compiler.ir import cfg
from meshcc.dialects import mesh, pe
from meshcc.sim.target.image import Variable

RECURSION_BYTES = 16 << 10  # the stack of a kernel that recurses, if half of what is free allows it
MAX_VARIABLES_SHOWN = 3


def compute_stack_bytes(functions: Mapping[str, pe.FunctionOp], free: int) -> int:
    """Returns the stack size of `functions`, of which the first is the entry, given `free` bytes of SRAM."""
    entry = next(iter(functions))
    callees = {
        name: [op.callee for op in cfg.iterate_operations(function) if pe.is_named(op, "call")]
        for name, function in functions.items()
    }
    graph = CallGraph(callees)
    depths: dict[str, int] = {}
    for name in graph.list_callees_first():
        if name not in functions:
            raise CompileError(get_location(functions[entry]), f"@{name} is called, and has no code")
        deepest_callee = max((depths.get(callee, 0) for callee in callees[name]), default=0)
        depths[name] = functions[name].frame.data + deepest_callee
    if not graph.recursive:
        return depths[entry]
    half_of_free = free // 16 * 8
    return max(depths[entry], min(depths[entry] + RECURSION_BYTES, half_of_free))


def _describe_largest_variables(variant: mesh.VariantOp, memory_info: mesh.MemoryInfo) -> list[Message]:
    def compute_bytes_per_pe(variable: Variable) -> float:
        if not variable.shared:
            return variable.size
        return variable.size / (math.prod(variant.shape) if variant.shape else 1 << 30)

    declared = zip(memory_info.variables, memory_info.source_locations, strict=False)
    ranked = sorted(declared, key=lambda pair: compute_bytes_per_pe(pair[0]), reverse=True)
    notes: list[Message] = []
    for variable, (file, line, column) in ranked[:MAX_VARIABLES_SHOWN]:
        location = (
            FileLineColLoc(mesh.make_string_attr(file), IntAttr(line), IntAttr(column))
            if file
            else get_location(variant)
        )
        kind = "shared variable " if variable.shared else ""
        notes.append((location, "note", f"{kind}'{variable.name}' takes {variable.size:,} bytes"))
    return notes


def check_sram(variant: mesh.VariantOp, memory_info: mesh.MemoryInfo, code: int, stack: int) -> None:
    sram = cfg.get_machine(variant).sram_bytes
    share = 0
    if variant.shape:
        share = 4 * math.ceil(memory_info.shared_bytes / (4 * math.prod(variant.shape)))
    needed = code + stack + share
    if needed <= sram:
        return
    parts = f"{code:,} of code, {stack:,} of stack"
    if share:
        parts += f", {share:,} of its share of shared memory"
    message = f"kernel '{variant.info.name}' needs {needed:,} bytes of SRAM on each PE ({parts}), and a PE has {sram:,}"
    notes = _describe_largest_variables(variant, memory_info)
    location = get_location(variant)
    if notes and stack + share > code:
        location, _, _ = notes[0]
    raise CompileError(location, message, *notes)
