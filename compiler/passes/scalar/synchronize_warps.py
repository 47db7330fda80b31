"""Keeps the programs that count on a GPU's warps working, where threads run on their own.

A spin loop yields in every iteration, so that the thread that it waits for gets to run. If it polls with plain loads,
they and the stores that they wait for become volatile: no pass then moves them, and the engines order them.

An access to volatile shared memory converges the lanes of a warp that took the same path, which is what old
warp-synchronous reductions assume. A spin loop that only reads such memory needs none of that.
"""

from collections.abc import Sequence

from xdsl.dialects import func
from xdsl.ir import Block, Operation

from meshcc.compiler.analysis.effects import is_polling_access, is_volatile
from meshcc.compiler.analysis.graph import ControlFlowGraph, Loop
from meshcc.compiler.analysis.pointers import AliasAnalysis
from meshcc.compiler.analysis.polling import find_spin_loops
from meshcc.compiler.ir import cfg
from meshcc.compiler.ir.builder import Builder
from meshcc.compiler.rewrite.convergence import converge_iterations
from meshcc.compiler.rewrite.passes import VariantPass
from meshcc.dialects import mesh


def _may_be_shared(op: mesh.LoadOrStore, pointers: AliasAnalysis) -> bool:
    return pointers.get_space(op.pointer) in (mesh.Space.SHARED, mesh.Space.GENERIC)


def _insert_convergence(block: Block, pointers: AliasAnalysis) -> None:
    """Converges before a volatile store, after it, and before a volatile load that does not directly follow another."""
    is_converged = False
    has_loaded = False
    for op in list(block.ops):
        if isinstance(op, mesh.ConvergeOp | mesh.BarrierOp):
            is_converged = True
            has_loaded = False
        if not isinstance(op, mesh.LoadOrStore) or not _may_be_shared(op, pointers):
            continue
        stores = isinstance(op, mesh.StoreOp)
        if is_volatile(op):
            if not is_converged or (stores and has_loaded):
                Builder.before(op).insert(mesh.ConvergeOp())
            if stores and not isinstance(op.next_op, mesh.ConvergeOp):
                Builder.after(op).insert(mesh.ConvergeOp())
            is_converged = True
        elif stores:
            is_converged = False
        has_loaded = not stores


def _stores_volatile_shared(loop: Loop, pointers: AliasAnalysis) -> bool:
    stores = (op for op in loop.iterate_operations() if isinstance(op, mesh.StoreOp))
    return any(is_volatile(store) and _may_be_shared(store, pointers) for store in stores)


def _make_volatile(loads: Sequence[mesh.LoadOp], pointers: AliasAnalysis) -> None:
    """Makes `loads` volatile, and the stores of the function that may write what they read."""
    for load in loads:
        load.volatile = mesh.UNIT
    for store in cfg.list_operations(pointers.function, mesh.StoreOp) if loads else ():
        if pointers.get_space(store.pointer) is not mesh.Space.LOCAL and any(
            pointers.may_alias(store, load) for load in loads
        ):
            store.volatile = mesh.UNIT


def _has_yield(block: Block) -> bool:
    return any(isinstance(op, mesh.YieldOp) for op in block.ops)


def _synchronize_function(function: func.FuncOp, converges: bool, calls_may_poll: bool) -> None:
    graph = ControlFlowGraph(function)
    pointers = AliasAnalysis(function)
    spin_loops = find_spin_loops(function, graph, calls_may_poll)
    if converges:
        waiting = [spin.loop for spin in spin_loops if not _stores_volatile_shared(spin.loop, pointers)]
        for block in graph.order:
            if not any(block in loop.block_set for loop in waiting):
                _insert_convergence(block, pointers)
    loads = [op for spin in spin_loops for op in spin.polls if isinstance(op, mesh.LoadOp)]
    _make_volatile([load for load in loads if not is_volatile(load)], pointers)
    irreducible_latches = (
        graph.irreducible_latches if calls_may_poll or cfg.list_operations(function, mesh.FenceOp) else []
    )
    for block in [latch for spin in spin_loops for latch in spin.loop.latches] + irreducible_latches:
        if not _has_yield(block):
            Builder.before(cfg.get_terminator(block)).insert(mesh.YieldOp())
    if cfg.list_operations(function, mesh.ConvergeOp):
        converge_iterations(function)


class SynchronizeWarps(VariantPass):
    name = "synchronize-warps"

    def run_on(self, variant: mesh.VariantOp) -> None:
        functions = cfg.list_functions(variant)
        if not functions:
            return
        operations: list[Operation] = [op for function in functions for op in cfg.iterate_operations(function)]
        shared = AliasAnalysis(functions[0]).shared
        uses_shared = any(isinstance(op, mesh.AddressOp) and op.symbol_name in shared for op in operations)
        # Under <mesh.h>, a lane that waits for a word from another would never converge with it.
        converges = uses_shared and not variant.keeps_shape and any(map(is_volatile, operations))
        for function in functions:
            _synchronize_function(function, converges, calls_may_poll=any(map(is_polling_access, operations)))
