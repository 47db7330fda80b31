"""Infers the memory space of each load and store, if all roots of its pointer agree."""

from dataclasses import dataclass

from xdsl.dialects import func
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern

from meshcc.compiler.analysis.pointers import AliasAnalysis
from meshcc.compiler.rewrite.passes import FunctionPass, apply_patterns
from meshcc.dialects import mesh


@dataclass
class InferSpace(RewritePattern):
    pointers: AliasAnalysis

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: mesh.LoadOp | mesh.StoreOp, rewriter: PatternRewriter) -> None:
        if op.space.data is mesh.Space.GENERIC:
            op.space = mesh.SPACES[self.pointers.get_space(op.pointer)]
            rewriter.notify_op_modified(op)


class InferSpaces(FunctionPass):
    name = "infer-spaces"

    def run_on(self, function: func.FuncOp) -> None:
        apply_patterns(function, [InferSpace(AliasAnalysis(function))])
