"""Ordinary CUDA: each kernel's cycles beside a bound, and a sweep over sizes that are not round.

A bound is the largest of three things that no mapping with these threads can beat: a thread's arithmetic, the words
that it needs and cannot have from the start, and the hops from the middle of its PEs to the farthest, if a word must
go to all of them or come from all.
"""

import argparse
from collections.abc import Iterator
from typing import NamedTuple

from measure import ROOT, make_compile_command, print_table, run_image, time_command

PROGRAMS = ROOT / "bench" / "programs"


class Case(NamedTuple):
    program: str
    size: int
    kernel: str  # whose last launch counts; empty for the sum of all launches
    bound: int
    reason: str


CASES = (
    Case("constant_table", 262_144, "by_constant", 512, "hops"),
    Case("constant_table", 262_144, "by_pointer", 512, "hops"),
    Case("gemm_naive", 512, "gemm", 1022, "words"),
    Case("sgemm_blocked", 512, "sgemm", 8192, "16 x 512 FMAs"),
    Case("sgemm_blocked", 500, "sgemm", 8000, "16 x 500 FMAs"),
    Case("gemv", 2048, "gemv_thread", 2048, "FMAs"),
    Case("gemv", 2048, "gemv_warp", 256, "hops"),
    Case("softmax_layernorm", 4096, "softmax", 2368, "32 exponentials and divisions"),
    Case("softmax_layernorm", 4096, "layernorm", 1600, "32 divisions"),
    Case("atomic_sum", 1_000_000, "sum", 707, "hops"),
    Case("histogram", 1_000_000, "hist_global", 707, "hops"),
    Case("histogram", 1_000_000, "hist_shared", 250, "hops"),
    Case("stencil_argv", 512, "stencil", 10, "one hop, and 4 flops"),
    Case("stencil_argv", 500, "stencil", 10, "the same"),
    Case("stencil_argv", 1000, "stencil", 14, "the same, in 2 waves"),
    Case("stencil_halo", 512, "stencil", 10, "one hop, and 4 flops"),
    Case("stencil_halo", 500, "stencil", 10, "the same"),
    Case("stencil3d", 128, "stencil3d", 756, "6 x 126 flops"),
    Case("stencil3d", 100, "stencil3d", 588, "6 x 98 flops"),
    Case("spmv", 512, "spmv", 11, "one hop, and 5 FMAs"),
    Case("transpose", 1024, "transpose", 4, "4 moves"),
    Case("gpt2_layer", 64, "", 10_752, "words of four products"),
    Case("ordinary/filter", 500, "filter", 500, "hops"),
    Case("ordinary/nbody", 4096, "nbody", 24_576, "6 x 4,096 flops"),
    Case("ordinary/kmeans", 100_000, "kmeans", 316, "hops"),
    Case("ordinary/shortest_paths", 200, "relax", 199, "hops from the last row"),
    Case("ordinary/flat_product", 300, "product", 598, "words"),
    Case("ordinary/tiled_product", 256, "product", 510, "words"),
    Case("ordinary/tiled_product", 250, "product", 498, "words"),
    Case("ordinary/normal_equations", 1000, "by_columns", 1000, "FMAs"),
    Case("ordinary/warp_tree", 1_000_000, "dot", 500, "hops"),
    Case("ordinary/flat_stencil", 500, "jacobi", 10, "one hop, and 4 operations"),
    Case("ordinary/box_stencil", 64, "smooth", 13, "one hop, and 7 operations"),
    Case("ordinary/cheapest_path", 50_000, "descend", 9, "one hop, and 3 operations"),
    Case("ordinary/conv_layer", 56, "conv", 144, "words"),
)
SWEPT = ("stencil_argv", "stencil_halo", "gemm_naive", "ordinary/tiled_product")
SIZES = range(490, 521)


def _compile_program(program: str) -> None:
    time_command(*make_compile_command(PROGRAMS / f"{program}.cu"))


def _measure_cycles(size: int, kernel: str | None = None) -> int:
    _, launches = run_image(size)
    if kernel == "":
        return sum(launch["cycles"] for launch in launches)
    return [launch["cycles"] for launch in launches if kernel in (None, launch["kernel"])][-1]


def _measure_cases() -> Iterator[tuple[object, ...]]:
    for program, size, kernel, bound, reason in CASES:
        _compile_program(program)
        cycles = _measure_cycles(size, kernel)
        yield f"{program}.cu", size, kernel or "all", cycles, f"{bound:,}: {reason}", f"{cycles / bound:.1f}"


def _sweep_sizes() -> Iterator[tuple[object, ...]]:
    for program in SWEPT:
        _compile_program(program)
        cycles = {size: _measure_cycles(size) for size in SIZES}
        fastest, slowest = (end(cycles, key=cycles.__getitem__) for end in (min, max))
        ends = (f"{cycles[size]:,} at {size}" for size in (fastest, slowest))
        yield f"{program}.cu", *ends, f"{cycles[slowest] / cycles[fastest]:.2f}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sweep", action="store_true", help=f"run every size from {SIZES[0]} to {SIZES[-1]} instead")
    if parser.parse_args().sweep:
        print_table(("program", "fewest cycles", "most", "ratio"), _sweep_sizes())
    else:
        print_table(("program", "size", "kernel", "cycles", "bound", "ratio"), _measure_cases())
