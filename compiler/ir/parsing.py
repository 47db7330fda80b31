"""Prints and parses IR."""

import io
from typing import cast

from xdsl.context import Context
from xdsl.dialects.builtin import FileLineColLoc, IntAttr, ModuleOp, UnknownLoc
from xdsl.ir import Operation
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.exceptions import ParseError
from xdsl.utils.lexer import Span

from meshcc.compiler.diagnostics import CompileError
from meshcc.dialects import mesh


def _make_location(name: str, span: Span) -> FileLineColLoc:
    position = span.get_location()
    return FileLineColLoc(mesh.make_string_attr(name), IntAttr(position.line), IntAttr(position.col + 1))


class _Parser(Parser):
    """An operation that is written without a location gets its own line in the file, as in MLIR."""

    file_name = ""
    uses_locations = False

    def parse_operation(self) -> Operation:
        span = self._current_token.span
        op = super().parse_operation()
        if isinstance(op.location, UnknownLoc) and not self.uses_locations:
            op.location = _make_location(self.file_name, span)
        return op


def print_module(module: ModuleOp, locations: bool) -> str:
    stream = io.StringIO()
    Printer(stream, print_debuginfo=locations).print_op(module)
    return stream.getvalue() + "\n"


def parse_module(context: Context, name: str, text: str) -> ModuleOp:
    parser = _Parser(context, text, name)
    parser.file_name = name
    parser.uses_locations = ' loc("' in text
    try:
        return parser.parse_module()
    except ParseError as error:
        raise CompileError(_make_location(name, cast("Span[str]", error.span)), error.msg) from None
    except Exception as error:  # xDSL lets the errors of an attribute's constructor through
        raise CompileError(_make_location(name, parser._current_token.span), str(error).split("\n")[0]) from None  # pyright: ignore[reportPrivateUsage]
