"""Eliminates common subexpressions, and loads of what is known to be in memory."""

from xdsl.dialects import func

from meshcc.compiler.rewrite.cse import eliminate_common_subexpressions
from meshcc.compiler.rewrite.passes import FunctionPass


class Cse(FunctionPass):
    name = "cse"

    def run_on(self, function: func.FuncOp) -> None:
        eliminate_common_subexpressions(function)
