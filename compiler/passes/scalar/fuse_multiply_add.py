"""Contracts `a * b + c` into one rounding, as nvcc does unless it is given `--fmad=false`.

The frontend marks the products that may be contracted. This runs once, early and at every level of optimization,
so that no later pass can change a result.
"""

from xdsl.dialects import arith, func
from xdsl.ir import Operation, SSAValue
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern

from meshcc.compiler.ir import cfg
from meshcc.compiler.ir.builder import CONTRACT, EXACT, Builder
from meshcc.compiler.ir.values import get_all_ones, get_defining_op, is_float, select_instruction_name
from meshcc.compiler.rewrite.passes import FunctionPass, apply_patterns
from meshcc.dialects import mesh


def _match_fusable_product(operand: SSAValue, user: Operation) -> arith.MulfOp | None:
    product = get_defining_op(operand)
    if not isinstance(product, arith.MulfOp) or product.fastmath != CONTRACT:
        return None
    return product if operand.has_one_use() and product.parent is user.parent else None


class FuseProduct(RewritePattern):
    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: arith.AddfOp | arith.SubfOp, rewriter: PatternRewriter) -> None:
        builder = Builder.before(op)
        subtracts = isinstance(op, arith.SubfOp)
        if product := _match_fusable_product(op.lhs, op):
            factor = product.lhs
            addend = builder.negate(op.rhs) if subtracts else op.rhs
        elif product := _match_fusable_product(op.rhs, op):
            factor = builder.negate(product.lhs) if subtracts else product.lhs
            addend = op.lhs
        else:
            return
        instruction = select_instruction_name("fma", addend.type, addend.type)
        rewriter.replace(op, [], [builder.math(instruction, factor, product.rhs, addend)])
        rewriter.erase(product)


def _find_fusable_product(operand: SSAValue, user: Operation, suffix: str) -> mesh.MathOp | None:
    product = get_defining_op(operand)
    if not isinstance(product, mesh.MathOp) or product.fusable is None or product.instruction.data != f"fmul.{suffix}":
        return None
    return product if operand.has_one_use() and product.parent is user.parent else None


class FuseNamedProduct(RewritePattern):
    """Fuses `mesh.math` products: of 16-bit floats, of pairs of them, or of floats whose subnormals are flushed."""

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: mesh.MathOp, rewriter: PatternRewriter) -> None:
        name, _, suffix = op.instruction.data.partition(".")
        if op.fusable is None or name not in ("fadd", "fsub"):
            return
        builder = Builder.before(op)
        left, right = op.arguments

        def negate_if_subtracted(value: SSAValue) -> SSAValue:
            if name != "fsub":
                return value
            if is_float(value.type):
                return builder.negate(value)
            return builder.binary("xor", value, 0x8000_8000 & get_all_ones(value.type))

        if product := _find_fusable_product(left, op, suffix):
            factor, other_factor = product.arguments
            addend = negate_if_subtracted(right)
        elif product := _find_fusable_product(right, op, suffix):
            factor, other_factor = product.arguments
            factor = negate_if_subtracted(factor)
            addend = left
        else:
            return
        rewriter.replace(op, [], [builder.math(f"fma.{suffix}", factor, other_factor, addend)])
        rewriter.erase(product)


class FuseMultiplyAdd(FunctionPass):
    name = "fuse-multiply-add"

    def run_on(self, function: func.FuncOp) -> None:
        apply_patterns(function, [FuseProduct(), FuseNamedProduct()])
        for product in cfg.list_operations(function, arith.MulfOp):
            product.fastmath = EXACT
        for op in cfg.list_operations(function, mesh.MathOp):
            op.fusable = None
