"""The speed of the simulator and the compiler, each figure beside a baseline from the same run."""

import itertools
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from measure import (
    GIVEN,
    IMAGE,
    ROOT,
    SCRATCH,
    TOOLS,
    Measurement,
    make_compile_command,
    print_table,
    simulate,
    time_best_of_three,
    time_command,
)

Row = tuple[str, str, str, str]
HEAT = GIVEN / "heat_mesh.cu"
BENCH = ROOT / "bench"
PROGRAMS = BENCH / "programs"


def _format_duration(seconds: float) -> str:
    if seconds >= 0.1:
        return f"{seconds:.3g} s"
    if seconds >= 1e-3:
        return f"{seconds * 1e3:.3g} ms"
    return f"{seconds * 1e6:.3g} µs"


def _format_row(work: str, seconds_measured: float, baseline: str, baseline_seconds: float) -> Row:
    return (
        work,
        _format_duration(seconds_measured),
        f"{baseline}: {_format_duration(baseline_seconds)}",
        f"{seconds_measured / baseline_seconds:.3g}",
    )


def _time_heat(steps: int, width: int = 750, height: int = 994, source: Path = HEAT) -> Measurement:
    time_command(*make_compile_command(source, W=width, H=height, STEPS=steps))
    return time_best_of_three(TOOLS / "meshrun", IMAGE)


def _read_own_times(name: str) -> list[float]:
    """For a program that times itself and its baseline."""
    time_command(*make_compile_command(BENCH / name))
    runs = [re.findall(r"([\d.e-]+) s", time_command(TOOLS / "meshrun", IMAGE).output) for _ in range(3)]
    return [min(map(float, column)) for column in zip(*runs, strict=True)]


def _measure_stencils() -> Iterator[Row]:
    native = SCRATCH / "native"
    time_command("cc", "-O3", "-march=native", BENCH / "heat_native.c", "-o", native)
    plain = (time_best_of_three(native, 1100).seconds - time_best_of_three(native, 100).seconds) / 1000
    for source in (HEAT, PROGRAMS / "heat_fifo.cu", PROGRAMS / "heat_window.cu", PROGRAMS / "heat_torus.cu"):
        few = _time_heat(100, source=source)
        many = _time_heat(1100, source=source)
        work = f"{source.name} on 750 x 994, a step ({many.megabytes:.0f} MB)"
        yield _format_row(work, (many.seconds - few.seconds) / 1000, "plain C on one core", plain)
    time_command(*make_compile_command(PROGRAMS / "heat_window.cu", W=750, H=994, STEPS=3000))
    alone, together = (time_best_of_three(TOOLS / "meshrun", "--threads", count, IMAGE).seconds for count in (1, 2))
    yield _format_row("3,000 steps of heat_window.cu on one host thread", alone, "on two", together)
    few, many = (_time_launches(steps) for steps in (20, 120))
    yield _format_row("heat_launches.cu on 750 x 994, a launch", (many - few) / 100, "plain C on one core", plain)


def _time_launches(steps: int) -> float:
    time_command(*make_compile_command(PROGRAMS / "heat_launches.cu", STEPS=steps))
    return time_best_of_three(TOOLS / "meshrun", IMAGE).seconds


def _measure_products() -> Iterator[Row]:
    native = SCRATCH / "native"
    for source, size in (
        (PROGRAMS / "gemm_naive.cu", 1024),
        (PROGRAMS / "sgemm_blocked.cu", 1024),
        (GIVEN / "gemm_shared.cu", 512),
    ):
        time_command("cc", "-O3", "-march=native", f"-DN={size}", BENCH / "gemm_native.c", "-o", native)
        time_command(*make_compile_command(source, N=size))
        seconds_measured = time_best_of_three(TOOLS / "meshrun", IMAGE).seconds
        yield _format_row(
            f"{source.name} at N = {size:,}, the whole run",
            seconds_measured,
            "plain C on one core",
            time_best_of_three(native).seconds,
        )


def _measure_other_kernels() -> Iterator[Row]:
    time_command(*make_compile_command(PROGRAMS / "sparse_buffer.cu"))
    small, large = (time_best_of_three(TOOLS / "meshrun", IMAGE, mebibytes) for mebibytes in (30, 300))
    yield _format_row(f"4,096 stores in 300 MiB ({large.megabytes:.0f} MB)", large.seconds, "in 30 MiB", small.seconds)
    device, host = _read_own_times("divergent.cu")
    yield _format_row("a divergent kernel", device, "the same loop on the host", host)
    launch, call = _read_own_times("launches.cu")
    yield _format_row("one of 10,000 small launches", launch, "a call to the runtime that does nothing", call)


