"""xDSL's verifiers, and what they leave out: that branches fit their blocks and that definitions dominate uses."""

from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation, SSAValue
from xdsl.utils.exceptions import VerifyException

from meshcc.compiler.analysis.graph import ControlFlowGraph
from meshcc.compiler.diagnostics import CompileError, get_location
from meshcc.compiler.ir import cfg
from meshcc.dialects import mesh, pe


def _is_available(value: SSAValue, block: Block, graph: ControlFlowGraph) -> bool:
    """Whether `value` is defined in another block that dominates `block`."""
    defining_block = value.owner.parent if isinstance(value.owner, Operation) else value.owner
    return (
        defining_block is not None
        and defining_block is not block
        and defining_block in graph.rank
        and graph.dominates(defining_block, block)
    )


def _verify_uses(block: Block, graph: ControlFlowGraph) -> None:
    defined: set[SSAValue] = set(block.args)
    for op in block.ops:
        if not all(operand in defined or _is_available(operand, block, graph) for operand in op.operands):
            raise CompileError(get_location(op), f"{op.name} uses a value that is not defined on every path to it")
        defined.update(op.results)


def _has_matching_types(edge: cfg.Edge) -> bool:
    expected_types = edge.target.arg_types
    if len(edge.values) != len(expected_types):
        return False
    return all(kind in (value.type, pe.VIRTUAL) for value, kind in zip(edge.values, expected_types, strict=True))


def _verify_function(function: Operation) -> None:
    graph = ControlFlowGraph(function)
    if graph.predecessors[graph.entry]:
        raise CompileError(get_location(function), "a branch leads to the first block of a function")
    for block in graph.order:
        _verify_uses(block, graph)
        if not all(map(_has_matching_types, cfg.list_edges(block))):
            location = get_location(cfg.get_terminator(block))
            raise CompileError(location, "a branch's values do not match the arguments of its block")


def verify_module(module: ModuleOp) -> None:
    for op in reversed(list(module.walk())):  # innermost first, so that the error names the operation at fault
        try:
            op.verify(verify_nested_ops=False)
        except VerifyException as error:
            notes = str(error).strip().split("\n")
            raise CompileError(get_location(op), f"'{op.name}' is not valid: {notes[0]}") from None
    verify_flow(module)


def verify_flow(module: ModuleOp) -> None:
    if len(mesh.list_members(module, mesh.DeviceOp)) > 1:
        raise CompileError(None, "a module has one mesh.device")
    for op in module.walk():
        if isinstance(op, func.FuncOp | pe.FunctionOp) and op.body.first_block:
            if any(block.last_op is None for block in op.body.blocks):
                raise CompileError(get_location(op), "a block is empty")
            _verify_function(op)
