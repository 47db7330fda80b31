"""Folds constants and identities, simplifies the graph of blocks, and removes dead code."""

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from meshcc.compiler.ir import cfg
from meshcc.compiler.rewrite.dead_code import remove_uncalled_functions
from meshcc.compiler.rewrite.folding import fold_function
from meshcc.dialects import mesh


class Fold(ModulePass):
    name = "fold"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function in cfg.list_device_functions(op):
            fold_function(function)
        for variant in mesh.iterate_variants(op):
            remove_uncalled_functions(variant)