def _compare_contention(work: str, source: Path, **macros: object) -> Row:
    def measure_seconds(*flags: str) -> float:
        time_command(*make_compile_command(source, *flags, **macros))
        return time_best_of_three(TOOLS / "meshrun", IMAGE).seconds

    return _format_row(work, measure_seconds(), "without `contention`", measure_seconds("--set", "contention=false"))


def _measure_contention() -> Iterator[Row]:
    traffic = PROGRAMS / "traffic.cu"
    waiting = PROGRAMS / "waiting.cu"
    yield _compare_contention("random loads", traffic, SIDE=512, BLOCK=16, LOADS=8, ROUNDS=50)
    yield _compare_contention("the same with barriers", traffic, SIDE=512, BLOCK=16, LOADS=8, ROUNDS=50, SYNC=1)
    queue = {"KIND": "WORK_QUEUE", "EVERY": 1, "BLOCKS": 1024, "THREADS": 256, "ROUNDS": 20, "INSIDE": 10}
    yield _compare_contention("a queue of work for 262,144 threads", waiting, **queue)

    _, launches = simulate(traffic, SIDE=64, LOADS=8, ROUNDS=280, ACCESS="STORE")  # a replica would serve loads
    fast = time_best_of_three(TOOLS / "meshrun", IMAGE).seconds
    work = (
        f"the packet engine, on 64 x 64 PEs that store at random for about {round(launches[-1]['cycles'], -4):,} cycles"
    )
    yield _format_row(work, time_command(TOOLS / "meshrun", "--engine", "packet", IMAGE).seconds, "the JIT", fast)


def _measure_compiler() -> Iterator[Row]:
    source = GIVEN / "heat_global.cu"
    if shutil.which("nvcc"):
        baseline_seconds = time_best_of_three("nvcc", "-c", source, "-o", SCRATCH / "object.o").seconds
        yield _format_row(
            "compiling heat_global.cu",
            time_best_of_three(*make_compile_command(source)).seconds,
            "`nvcc -c`",
            baseline_seconds,
        )


def _compile_kernels(count: int) -> float:
    kernel = (GIVEN / "gemm_shared.cu").read_text().partition("int main")[0]
    head, _, body = kernel.replace("template <int TILE>", "const int TILE = 16;").partition("__global__")
    (source := SCRATCH / "many.cu").write_text(
        head + "".join(f"namespace n{k} {{ __global__{body} }}\n" for k in range(count))
    )
    return time_best_of_three(*make_compile_command(source, "--block", "16,16")).seconds


def _measure_scaling() -> Iterator[Row]:
    """Subtracts start-up: the time of a run with no steps, or of a file with no kernel."""
    small, large = (_time_heat(2000, 750, height).seconds - _time_heat(0, 750, height).seconds for height in (99, 990))
    yield _format_row("10 x the PEs (750 x 990)", large, "750 x 99", small)
    startup_seconds = _time_heat(0, 750, 99).seconds
    yield _format_row("10 x the steps (20,000)", _time_heat(20_000, 750, 99).seconds - startup_seconds, "2,000", small)
    startup_seconds = _compile_kernels(0)
    yield _format_row(
        "10 x the source (40 kernels)",
        _compile_kernels(40) - startup_seconds,
        "4",
        _compile_kernels(4) - startup_seconds,
    )


def _measure_bytes_per_access(*flags: str) -> int:
    def measure_megabytes(accesses: int) -> float:
        time_command(*make_compile_command(BENCH / "accesses.cu", *flags, ACCESSES=accesses))
        return min(time_command(TOOLS / "meshrun", IMAGE).megabytes for _ in range(2))

    return round((measure_megabytes(5000) - measure_megabytes(1000)) * 2**20 / (4000 * 1024))


if __name__ == "__main__":
    rows = itertools.chain(
        _measure_stencils(),
        _measure_products(),
        _measure_other_kernels(),
        _measure_contention(),
        _measure_compiler(),
        _measure_scaling(),
    )
    print_table(("work", "time", "baseline", "ratio"), rows)
    print_table(
        ("memory", "with `--check`", "without"),
        [("bytes an access", _measure_bytes_per_access("--check"), _measure_bytes_per_access())],
    )
