"""The last launch of plain CUDA programs, with the locality passes on and off."""

import math
from collections.abc import Iterator

from measure import GIVEN, print_table, simulate

PASSES = (
    "forward-tiles,warps-to-barriers,shared-to-exchange,reduce-atomics,shuffles-to-shifts,"
    "remove-barriers,keep-in-registers,layout-hints,overlap-loads"
)
_PROGRAMS = (("saxpy", 100_003), ("heat_global", 512), ("gemm_shared", 128), ("reduce_shared", 50_000))


def _measure_rows() -> Iterator[tuple[object, ...]]:
    for name, size in _PROGRAMS:
        launches = [simulate(GIVEN / f"{name}.cu", *flags, N=size)[1][-1] for flags in ((), ("--disable-pass", PASSES))]
        hops = (sum(item["word_hops"].values()) / math.prod(item["grid"] + item["block"]) for item in launches)
        yield f"{name}.cu, N = {size:,}", *(item["cycles"] for item in launches), *(f"{item:,.1f}" for item in hops)


if __name__ == "__main__":
    print_table(("program", "cycles, on", "off", "word-hops a thread, on", "off"), _measure_rows())
