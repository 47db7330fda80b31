"""Runs random kernels for a given time, and shrinks the first that fails."""

import argparse
import gc
import itertools
import os
import sys
import tempfile
import time
from collections import Counter

from generators import GENERATORS
from generators.compare import QUICK, THOROUGH, find_differences
from generators.tape import Tape, shrink

# How many seeds each generator gets in its turn, so that the turns take about as long.
BATCHES = {
    "loops": 60,
    "sharing": 30,
    "scalars": 3,
    "exchanges": 1,
    "mapping": 20,
    "streams": 20,
    "counters": 30,
    "warps": 10,
}


def parse_arguments():
    parser = argparse.ArgumentParser(prog="python -m generators", description=__doc__)
    add = parser.add_argument
    add("--seconds", type=float, default=60, help="start no batch after this long (default: 60)")
    add("--first-seed", type=int, default=0, metavar="N")
    add("--only", choices=GENERATORS, action="append", help="a generator (default: all, in turn)")
    add("--thorough-every", type=int, default=1, metavar="N", help="other rounds run only -O2 on the interpreter")
    add("--shrink-seconds", type=float, default=120, metavar="SECONDS")
    return parser.parse_args()


def report_failure(name, seed, difference, seconds):
    print(f"\n{name}, seed {seed}: {difference}\nShrinking it for up to {seconds:g} s.", flush=True)
    deadline = time.monotonic() + seconds
    levels = {level: engines for level, engines in THOROUGH.items() if difference.startswith(f"at -O{level}")}
    if " on interp" in difference:
        levels = dict.fromkeys(levels, ("interp",))
    GENERATORS[name](tape := Tape(seed))
    case = shrink(GENERATORS[name], tape.choices, lambda case: find_differences([case], levels)[0], lambda: time.monotonic() < deadline)  # fmt: skip
    print(case.source)
    print(f"// grid {case.grid}, block {case.block}, machine {case.machine}; the compiler knows: {case.knowledge}")
    print(f"// arguments: {case.substitute_buffers([f'buffer {k}' for k in range(len(case.list_buffers()))])}")
    print(f"// {find_differences([case], levels)[0]}")


def main():
    options = parse_arguments()
    gc.disable()  # between batches is often enough
    deadline = time.monotonic() + options.seconds
    counts = Counter()
    thorough_count = 0
    turns = ((round_, name) for round_ in itertools.count() for name in options.only or GENERATORS)
    for round_, name in itertools.takewhile(lambda _: time.monotonic() < deadline, turns):
        seeds = range(options.first_seed + counts[name], options.first_seed + counts[name] + BATCHES[name])
        is_thorough = round_ % options.thorough_every == 0
        found = find_differences([GENERATORS[name](Tape(seed)) for seed in seeds], THOROUGH if is_thorough else QUICK)
        gc.collect()
        counts[name] += len(seeds)
        thorough_count += len(seeds) * is_thorough
        print(f"{counts.total():,} kernels, {thorough_count:,} of them thoroughly: {dict(counts)}", flush=True)
        for seed, difference in zip(seeds, found, strict=True):
            if difference:
                report_failure(name, seed, difference, options.shrink_seconds)
                return 1
    return 0


with tempfile.TemporaryDirectory() as cache:  # kernels that are run once would only crowd the user's
    os.environ.setdefault("MESHCC_CACHE", cache)
    status = main()
sys.exit(status)
