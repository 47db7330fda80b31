"""Replaces each function of a variant with one in the `pe` dialect, on virtual registers."""

from xdsl.dialects import func
from xdsl.ir import Block, Operation, Region

from meshcc.compiler.analysis.effects import is_pure
from meshcc.compiler.analysis.pointers import AliasAnalysis
from meshcc.compiler.backend import arithmetic, control, effects
from meshcc.compiler.backend.memory_map import MemoryMap
from meshcc.compiler.backend.selector import RULES, InstructionSelector, Rule
from meshcc.compiler.diagnostics import CompileError, get_location
from meshcc.compiler.ir import cfg
from meshcc.compiler.ir.values import get_opcode
from meshcc.compiler.rewrite.blocks import remove_trivial_arguments
from meshcc.compiler.rewrite.dead_code import remove_uncalled_functions, remove_unused
from meshcc.compiler.rewrite.passes import VariantPass
from meshcc.compiler.rewrite.words import count_words
from meshcc.dialects import mesh, pe

_RULE_MODULES = arithmetic, control, effects  # imported for the rules that they register
_LOWERING_PASSES = {
    mesh.CommunicationOp: "lower-to-messages",
    mesh.CopyOp | mesh.FillOp: "expand-copies",
    mesh.IndirectCallOp: "resolve-indirect-calls",
}


def _find_rule(op: Operation) -> Rule:
    if rule := RULES.get(get_opcode(op) or type(op)):
        return rule
    for kind, lowering in _LOWERING_PASSES.items():
        if isinstance(op, kind):
            raise CompileError(get_location(op), f"{op.name} has not been lowered: it needs the pass `{lowering}`")
    raise CompileError(get_location(op), f"{op.name} has no instruction on a PE")


def _create_empty_body(selector: InstructionSelector, order: list[Block]) -> Region:
    """Returns a region with a block for each in `order`, which has an argument for each word of that block's
    arguments.
    """
    entry, *others = order
    body = Region(selector.block)
    selector.blocks[entry] = selector.block
    for block in others:
        selected = Block()
        body.add_block(selected)
        selector.blocks[block] = selected
        for argument in block.args:
            words = range(count_words(argument.type))
            selector.words[argument] = [selected.insert_arg(pe.VIRTUAL, len(selected.args)) for _ in words]
    return body


def _select_function(variant: mesh.VariantOp, function: func.FuncOp, memory: MemoryMap) -> pe.FunctionOp:
    order = cfg.remove_unreachable(function.body)
    selector = InstructionSelector(variant, function, memory)
    frame = memory.add_frame(function, selector.is_entry)
    selected = pe.FunctionOp(function.sym_name, frame, _create_empty_body(selector, order))
    selected.location = function.location
    selector.location = function.location
    control.load_arguments(selector)
    for block in order:
        selector.block = selector.blocks[block]
        for op in block.ops:
            selector.location = op.location
            words = _find_rule(op)(selector, op)
            if words and op.results:
                selector.words[op.results[0]] = words
    while sum(map(remove_trivial_arguments, selected.body.blocks)):  # most often the high word of a pointer
        pass
    remove_unused(selected, is_pure)
    return selected


class SelectInstructions(VariantPass):
    name = "select-instructions"

    def run_on(self, variant: mesh.VariantOp) -> None:
        remove_uncalled_functions(variant)  # only a function that is called gets stack space
        functions = cfg.list_functions(variant)
        if not functions:
            return
        memory = MemoryMap(variant, AliasAnalysis(functions[0]).shared)
        selected = [_select_function(variant, function, memory) for function in functions]
        for function in functions:
            cfg.erase(function)
        variant.body.block.add_ops(selected)
        variant.add_declaration(mesh.MemoryInfoOp(memory.record))
