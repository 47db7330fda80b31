"""Imports a function's blocks, variables and branches."""

from collections.abc import Sequence

from xdsl.dialects import func
from xdsl.ir import Block, SSAValue

from meshcc.compiler.diagnostics import CompileError
from meshcc.compiler.frontend.importer import arithmetic, calls, memory
from meshcc.compiler.frontend.importer.function import Importer
from meshcc.compiler.frontend.importer.memory import RESULT_VARIABLE
from meshcc.compiler.frontend.importer.pairs import PAIR_BYTES, PairStore, merge_pair_stores
from meshcc.compiler.frontend.importer.symbols import demangle_identifiers
from meshcc.compiler.frontend.importer.values import get_ir_type, is_in_memory
from meshcc.compiler.frontend.llvm.module import Function, Statement
from meshcc.compiler.frontend.llvm.syntax import Instruction, Local, Operand, UnsupportedError
from meshcc.compiler.ir import cfg
from meshcc.compiler.ir.builder import UNKNOWN_LOCATION, Builder
from meshcc.compiler.ir.values import get_opcode
from meshcc.dialects import mesh

_RULE_MODULES = arithmetic, calls, memory  # imported for the rules that they register


def name_value(value: SSAValue, name: str) -> None:
    is_user_name = name != "this" and not name.startswith("__")
    if is_user_name and name.isascii() and name.isidentifier():
        value.name_hint = value.extract_valid_name_hint(name)  # xDSL reserves suffixes such as _1


