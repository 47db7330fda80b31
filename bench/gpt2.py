"""GPT-2 on the wafer and from off-wafer memory, as docs/gpt2.md quotes it. It downloads the model.

With `--sweep` it varies the mesh and the off-wafer rate instead, and draws docs/gpt2.png.
"""

# pyright: reportUnknownMemberType=false

import json
import sys
from collections.abc import Iterator
from typing import Any

from measure import ROOT, SCRATCH, Measurement, print_table, time_command
lazy from matplotlib.figure import Figure

from meshcc.runtime import Device

PROMPT = "Alan Turing theorized that computers would one day become"
CONTINUATION = " the most powerful machines on the planet."
SIDES = (32, 64, 96, 128)
RATES = (300, 1200, 4800)  # Gbit/s
DEFAULT_SIDE = 64
DEFAULT_RATE = 1200
TYPES = {"f32": False, "f16": True}

Keys = dict[str, int]
Point = tuple[str, int, int]  # a type, a side and a rate


def make_mesh_keys(side: int, rate: int = DEFAULT_RATE) -> Keys:
    return {"width": side, "height": side, "offwafer_gib": 1, "offwafer_gbit_s": rate}


def generate_tokens(prompt: str, tokens: int, half: bool, keys: Keys) -> tuple[Measurement, dict[str, Any]]:
    """Fails unless the tokens are those of the reference."""
    stats = SCRATCH / "stats.json"
    flags = [f"--set={key}={value}" for key, value in keys.items()]
    if half:
        flags.append("--half")
    script = ROOT / "examples" / "gpt2" / "generate.py"
    run = time_command(
        sys.executable, script, "--prompt", prompt, "--tokens", tokens, "--stats", stats, "--check", *flags
    )
    return run, json.loads(stats.read_text())["gpt2"]


def compute_port_bound(weight_bytes: int, keys: Keys) -> float:
    """Returns cycles per token, each of which needs all the weights that SRAM cannot hold."""
    machine = Device(keys or "wse2").machine
    absent = max(weight_bytes - machine["width"] * machine["height"] * machine["sram_bytes"], 0)
    store_bytes_per_cycle = machine["offwafer_gbit_s"] * 1e3 / 8 / machine["clock_mhz"]
    return absent / min(store_bytes_per_cycle, 4 * min(machine["offwafer_ports"], machine["height"]))


def measure_machines() -> Iterator[list[object]]:
    configurations: list[tuple[str, bool, Keys]] = [
        ("`wse2`", False, {}),
        ("`wse2`, `--half`", True, {}),
        ("64 x 64, off-wafer", False, make_mesh_keys(DEFAULT_SIDE)),
    ]
    for name, half, keys in configurations:
        run, figures = generate_tokens(PROMPT, 8, half, keys)
        if figures["text"] != CONTINUATION:
            sys.exit(f"{name} gives {figures['text']!r}")
        decoding = figures["decoding"]
        cycles = round(decoding["cycles_a_token"])
        bound = compute_port_bound(figures["weight_bytes"], keys)
        yield [
            name,
            f"{cycles:,}, {cycles / bound:.2f} x the bound" if bound else cycles,
            round(decoding["tokens_a_second"]),
            f"{1e3 * decoding['joules_a_token']:.0f} mJ",
            f"{decoding['cpu_seconds_a_token']:.1f} s",
            f"{run.megabytes / 1024:.1f} GB",
        ]


def sweep_machines() -> dict[Point, float]:
    """Returns tokens per second."""
    machines = dict.fromkeys([(side, DEFAULT_RATE) for side in SIDES] + [(DEFAULT_SIDE, rate) for rate in RATES])
    speeds: dict[Point, float] = {}

    def measure_rows() -> Iterator[list[object]]:
        for side, rate in machines:
            for name, half in TYPES.items():
                _, figures = generate_tokens("The", 3, half, make_mesh_keys(side, rate))
                speeds[name, side, rate] = figures["decoding"]["tokens_a_second"]
            yield [f"{side} x {side}", rate, *(round(speeds[name, side, rate]) for name in TYPES)]

    print_table(["mesh", "Gbit/s", *TYPES], measure_rows())
    return speeds


def plot_speeds(speeds: dict[Point, float]) -> None:
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    by_side = figure.add_subplot(1, 2, 1, xlabel=f"side of the mesh, at {DEFAULT_RATE:,} Gbit/s", yscale="log")
    by_rate = figure.add_subplot(
        1, 2, 2, xlabel=f"off-wafer Gbit/s, on {DEFAULT_SIDE} x {DEFAULT_SIDE} PEs", sharey=by_side
    )
    by_rate.set_xscale("log")
    for name in TYPES:
        by_side.plot(SIDES, [speeds[name, side, DEFAULT_RATE] for side in SIDES], "o-", label=name)
        by_rate.plot(RATES, [speeds[name, DEFAULT_SIDE, rate] for rate in RATES], "o-")
    for axes, ticks in ((by_side, SIDES), (by_rate, RATES)):
        axes.set_xticks(ticks, [f"{tick:,}" for tick in ticks])
        axes.set_xticks([], minor=True)
        axes.grid(alpha=0.3, which="both")
    by_side.set_ylabel("tokens a second")
    by_side.legend()
    figure.savefig(ROOT / "docs" / "gpt2.png", dpi=100)


if __name__ == "__main__":
    if "--sweep" in sys.argv:
        plot_speeds(sweep_machines())
    else:
        print_table(["machine", "cycles", "tokens a second", "energy", "CPU time", "memory"], measure_machines())
