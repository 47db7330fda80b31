"""Simplifies operations and blocks alternately, until neither changes."""

from xdsl.dialects import func

from meshcc.compiler.rewrite.algebra import simplify_operations
from meshcc.compiler.rewrite.blocks import simplify_blocks
from meshcc.compiler.rewrite.dead_code import remove_dead_code


def fold_function(function: func.FuncOp) -> None:
    simplify_operations(function)
    remove_dead_code(function)
    while simplify_blocks(function):
        changed = simplify_operations(function)
        remove_dead_code(function)
        if not changed:
            simplify_blocks(function)
            return
