"""Takes local variables out of memory, where they are only used at constant offsets."""

from xdsl.dialects import func

from meshcc.compiler.rewrite.passes import FunctionPass
from meshcc.compiler.rewrite.promotion import promote_variables


class Promote(FunctionPass):
    name = "promote"

    def run_on(self, function: func.FuncOp) -> None:
        promote_variables(function)
