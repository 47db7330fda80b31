"""cuBLAS's SGEMM. It takes a minute or two.

A product of 8,192 fills the wafer, and would take hours to simulate. The last case is its corner: a smaller mesh, on
which each PE has the same tile and as many products to sum.
"""

from collections.abc import Iterator

from measure import ROOT, make_compile_command, print_table, run_image, time_command

_SOURCE = ROOT / "bench" / "programs" / "sgemm_library.cu"
_WAFER = (750, 994)
_CASES = (
    (_WAFER, (256, 256, 256)),
    (_WAFER, (1024, 1024, 1024)),
    (_WAFER, (4096, 1, 4096)),
    (_WAFER, (16, 16, 100_000)),
    ((48, 64), (544, 544, 8676)),
)


def _measure_products() -> Iterator[tuple[object, ...]]:
    for (width, height), (m, n, k) in _CASES:
        time_command(*make_compile_command(_SOURCE, "--set", f"width={width}", "--set", f"height={height}"))
        _, (launch,) = run_image(m, n, k)
        share = m * n * k / launch["pes_used"] / launch["cycles"]
        shape = f"{m:,} x {n:,} x {k:,}"
        yield (
            f"{width} x {height}",
            shape,
            f"`{launch['kernel']}`",
            launch["pes_used"],
            launch["cycles"],
            f"{share:.0%}",
        )


if __name__ == "__main__":
    print_table(("mesh", "m x n x k", "kernel", "PEs", "cycles", "of those PEs' peak"), _measure_products())
