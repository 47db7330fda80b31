"""Base classes for passes that run on each function, each variant or the device, and a driver for rewrite patterns."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import GreedyRewritePatternApplier, PatternRewriteWalker, RewritePattern

from meshcc.compiler.ir import cfg
from meshcc.dialects import mesh


@dataclass(frozen=True)
class FunctionPass(ModulePass, ABC):
    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function in cfg.list_device_functions(op):
            self.run_on(function)

    @abstractmethod
    def run_on(self, function: func.FuncOp) -> None: ...


@dataclass(frozen=True)
class VariantPass(ModulePass, ABC):
    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for variant in mesh.iterate_variants(op):
            self.run_on(variant)

    @abstractmethod
    def run_on(self, variant: mesh.VariantOp) -> None: ...


@dataclass(frozen=True)
class DevicePass(ModulePass, ABC):
    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for device in mesh.list_members(op, mesh.DeviceOp):
            self.run_on(device)

    @abstractmethod
    def run_on(self, device: mesh.DeviceOp) -> None: ...


def apply_patterns(function: func.FuncOp, patterns: Sequence[RewritePattern]) -> None:
    """Visits each operation once, in order. What a pattern makes is not visited, and dead code is left to `fold`."""
    applier = GreedyRewritePatternApplier(list(patterns), dce_enabled=False)
    PatternRewriteWalker(applier, apply_recursively=False).rewrite_region(function.body)
