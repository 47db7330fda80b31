"""`__isConstant` and `__isGridConstant`.

A `__constant__` variable is in global memory here, and a kernel's parameter in local memory, so the segment of a
pointer does not answer either.
"""

from xdsl.dialects.builtin import i1, i64
from xdsl.ir import SSAValue

from meshcc.compiler.frontend.importer.function import Importer
from meshcc.compiler.frontend.llvm.syntax import Instruction
from meshcc.compiler.ir.values import get_defining_op
from meshcc.dialects import mesh

_ANNOTATION = b"meshcc_grid_constant"  # as in include/meshcc/base.h
_LIST_GETTER = "__mesh_get_grid_constants"
_NODE_BYTES = 24  # of a `__mesh_grid_constant`


def import_is_constant(importer: Importer, call: Instruction) -> SSAValue:
    """Compares the segment of the pointer with that of each `__constant__` variable."""
    builder = importer.builder

    def get_segment(pointer: SSAValue) -> SSAValue:
        return builder.binary("lshr", builder.reinterpret(pointer, i64), 32)

    segment = get_segment(importer.import_operand(call.operands[1]))
    is_constant = builder.constant_from_bits(0, i1)
    for name in importer.program.constant_variables:
        variable_segment = get_segment(builder.insert_value(mesh.AddressOp(name)))
        is_constant = builder.build_or(is_constant, builder.compare("eq", segment, variable_segment))
    return is_constant


def import_grid_constants(importer: Importer, _: Instruction) -> SSAValue:
    return importer.builder.load(importer.program.grid_constants.get_address(importer.builder), mesh.ptr)


def import_annotation(importer: Importer, call: Instruction) -> None:
    """Adds a `__grid_constant__` parameter to the thread's list, if the program ever reads that list."""
    _, parameter, annotation, *_ = call.operands
    text = importer.find_constant_contents(annotation, 1)
    units = importer.program.symbols.units
    is_list_read = any(_LIST_GETTER in unit.module.globals or "isspacep.param" in unit.unit.ir for unit in units)
    if not (is_list_read and text and text.contents.data.startswith(_ANNOTATION)):
        return
    builder = importer.builder
    variable = get_defining_op(importer.import_operand(parameter))
    if isinstance(variable, mesh.OffsetOp):
        variable = get_defining_op(variable.base)
    assert isinstance(variable, mesh.AllocaOp)
    head = importer.program.grid_constants.get_address(builder)
    node = builder.alloca(_NODE_BYTES, 8)
    fields = builder.load(head, mesh.ptr), variable.result, builder.constant(variable.storage.data.size, i64)
    for index, value in enumerate(fields):
        builder.store(builder.offset(node, 8 * index), value)
    builder.store(head, node)