class _BodyImporter:
    """Blocks are imported as branches reach them, so each comes after its dominators, and unreachable code is never
    parsed.
    """

    def __init__(self, importer: Importer, function: Function) -> None:
        self.importer = importer
        self.builder = importer.builder
        self.function = function
        self.metadata = importer.unit.module.metadata
        self.statements = function.parse_blocks()
        self.label = next(iter(self.statements))
        self.blocks = {self.label: self.builder.block}
        self.pending = [self.label]
        self.unroll_counts: dict[str, int] = {}

    def import_blocks(self) -> None:
        while self.pending:
            self.label = self.pending.pop()
            self.builder.block = self.blocks[self.label]
            for statement in merge_pair_stores(self.importer.layout, self.statements[self.label]):
                if isinstance(statement, PairStore):
                    self._import_pair_store(statement)
                    continue
                self._set_location(statement)
                self._import_statement(statement)
                if isinstance(self.builder.block.last_op, mesh.TrapOp):
                    break
        for label, count in self.unroll_counts.items():
            mesh.set_unroll_count(cfg.get_terminator(self.blocks[label]), count)
        self._clean_up_blocks()

    def _clean_up_blocks(self) -> None:
        """Orders the blocks, and erases the widened indices that `getelementptr` did not use."""
        region = self.builder.block.parent
        assert region
        for block in cfg.compute_reverse_postorder(region):
            region.add_block(region.detach_block(block))
            for op in list(block.ops):
                if get_opcode(op) in ("sext", "zext") and op.results[0].first_use is None:
                    cfg.erase(op)

    def _set_location(self, statement: Statement) -> None:
        node = statement.attachments.get("dbg")
        if node is not None and self.metadata.get_node(node).get_number("line"):
            self.builder.location = self.importer.unit.get_location(self.metadata.get_node(node))

    def _import_statement(self, statement: Statement) -> None:
        instruction = statement.instruction
        match instruction.opcode:
            case "phi":
                pass  # it is an argument of its block
            case "alloca":
                self.importer.values[statement.result] = self._import_alloca(statement.result, instruction)
            case "br":
                self._import_branch(instruction, statement.attachments.get("llvm.loop"))
            case "switch":
                self._import_switch(instruction)
            case "ret":
                self._import_return(instruction.operands)
            case "unreachable":
                self.builder.trap("unreachable")
            case _:
                self.importer.type_tag = statement.attachments.get("tbaa")
                if result := self.importer.import_instruction(instruction):
                    self.importer.values[statement.result] = result

    def _import_pair_store(self, store: PairStore) -> None:
        self._set_location(store.statement)
        self.builder.copy(
            self.importer.import_operand(store.target), self.importer.import_operand(store.pair), PAIR_BYTES, PAIR_BYTES
        )

    def _import_alloca(self, name: str, instruction: Instruction) -> SSAValue:
        assert instruction.type
        count = instruction.operands[0].value if instruction.operands else 1
        if not isinstance(count, int):
            raise UnsupportedError("alloca and arrays of variable length are not supported in device code")
        if name == RESULT_VARIABLE and self.importer.result_address:
            return self.importer.result_address
        size = count * self.importer.layout.get_size(instruction.type)
        (align,) = instruction.numbers
        if name not in self.function.declarations:
            return self.builder.alloca(size, align)
        variable_node, location_node = map(self.metadata.get_node, self.function.declarations[name])
        entry_builder = Builder.at_start(
            cfg.get_entry_block(self.builder.block), self.importer.unit.get_location(location_node)
        )
        variable = entry_builder.alloca(size, align, variable_node.get_string("name"))
        name_value(variable, variable_node.get_string("name"))
        return variable

    def _import_edge(self, label: str) -> cfg.Edge:
        phis = [statement for statement in self.statements[label] if statement.text.startswith("phi ")]
        if label not in self.blocks:
            block = self.builder.create_block(*(get_ir_type(phi.instruction.operands[0].type) for phi in phis))
            self.importer.values |= {phi.result: argument for phi, argument in zip(phis, block.args, strict=True)}
            self.blocks[label] = block
            self.pending.append(label)
        passed = [phi.instruction.operands[phi.instruction.labels.index(self.label)] for phi in phis]
        return cfg.Edge(self.blocks[label], [self.importer.import_operand(operand) for operand in passed])

    def _build_branch(self, condition: SSAValue, taken: cfg.Edge, otherwise: cfg.Edge) -> None:
        self.builder.branch(condition, taken.target, otherwise.target)
        cfg.set_edges(self.builder.block, [taken, otherwise])

    def _import_branch(self, instruction: Instruction, loop: int | None) -> None:
        # The branch back carries a loop's pragma, and its header is the target that was reached first.
        if loop is not None and (count := self.metadata.get_unroll_count(loop)) is not None:
            self.unroll_counts[instruction.labels[0]] = count
        edges = [self._import_edge(label) for label in instruction.labels]
        if instruction.operands:
            self._build_branch(self.importer.import_operand(instruction.operands[0]), *edges)
        else:
            (edge,) = edges
            self.builder.jump(edge.target, *edge.values)

    def _import_switch(self, instruction: Instruction) -> None:
        subject, *cases = instruction.operands
        default, *labels = instruction.labels
        for case, label in zip(cases, labels, strict=True):
            matches = self.importer.import_instruction(Instruction("icmp", (subject, case), words=("eq",)))
            assert matches
            next_block: Block = self.builder.create_block()
            self._build_branch(matches, self._import_edge(label), cfg.Edge(next_block, ()))
            self.builder.block = next_block
        target, values = self._import_edge(default)
        self.builder.jump(target, *values)

    def _import_return(self, operands: Sequence[Operand]) -> None:
        values = [self.importer.import_operand(operand) for operand in operands]
        if address := self.importer.result_address:
            extent = self.importer.layout.get_type_layout(operands[0].type)
            if values[0] is not address:
                self.builder.copy(address, values[0], extent.size, extent.align)
            values = []
        self.builder.insert(func.ReturnOp(*values))


def import_body(importer: Importer, function: Function, arguments: Sequence[SSAValue]) -> None:
    """`arguments` are those of `build_function_type`."""
    header = function.header
    remaining_arguments = list(arguments)
    if header.result and is_in_memory(header.result):
        importer.result_address = remaining_arguments.pop(0)
    if header.is_variadic:
        importer.extra_arguments = remaining_arguments.pop()
    for parameter, argument in zip(header.parameters, remaining_arguments, strict=True):
        assert isinstance(parameter.value, Local)
        importer.values[parameter.value.name] = argument
        name_value(argument, parameter.value.name)
    try:
        _BodyImporter(importer, function).import_blocks()
    except UnsupportedError as error:
        context = (
            ""
            if importer.reported_location != UNKNOWN_LOCATION
            else f" (in '{'::'.join(demangle_identifiers(function.name))}')"
        )
        raise CompileError(importer.reported_location, f"{error}{context}") from None
