"""The fast engines' estimate of congestion, beside the packet engine.

With --fit, it also finds the numbers of sim/network/congestion.py again. The fit sees every other case.
"""

import argparse
import contextlib
import os
from collections.abc import Generator, Iterator, Sequence
from copy import replace
from dataclasses import asdict, dataclass
from statistics import fmean

from measure import IMAGE, ROOT, make_compile_command, print_table, time_command

from meshcc.runtime.context import Context
from meshcc.runtime.host.clocks import HostClocks
from meshcc.runtime.host.process import run_program
from meshcc.sim.launch import Engine, Launch, Outcome
from meshcc.sim.network.congestion import FITTED, CongestionParameters, estimate_grid_epoch
from meshcc.sim.target.container import read_image

# A program of bench/programs, and its macros.
CASES = """
    traffic PATTERN=UNIFORM
    traffic PATTERN=UNIFORM LOADS=4
    traffic PATTERN=UNIFORM LOADS=8 SIDE=64 BLOCK=16
    traffic PATTERN=UNIFORM LOADS=8 SIDE=16
    traffic PATTERN=UNIFORM LOADS=4 WORK=100
    traffic PATTERN=UNIFORM LOADS=8 WORK=30 SIDE=48
    traffic PATTERN=UNIFORM LOADS=8 WORK=100 SYNC=1
    traffic PATTERN=UNIFORM LOADS=4 WORK=50 SYNC=2 BLOCK=8
    traffic PATTERN=UNIFORM LOADS=4 ACCESS=STORE
    traffic PATTERN=UNIFORM LOADS=2 ACCESS=ADD SIDE=64 BLOCK=32
    traffic PATTERN=TRANSPOSE LOADS=4
    traffic PATTERN=TRANSPOSE LOADS=8 SIDE=64 WORK=20
    traffic PATTERN=TRANSPOSE LOADS=4 WORK=100 SYNC=1
    traffic PATTERN=TRANSPOSE LOADS=2 ACCESS=STORE BLOCK=16
    traffic PATTERN=OPPOSITE LOADS=4 SIDE=48
    traffic PATTERN=OPPOSITE LOADS=8 SYNC=1
    traffic PATTERN=SHIFT LOADS=8 SIDE=64
    traffic PATTERN=SHIFT LOADS=4 ACCESS=STORE
    traffic PATTERN=HOT
    traffic PATTERN=HOT ACCESS=ADD WORK=100
    traffic PATTERN=HOT SYNC=1 WORK=100 BLOCK=16
    traffic PATTERN=MOVING_HOT SYNC=1 WORK=50
    traffic PATTERN=MOVING_HOT SYNC=2 BLOCK=8
    traffic PATTERN=MOVING_HOT SYNC=1 BLOCK=16
    traffic PATTERN=MOVING_HOT
    traffic PATTERN=MOVING_HOT ROUNDS=100 SIDE=24
    traffic PATTERN=ROW LOADS=4
    traffic PATTERN=COLUMN LOADS=4 SYNC=1
    traffic PATTERN=COLUMN LOADS=8 SIDE=64 BLOCK=16
    traffic PATTERN=NEARBY LOADS=8
    traffic PATTERN=FEW_HOT LOADS=2
    traffic PATTERN=FEW_HOT LOADS=2 ACCESS=ADD SYNC=1
    waiting KIND=SPIN_LOCK
    waiting KIND=SPIN_LOCK EVERY=1 BLOCKS=4 INSIDE=10
    waiting KIND=TICKET_LOCK EVERY=1 BLOCKS=8 INSIDE=10
    waiting KIND=TICKET_LOCK ROUNDS=5 OUTSIDE=3000
    waiting KIND=CHAIN ROUNDS=6
    waiting KIND=WORK_QUEUE EVERY=1 ROUNDS=10
    waiting KIND=WORK_QUEUE ROUNDS=20
    waiting KIND=RETRY EVERY=1 BLOCKS=4
    random_walk N=4096
    random_walk N=1024
    random_walk N=4096 WORK=100
    hot_rounds N=24 R=16
    flag_chain N=8
    spmv N=64
    transpose N=128
    transpose N=256
    histogram N=65536
    gemv N=256
    gemm_naive N=64
    atomic_sum N=20000
    softmax_layernorm N=32
    stencil3d N=30
"""


