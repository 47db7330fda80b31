"""Makes a warp wait for lanes in a spin loop, where they cannot be waiting for the rest of that warp.

`mesh.converge` does not wait for a lane that has yielded. In two cases, the lanes that enter a region together instead
wait for each other at its end, with a `mesh.vote`:

- A *leader*, a single lane, spins on behalf of its warp, and no other lane then writes what a spin loop reads:
  `if (lane == 0) { while (!*ready); *job = next_job(); } run(*job);`
- All lanes make the same test, so that on a GPU they leave in the same iteration: `while (!*ready);`
"""

import numpy as np
from xdsl.dialects import func
from xdsl.ir import Block, BlockArgument, Operation, SSAValue

from meshcc.compiler.analysis.effects import is_barrier, is_pure
from meshcc.compiler.analysis.graph import ControlFlowGraph, Loop
from meshcc.compiler.analysis.pointers import AliasAnalysis
from meshcc.compiler.analysis.polling import SpinLoop, find_spin_loops
from meshcc.compiler.analysis.reachability import find_reachable_after
from meshcc.compiler.analysis.threads import BoolArray, ThreadEvaluator, ThreadReachability
from meshcc.compiler.analysis.uniformity import LANE, UniformityAnalysis, compute_post_dominators
from meshcc.compiler.ir import cfg
from meshcc.compiler.ir.builder import Builder
from meshcc.compiler.ir.values import get_constant_bits
from meshcc.compiler.passes.locality.sharing.warps import WarpAnalysis
from meshcc.compiler.rewrite.convergence import converge_iterations
from meshcc.compiler.rewrite.loops import ensure_preheader
from meshcc.dialects import mesh
from meshcc.sim.target.instruction import WARP_SIZE
from meshcc.sim.target.placement import Shape


def _count_lanes(threads: BoolArray) -> np.typing.NDArray[np.int64]:
    """Returns, for each thread, how many lanes of its warp are among `threads`."""
    warps = np.arange(len(threads)) // WARP_SIZE
    return np.bincount(warps[threads], minlength=warps[-1] + 1)[warps]


def _precedes_convergence(block: Block) -> bool:
    first = block.first_op
    assert first
    later = [first] if is_barrier(first) else [first, *find_reachable_after(first, is_barrier)]
    return any(isinstance(op, mesh.ConvergeOp) for op in later)


def _is_synchronizing(op: Operation) -> bool:
    return is_barrier(op) or isinstance(op, mesh.VoteOp | mesh.ShuffleOp | func.CallOp)


def _is_read_only(op: Operation) -> bool:
    if isinstance(op, mesh.AtomicOp):
        return op.operation.data in ("add", "or") and get_constant_bits(op.value) == 0
    return isinstance(op, mesh.LoadOp) and op.space.data is not mesh.Space.LOCAL


