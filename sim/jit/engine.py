"""The JIT engine. It caches the code, the worker pools and the access traces that launches can reuse."""

import ctypes
import functools
from concurrent.futures import ThreadPoolExecutor

from cachetools import LRUCache

from meshcc.sim.jit.host.compiled_program import CompiledProgram
from meshcc.sim.jit.host.deferred_atomics import may_defer
from meshcc.sim.jit.host.link_load_cache import LinkLoadCache
from meshcc.sim.jit.host.mirrors import mirror_registered_memory
from meshcc.sim.jit.host.run import LaunchRun, Network
from meshcc.sim.jit.host.worker_pool import Scratch, WorkerPool
from meshcc.sim.jit.state.layout import CallbackReason, Options
from meshcc.sim.jit.state.structs import WorkerField
from meshcc.sim.launch import Launch, Outcome
from meshcc.sim.probes import Event
from meshcc.sim.program import Program
from meshcc.sim.support.options import count_available_cores
from meshcc.sim.target.machine import Machine

SMALL_LAUNCH_THREADS = 4096  # up to this, a launch runs on the calling thread, unless it was long before
LONG_LAUNCH_INSTRUCTIONS = 1 << 18  # instructions of groups
MAX_WORKER_POOLS = 64
MAX_TRACES = 256
MAX_TRACE_BYTES = 256 << 20
_CALLBACK = ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * 3, *[ctypes.c_uint64] * 4)


class JitEngine:
    def __init__(self, machine: Machine, threads: int | None = None) -> None:
        self.machine = machine
        self.threads = threads or count_available_cores()
        self._callback = _CALLBACK(self._handle_callback)
        self.scratch = Scratch(machine, ctypes.cast(self._callback, ctypes.c_void_p).value or 0)
        self._compiled: dict[tuple[Program, Options], CompiledProgram] = {}
        self._worker_pools = LRUCache[object, WorkerPool](MAX_WORKER_POOLS)
        self._load_caches = LRUCache[tuple[object, ...], LinkLoadCache](MAX_TRACES)
        self._long_programs: set[Program] = set()
        self._current: LaunchRun | None = None

    @functools.cached_property
    def pool(self) -> ThreadPoolExecutor:
        return ThreadPoolExecutor(self.threads, "meshcc")

    def _handle_callback(self, worker: int, block_state: int, reason: int, *arguments: int) -> None:
        assert self._current
        self._current.handle_callback(worker, block_state, CallbackReason(reason), arguments)

    def run(self, launch: Launch, network: Network | None = None) -> Outcome:
        program = launch.program
        is_small = (
            program.thread_count * len(launch.block_placement.block_regions) <= SMALL_LAUNCH_THREADS
            and program not in self._long_programs
        )
        worker_pool = self._get_worker_pool(launch, is_small, packets=network is not None)
        load_cache = None if is_small else self._get_load_cache(worker_pool, launch)
        self._current = LaunchRun(worker_pool, launch, None if is_small else self.pool, network, load_cache)
        if launch.memory.registered:
            with mirror_registered_memory(launch):
                outcome = self._current.run_to_completion()
        else:
            outcome = self._current.run_to_completion()
        if is_small and worker_pool.workers[0][WorkerField.WORK] > LONG_LAUNCH_INSTRUCTIONS:
            self._long_programs.add(program)
        return outcome

    def _get_load_cache(self, worker_pool: WorkerPool, launch: Launch) -> LinkLoadCache | None:
        """Two buffers that swap roles in each step seldom have the same layout, so each order has its own cache."""
        if not worker_pool.compiled.plan.has_access_trace:
            return None
        while sum(load_cache.bytes_used for load_cache in self._load_caches.values()) > MAX_TRACE_BYTES:
            self._load_caches.popitem()
        buffers = (launch.find_buffer(access.target) for access in launch.program.variant.accesses)
        key = worker_pool, *(segment and segment.number for segment in buffers)
        if key not in self._load_caches:
            self._load_caches[key] = LinkLoadCache(worker_pool)
        return self._load_caches[key]

    def _get_worker_pool(self, launch: Launch, is_small: bool, packets: bool) -> WorkerPool:
        program = launch.program
        events = launch.log.events if launch.log else frozenset[Event]()
        has_per_thread_coords = launch.block_placement.per_thread_coords is not None
        options = Options(
            launch.profile is not None, events, launch.zeroes_out_of_bounds_loads, packets, has_per_thread_coords
        )
        if launch.memory.registered:
            options = options._replace(has_registered_memory=True)
        if (program, options) not in self._compiled:
            self._compiled[program, options] = CompiledProgram(program, options)
        compiled = self._compiled[program, options]
        # A worker pool keeps them alive.
        tables = (launch.block_placement, id(launch.shared_owners), id(launch.variable_segments))
        runs_alone = is_small or launch.log is not None or packets or _needs_block_order(launch)
        key = compiled, tables, launch.grid, launch.shared_bytes, launch.is_cooperative, runs_alone
        if key not in self._worker_pools:
            self._worker_pools[key] = WorkerPool(
                compiled, launch, self.scratch, max_workers=1 if runs_alone else self.threads
            )
            # The key of a load cache starts with its worker pool, and must not keep an evicted one alive.
            for stale_key in [
                cache_key for cache_key in self._load_caches if cache_key[0] not in self._worker_pools.values()
            ]:
                del self._load_caches[stale_key]
        return self._worker_pools[key]


def _needs_block_order(launch: Launch) -> bool:
    program = launch.program
    return program.waits_on_memory or (program.has_synchronizing_global_accesses and not may_defer(launch))
