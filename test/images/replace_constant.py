from dataclasses import dataclass

from xdsl.dialects import arith
from xdsl.dialects.builtin import IntegerAttr, i32
from xdsl.passes import ModulePass


@dataclass(frozen=True)
class ReplaceConstant(ModulePass):
    name = "replace-constant"

    def apply(self, ctx, op):
        for constant in op.walk():
            if isinstance(constant, arith.ConstantOp) and constant.value == IntegerAttr(1234, i32):
                constant.properties["value"] = IntegerAttr(4321, i32)
