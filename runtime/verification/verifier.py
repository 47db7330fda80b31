"""Decides whether a difference is a miscompilation, and finds the pass that causes it."""

import bisect
from collections import Counter

from meshcc.runtime.errors import CudaError, warn
from meshcc.runtime.faults import describe_fault
from meshcc.runtime.memory.buffers import Buffers
from meshcc.runtime.observers.checker import RaceChecker
from meshcc.runtime.verification.differences import Run, find_difference
from meshcc.runtime.verification.replay import Replayer
from meshcc.sim.launch import Engine, Launch, Outcome
from meshcc.sim.program import Program
from meshcc.sim.support.errors import InputError

# The unoptimized variant stops after this multiple of the launch's cycles, since it may wait for the host forever.
_MAX_SLOWDOWN = 1000
_MIN_CYCLE_LIMIT = 1_000_000


class VariantMismatchError(Exception):
    """A launch gave other results than its unoptimized variant, and nothing in the program explains that."""


class _NotComparableError(Exception):
    """The message says why a launch has no single right result, or no reference."""


def _find_order_dependence(program: Program) -> str | None:
    """Returns what makes the results of `program` depend on timing, if anything does."""
    atomics = [op for op in program.ops.values() if op.instruction.operation in ("atom", "red")]
    if any(op.get_choice("op").startswith("fadd") for op in atomics):
        return "it has floating-point atomics"
    if any(op.results or op.get_choice("op") in ("exch", "cas") for op in atomics):
        return "it depends on the order of its atomics"
    if program.waits_on_memory and program.has_synchronizing_global_accesses and not atomics:
        return "its threads communicate through volatile global memory"
    return "it reads the clock" if program.uses_any("clock") else None


class _Verification:
    """Verifies one launch. `snapshot` has the buffers as they were before it."""

    def __init__(self, replayer: Replayer, actual: Run, snapshot: Buffers) -> None:
        self._replayer = replayer
        self._actual = actual
        self._snapshot = snapshot
        self._max_cycles = max(_MAX_SLOWDOWN * actual.outcome.counters.cycles, _MIN_CYCLE_LIMIT)
        try:
            self._unoptimized = replayer.compile(actual.launch.program, pass_count=0)
            self._expected = self._replay(self._unoptimized.program)
        except (InputError, CudaError) as error:
            raise _NotComparableError(f"it cannot run at -O0: {error}") from None

    def _replay(self, program: Program) -> Run:
        launch, _ = self._replayer.prepare(self._actual.launch, self._snapshot, program, self._max_cycles)
        return Run(launch, self._replayer.run(launch))

    def _find_race(self) -> str | None:
        """Returns the race detector's finding on the unoptimized variant."""
        program = self._unoptimized.program
        launch, buffers = self._replayer.prepare(self._actual.launch, self._snapshot, program, self._max_cycles)
        checker = RaceChecker(buffers)
        for segment in buffers.list_live_segments():
            checker.record_host_write(segment, 0, segment.size, None)
        checker.before_launch(launch)
        self._replayer.run(launch)
        finding = checker.find_fault(launch)
        return str(finding) if finding else None

    def _differs_after(self, pass_count: int) -> bool:
        try:
            run = self._replay(self._replayer.compile(self._actual.launch.program, pass_count).program)
        except InputError, CudaError:  # such as code that fits in SRAM only after later passes
            return False
        return find_difference(run, self._expected) is not None

    def _bisect(self) -> str:
        passes = self._unoptimized.optional_passes
        if not self._differs_after(len(passes)):
            return "it does not differ on freshly placed buffers, so the cause is in the layouts that the runtime kept"
        index = bisect.bisect_left(range(1, len(passes)), True, key=self._differs_after)
        return f"it first differs after pass '{passes[index]}', number {index + 1} of {len(passes)} optional passes"

    def check(self) -> None:
        """Raises VariantMismatchError or _NotComparableError, unless both variants agree."""
        if fault := self._expected.outcome.fault:
            if self._actual.outcome.fault:
                return
            raise _NotComparableError(f"it faults at -O0: {describe_fault(self._expected.launch, fault)}")
        difference = find_difference(self._actual, self._expected)
        if difference is None:
            return
        if reason := _find_order_dependence(self._unoptimized.program) or self._find_race():
            raise _NotComparableError(reason)
        pass_count = len(self._unoptimized.optional_passes)
        if "pinned" in self._snapshot.kinds.values() and not self._differs_after(pass_count):
            raise _NotComparableError("the host may have written pinned memory while it ran")
        raise VariantMismatchError(f"{difference}\n  {self._bisect()}")


class Verifier:
    """`engine` runs the replays, and must not be the device's own."""

    def __init__(self, engine: Engine) -> None:
        self._replayer = Replayer(engine)
        self._launch_counts = Counter[str]()  # by kernel
        self._excused_counts = Counter[str]()

    def run(self, engine: Engine, launch: Launch, buffers: Buffers) -> Outcome:
        """Runs `launch` on `engine` and verifies it. Raises VariantMismatchError."""
        name = launch.program.kernel.name
        self._launch_counts[name] += 1
        if reason := _find_obstacle(launch, buffers):
            self._excuse(name, reason)
            return engine.run(launch)
        snapshot = buffers.copy()
        outcome = engine.run(launch)
        try:
            _Verification(self._replayer, Run(launch, outcome), snapshot).check()
        except _NotComparableError as error:
            self._excuse(name, str(error))
        except VariantMismatchError as error:
            raise VariantMismatchError(f"launch {self._launch_counts[name]} of {name} is wrong: {error}") from None
        return outcome

    def _excuse(self, kernel_name: str, reason: str) -> None:
        self._excused_counts[kernel_name] += 1
        if self._excused_counts[kernel_name] == 1:
            warn(f"meshrun: note: {kernel_name} is not verified: {reason}")

    def format_summary(self) -> str:
        verified = self._launch_counts - self._excused_counts
        launches = f"{verified.total():,} of {self._launch_counts.total():,} launches"
        return f"meshrun: verified {launches}, of {len(verified):,} of {len(self._launch_counts):,} kernels"


def _find_obstacle(launch: Launch, buffers: Buffers) -> str | None:
    """Returns why `launch` cannot be replayed, if it cannot."""
    if launch.program.request is None:
        return "it runs its ahead-of-time variant"
    if buffers.large_segments:
        return "a buffer is too large to copy"
    return None