class _Recorder:
    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.outcomes: list[Outcome] = []

    def run(self, launch: Launch) -> Outcome:
        self.outcomes.append(self.engine.run(launch))
        return self.outcomes[-1]


@contextlib.contextmanager
def _discard_stdout() -> Generator[None]:
    saved_stdout = os.dup(1)
    with open(os.devnull, "w") as null_file:
        os.dup2(null_file.fileno(), 1)
        yield
    os.dup2(saved_stdout, 1)
    os.close(saved_stdout)


def _record_outcomes(engine: str) -> list[Outcome]:
    image = read_image(str(IMAGE))
    context = Context(image.machine, engine, threads=None, max_cycles=None)
    recorder = context.engine = _Recorder(context.engine)
    with _discard_stdout():
        status = run_program(context, context.loader.load(image), [str(IMAGE)], path=None, clocks=HostClocks())
    assert status == 0, f"the program exited {status}"
    return recorder.outcomes


@dataclass(frozen=True)
class Case:
    name: str
    packet_cycles: int
    fast: list[Outcome]

    @staticmethod
    def run(name: str) -> Case:
        program, *macros = name.split()
        time_command(
            *make_compile_command(ROOT / "bench" / "programs" / f"{program}.cu", *(f"-D{macro}" for macro in macros))
        )
        return Case(
            name, sum(outcome.counters.cycles for outcome in _record_outcomes("packet")), _record_outcomes("jit")
        )

    def estimate_cycles(self, fit: CongestionParameters) -> int:
        """Returns what the JIT would have counted with the parameters `fit`."""
        total = 0
        for outcome in self.fast:
            counters = outcome.counters
            change = sum(estimate_grid_epoch(epoch, fit) - estimate_grid_epoch(epoch) for epoch in outcome.epochs)
            total += max(counters.end + counters.delay + change, counters.busiest.words)
        return total

    def compute_error(self, fit: CongestionParameters) -> float:
        return self.estimate_cycles(fit) / self.packet_cycles - 1


def fit_parameters(cases: Sequence[Case]) -> CongestionParameters:
    """Coordinate descent on the sum of the squared errors, in ever smaller steps."""

    def sum_squared_errors(fit: CongestionParameters) -> float:
        return sum(case.compute_error(fit) ** 2 for case in cases)

    def list_neighbors(fit: CongestionParameters, step: float) -> Iterator[CongestionParameters]:
        for name, value in asdict(fit).items():
            for factor in (1 + step, 1 / (1 + step)):
                yield replace(fit, **{name: round(value * factor, 2)})

    best = FITTED
    for step in (0.5, 0.2, 0.05, 0.01):
        while sum_squared_errors(
            better := min(list_neighbors(best, step), key=sum_squared_errors)
        ) < 0.999 * sum_squared_errors(best):
            best = better
    return best


def _summarize_errors(name: str, cases: Sequence[Case], fit: CongestionParameters) -> tuple[object, ...]:
    errors = [case.compute_error(fit) for case in cases]
    return name, len(cases), f"{fmean(map(abs, errors)):.1%}", f"{min(errors):+.0%}", f"{max(errors):+.0%}"


def print_report(cases: Sequence[Case], fit: CongestionParameters) -> None:
    rows = (
        (case.name, case.packet_cycles, case.estimate_cycles(fit), f"{case.compute_error(fit):+.0%}") for case in cases
    )
    print_table(("case", "packet", "jit", "error"), rows)
    halves = _summarize_errors("fitted on", cases[::2], fit), _summarize_errors("held out", cases[1::2], fit)
    print_table(("half", "cases", "mean error", "lowest", "highest"), halves)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fit", action="store_true")
    should_fit = parser.parse_args().fit
    cases = [Case.run(line.strip()) for line in CASES.strip().splitlines()]
    fit = fit_parameters(cases[::2]) if should_fit else FITTED
    print(fit)
    print_report(cases, fit)


if __name__ == "__main__":
    main()
