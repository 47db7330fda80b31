"""Errors and remarks at source locations."""

import sys
from collections.abc import Mapping
from weakref import WeakKeyDictionary

from xdsl.dialects.builtin import FileLineColLoc, LocationAttr
from xdsl.ir import IRNode, Operation
from xdsl.utils.exceptions import DiagnosticException

from meshcc.dialects import mesh
from meshcc.sim.support.errors import format_diagnostic
from meshcc.sim.support.files import read_text_or_empty
from meshcc.sim.target.image import Remark

Message = tuple[LocationAttr | None, str, str]  # the location, the severity and the text

_printed_remarks = WeakKeyDictionary[IRNode, set[str]]()  # for each module


def get_source_text(name: str, known: Mapping[str, str]) -> str:
    return known[name] if name in known else read_text_or_empty(name)


def render_message(message: Message, sources: Mapping[str, str], quote: bool = True) -> str:
    location, severity, text = message
    if not isinstance(location, FileLineColLoc):
        return f"{severity}: {text}"
    name = location.filename.data
    line = location.line.data
    column = location.column.data
    return format_diagnostic(name, line, column, f"{severity}: {text}", get_source_text(name, sources) if quote else "")


class CompileError(DiagnosticException):
    """The program is wrong, or uses what is not supported. The driver quotes the source lines."""

    def __init__(self, location: LocationAttr | None, text: str, *notes: Message) -> None:
        self.messages: list[Message] = [(location, "error", text), *notes]
        super().__init__(self.render_messages({}))

    def render_messages(self, sources: Mapping[str, str]) -> str:
        return "\n".join(render_message(message, sources) for message in self.messages)


def get_location(op: Operation) -> LocationAttr:
    """Returns the location of `op`, or that of the nearest enclosing operation that has one."""
    parent = op.parent_op()
    if isinstance(op.location, FileLineColLoc) or parent is None:
        return op.location
    return get_location(parent)


def emit_remark(op: Operation, text: str, always: bool = False) -> None:
    """Prints `text` once, under `--remarks`. That flag is an attribute of the module, so that `mesh-opt` can set it
    too.
    """
    if not always and not mesh.has_option(op, mesh.REMARKS):
        return
    line = render_message((get_location(op), "remark", text), {}, quote=False)
    printed = _printed_remarks.setdefault(op.get_toplevel_object(), set())
    if line not in printed:
        printed.add(line)
        print(line, file=sys.stderr)


def record_remark(op: Operation, text: str, buffer: str = "", always: bool = False) -> None:
    """Emits a remark and stores it in the variant, so that the runtime can show it with the traffic of its line."""
    emit_remark(op, text, always)
    location = get_location(op)
    variant = mesh.find_ancestor(op, mesh.VariantOp)
    if variant is None or not isinstance(location, FileLineColLoc):
        return
    kept = Remark(location.filename.data, location.line.data, text, buffer)
    if all(member.remark.data != kept for member in mesh.list_members(variant, mesh.RemarkOp)):
        variant.add_declaration(mesh.RemarkOp(kept))