class _SpinRegionAnalysis:
    def __init__(self, entry: func.FuncOp, shape: Shape) -> None:
        self._graph = ControlFlowGraph(entry)
        self._pointers = AliasAnalysis(entry)
        self._reach = ThreadReachability(self._graph, ThreadEvaluator(shape))
        self._uniformity = UniformityAnalysis(
            entry, self._graph, WarpAnalysis(entry, shape, row=shape[0]).is_warp_uniform
        )
        self._post_dominators = compute_post_dominators(self._graph)
        self.spin_loops = find_spin_loops(entry, self._graph, calls_may_poll=True)

    def _may_end_a_wait(self, op: Operation, start: Block) -> bool:
        """Whether `op` may end a spin loop. The loops around `start` do not count: the whole warp runs them."""
        polls = [
            poll for spin_loop in self.spin_loops if start not in spin_loop.loop.block_set for poll in spin_loop.polls
        ]
        if isinstance(op, mesh.StoreOp | mesh.AtomicOp):
            return any(self._pointers.may_alias(op, poll) for poll in polls)
        return isinstance(op, func.CallOp)

    def find_leader_branch(self, header: Block) -> tuple[Block, Block] | None:
        """Returns the blocks at which the warp diverges from the leader of the spin loop at `header` and reconverges.

        Returns None if the warp need not or must not wait for the leader.
        """
        graph = self._graph
        leaders = self._reach[header]
        followers = (_count_lanes(leaders) == 1) & ~leaders
        if _count_lanes(leaders).max() > 1 or not followers.any():
            return None
        start = header
        while not (self._reach[start] & followers).any():
            start = graph.dominator[start]
        end = self._post_dominators.get(start)
        if end is None or end not in graph.rank:
            return None
        if graph.dominator[end] is not start or graph.get_innermost_loop(end) is not graph.get_innermost_loop(start):
            return None
        first = end.first_op
        assert first

        def is_run_by_follower(op: Operation) -> bool:
            return bool((self._reach[cfg.get_block(op)] & followers).any())

        inside = find_reachable_after(cfg.get_terminator(start), lambda op: op is first)
        inside = [op for op in inside if op is not first]
        later = [first, *find_reachable_after(first, is_barrier)]
        waits_inside = any(
            _is_synchronizing(op) or (isinstance(op, mesh.YieldOp) and is_run_by_follower(op)) for op in inside
        )
        may_deadlock = waits_inside or any(is_run_by_follower(op) and self._may_end_a_wait(op, start) for op in later)
        if may_deadlock or not _precedes_convergence(end):
            return None
        return start, end

    def has_uniform_test(self, spin_loop: SpinLoop) -> bool:
        """Whether `spin_loop` has a warp-uniform test, a single exit, and no other operation that waits."""
        loop = spin_loop.loop
        if len(loop.exits) != 1 or loop.children or any(map(_is_synchronizing, loop.iterate_operations())):
            return False
        computed = {result for op in spin_loop.operations for result in op.results}
        inputs = [operand for op in spin_loop.operations for operand in op.operands if operand not in computed]
        # A value that the loop carries is uniform if it starts so, since its update is among the operations.
        inputs = [source for value in inputs for source in _list_sources(value, loop) if source not in computed]
        inputs += [op.result for op in spin_loop.operations if isinstance(op, mesh.IndexOp)]
        is_uniform = not any(self._uniformity.get_divergence(value) & LANE for value in inputs)
        return is_uniform and all(is_pure(op) or _is_read_only(op) for op in spin_loop.operations)


def _list_sources(value: SSAValue, loop: Loop) -> list[SSAValue]:
    if isinstance(value, BlockArgument) and value.block is loop.header:
        return cfg.list_incoming_values(value)
    return [value]


def _split_exit(loop: Loop) -> Block:
    ((source, target),) = loop.exits
    block = cfg.create_block_after(loop.blocks[-1])
    Builder(block, location=cfg.get_terminator(source).location).jump(target, *cfg.find_edge(source, target).values)
    cfg.update_edges(source, target, lambda _: cfg.Edge(block, ()))
    return block


def _insert_reconvergence(start: Block, end: Block) -> None:
    branch = cfg.get_terminator(start)
    mask = Builder.before(branch).insert_value(mesh.ConvergeOp())
    builder = Builder.at_start(end, branch.location)
    builder.insert(mesh.VoteOp(mask, builder.constant(0)))


def wait_for_spinners(entry: func.FuncOp, shape: Shape) -> None:
    regions = _SpinRegionAnalysis(entry, shape)
    branches = {spin_loop.loop: regions.find_leader_branch(spin_loop.loop.header) for spin_loop in regions.spin_loops}
    uniform_loops = [
        spin_loop.loop
        for spin_loop in regions.spin_loops
        if not branches[spin_loop.loop]
        and regions.has_uniform_test(spin_loop)
        and _precedes_convergence(spin_loop.loop.exits[0][1])
    ]
    for start, end in dict.fromkeys(filter(None, branches.values())):
        _insert_reconvergence(start, end)
    for loop in uniform_loops:
        _insert_reconvergence(ensure_preheader(loop), _split_exit(loop))
    converge_iterations(entry)
