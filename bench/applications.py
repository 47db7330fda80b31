"""The examples at the size of a wafer. It takes about five minutes on two cores, and 6 GB."""

import re
from collections.abc import Iterator
from typing import Any

from measure import ROOT, Measurement, print_table, simulate

WAFERS: tuple[tuple[str, str, str, dict[str, int]], ...] = (
    ("md_eam", "801,792 atoms, 10 steps, on wse3", "wse3", {"CELLS_X": 232, "CELLS_Y": 288, "STEPS": 10}),
    ("shallow_water", "3,000 x 3,976 cells, 10 steps", "wse2", {"WIDTH": 750, "HEIGHT": 994, "BLOCK": 0, "STEPS": 10}),
    ("cg", "750 x 994 x 8 unknowns, to convergence", "wse2", {"WIDTH": 750, "HEIGHT": 994, "DEPTH": 8}),
    ("gemm", "N = 2,880", "wse2", {"N": 2880, "SIDE": 720}),
    ("fft", "2,852 pictures of 256 x 256", "wse2", {"SIDE": 16, "BATCH": 2852}),
    ("attention", "28 heads, 53,108 tokens", "wse2", {"HEADS": 28, "WIDTH": 187, "HEIGHT": 142}),
)
Row = tuple[object, ...]


def _run_example(name: str, machine: str = "wse2", **macros: int) -> tuple[Measurement, dict[str, Any]]:
    result, launches = simulate(ROOT / "examples" / f"{name}.cu", "--machine", machine, **macros)
    return result, launches[-1]


def _parse_step_figures(result: Measurement) -> list[int]:
    return [int(figure) for figure in re.findall(r"(\d+) (?:cycles a step|steps a second)", result.output)]


def _measure_wafers() -> Iterator[Row]:
    for name, size, machine, macros in WAFERS:
        result, launch = _run_example(name, machine, **macros)
        rates = zip(_parse_step_figures(result), ("cycles a step", "steps a second"), strict=False)
        size += "".join(f"; {count:,} {unit}" for count, unit in rates)
        costs = f"{launch['energy_joules']:.3g} J", f"{result.seconds:.0f} s", f"{result.megabytes / 1024:.1f} GB"
        yield f"{name}.cu", size, launch["pes_used"], launch["cycles"], *costs


def _measure_meshes() -> Iterator[Row]:
    for width, height in ((16, 16), (128, 128), (750, 994)):
        yield (
            f"{width} x {height}",
            _parse_step_figures(_run_example("shallow_water", WIDTH=width, HEIGHT=height, BLOCK=0, STEPS=4)[0])[0],
        )


def _measure_blocks() -> Iterator[Row]:
    for side in (8, 16, 64, 128, 256, 512):
        result, launch = _run_example("shallow_water", WIDTH=512, BLOCK=side, STEPS=10)
        yield f"{side} x {side}", _parse_step_figures(result)[0], f"{1000 * launch['energy_joules']:.0f} mJ"


def _measure_products() -> Iterator[Row]:
    for side in (15, 30, 60, 120, 180, 240, 360):
        launch = _run_example("gemm", N=720, SIDE=side)[1]
        yield f"{side} x {side}", launch["cycles"], f"{1000 * launch['energy_joules']:.0f} mJ", launch["bound"]


if __name__ == "__main__":
    print_table(("example", "size", "PEs", "cycles", "energy", "simulation time", "memory"), _measure_wafers())
    print_table(("PEs, as one block", "cycles a step"), _measure_meshes())
    print_table(("block, on 512 x 512 PEs", "cycles a step", "energy of 10 steps"), _measure_blocks())
    print_table(("PEs, for N = 720", "cycles", "energy", "bound"), _measure_products())
