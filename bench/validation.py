"""Rewrites docs/validation.md: published counts of cycles beside ours, for programs that do the same work."""

import re
import sys
import textwrap
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from measure import GIVEN, ROOT, simulate

PAGE = ROOT / "docs" / "validation.md"
PUBLISHED = ROOT / "bench" / "programs" / "published"
TOLERANCE = 0.25  # a larger difference needs a cause

_INTRODUCTION = """# Validation

[The machine](machine.md) is a guess. This page sets its cycles beside counts that others have published for the
Cerebras WSE. `python bench/validation.py` writes it, from programs that do the same work and time themselves. Most are
in [bench/programs/published](../bench/programs/published).

A count is for a WSE-2 unless the row says otherwise. *Simulator* is the vendor's, and *model* is a paper's formula. The
*ratio* is ours over the published one, so below 1 we are faster. A difference of over 25% has a cause. Each cause is
our reading of the counts: we have run none of the published code.
"""
_SINGLE = """## Single operations

The setup of a vector instruction and the rate of an f32 multiply-add come from the simulator's counts here, so those
rows show only that the model was entered correctly.
"""
_WHOLE = """## Whole programs

No constant of the machine was set from these.
"""

_STREAM = "leightonw-cerebras/stream, `results/`"
_SPMM = "pr0f3ss/SpMM_Cerebras. The setup of the reductions is inferred."
_STENCIL = "Jorineg/cerebras"
_SUMMA = "esa-tu-darmstadt/csl-pp-cgo27-artifact. The sizes are assumed."
_BROADCAST = "Luczynski et al., arXiv 2404.15888; second-hand"
_TREES = "The model in spcl/spatial-collectives"

_HARDWARE = "Hardware is that much slower than the vendor's own simulator, which we follow. We do not know why."


@dataclass(frozen=True)
class Count:
    cycles: int
    kind: str
    cause: str = ""


@dataclass(frozen=True)
class Case:
    work: str
    program: Path
    macros: Mapping[str, object]
    source: str
    counts: tuple[Count, ...]
    flags: tuple[str, ...] = ()

    def measure(self) -> int:
        output = simulate(self.program, *self.flags, **self.macros)[0].output
        return int(re.findall(r"cycles (\d+)", output)[0])


def _make_stream_case(work: str, simulator: int, hardware: int, **macros: object) -> Case:
    counts = Count(simulator, "simulator"), Count(hardware, "hardware", _HARDWARE)
    return Case(work, PUBLISHED / "stream.cu", macros, _STREAM, counts)


def _make_collective_case(work: str, kind: str, words: int, source: str, cycles: int) -> Case:
    macros = {"KIND": kind, "W": 512, "H": 1, "B": words}
    return Case(f"{work} of {words:,} over 512 PEs", GIVEN / "collective.cu", macros, source, (Count(cycles, "model"),))


SINGLE_OPERATIONS = (
    _make_stream_case("f32 triad of 2,048", 2060, 2444),
    _make_stream_case("f32 triad of 32", 44, 54, N=32),
    _make_stream_case("f32 copy of 2,048", 1034, 1512, OP=0),
    _make_stream_case("f16 triad of 4,096", 1037, 1772, HALF=1, N=4096),
    _make_stream_case("The same with `__half2`", 1037, 1772, HALF=2, N=4096),
    _make_collective_case("Broadcast", "BROADCAST", 1024, _BROADCAST, 1540),
)

_TWO_PHASES = (
    "A program cannot send past a neighbor, so the cores between two leaders relay the second phase. A WSE can "
    "pass them on in their routers."
)
_DENSE = (
    "The published count is 155 cycles for each column of 64, so most likely two for each element and 27 around them. "
    "Ours is 81: its reads conflict in one beat of four, and its columns share a setup. We leave out that a write can "
    "conflict with a read, which is likely when both stay in one bank, as they do here."
)
_SPARSE = (
    "The published count is 148 cycles for each row of 68, and ours 89. That fits two reads that always conflict, "
    "where our compiler moves the arrays apart. It also fits slower code around each vector instruction."
)
_NESTED = (
    "The published count is 60 cycles for each vector of 14, which fits the 43 that the vendor's compiler is said to "
    "spend around one. Ours nests the vectors of a tile's product, with a new factor for each row. We know of no "
    "such instruction on a WSE: `stream_dimensions=1` does without."
)
_SUMMA_COUNTS = Count(47066, "simulator", _NESTED), Count(49842, "hardware, CS-3", _NESTED)
WHOLE_PROGRAMS = (
    Case(
        "Reduce of 4,096 over 512 PEs, as a chain",
        PUBLISHED / "reduce.cu",
        {"KIND": 1},
        _SPMM,
        (Count(7218, "simulator"),),
    ),
    Case(
        "The same in two phases of 32",
        PUBLISHED / "reduce.cu",
        {"KIND": 2},
        _SPMM,
        (Count(8973, "simulator", _TWO_PHASES),),
    ),
    *(
        _make_collective_case("`mesh_reduce_n`", "REDUCE", words, _TREES, cycles)
        for words, cycles in ((1, 535), (64, 753), (256, 1162), (4096, 7162))
    ),
    Case("5-point step, a cell a PE", PUBLISHED / "star5.cu", {}, _STENCIL, (Count(16, "simulator"),)),
    Case(
        "5-point step, tiles of 64 x 64",
        PUBLISHED / "star5.cu",
        {"T": 64, "W": 3},
        _STENCIL,
        (Count(16924, "simulator, WSE-3"),),
        flags=("--machine", "wse3"),
    ),
    Case(
        "Dense 64 x 48 x 64 on one PE, strided",
        PUBLISHED / "local_product.cu",
        {},
        _SPMM,
        (Count(476866, "not stated", _DENSE),),
    ),
    Case(
        "CSR, 230 entries x 68, on one PE",
        PUBLISHED / "local_product.cu",
        {"SPARSE": 1, "ROWS": 96, "M": 68},
        _SPMM,
        (Count(34042, "not stated", _SPARSE),),
    ),
    Case("SUMMA on 4 x 4 PEs, tiles of 14", PUBLISHED / "summa.cu", {}, _SUMMA, _SUMMA_COUNTS),
    Case(
        "The same with `stream_dimensions=1`",
        PUBLISHED / "summa.cu",
        {},
        _SUMMA,
        (
            Count(
                47066,
                "simulator",
                "Our loop spends 17 cycles around each vector, setup included, and the vendor's about 43.",
            ),
        ),
        flags=("--set", "stream_dimensions=1"),
    ),
)


def _assign_number(listed: list[str], text: str) -> int:
    """Returns the position of `text` in `listed`, from 1. A new text is appended."""
    if text not in listed:
        listed.append(text)
    return listed.index(text) + 1


def _format_table(cases: tuple[Case, ...], sources: list[str], causes: list[str]) -> str:
    lines = ["| work | published | by | source | ours | ratio | cause |", "|" + " --- |" * 7]
    for case in cases:
        simulated = case.measure()
        for count in case.counts:
            ratio = simulated / count.cycles
            cause = ""
            if abs(ratio - 1) > TOLERANCE:
                if not count.cause:
                    sys.exit(
                        f"{case.work}: ours is {simulated:,}, {ratio:.2f} of the published count, and that has no cause"
                    )
                cause = f"C{_assign_number(causes, count.cause)}"
            source = f"S{_assign_number(sources, case.source)}"
            lines.append(
                f"| {case.work} | {count.cycles:,} | {count.kind} | {source} | {simulated:,} | {ratio:.2f} | {cause} |"
            )
    return "\n".join(lines) + "\n"


def _format_list(title: str, letter: str, texts: list[str]) -> str:
    items = (f"- **{letter}{number}.** {text}" for number, text in enumerate(texts, 1))
    return f"## {title}\n\n" + "".join(textwrap.fill(item, 120, subsequent_indent="  ") + "\n" for item in items)


def render_page() -> str:
    sources: list[str] = []
    causes: list[str] = []
    single = _format_table(SINGLE_OPERATIONS, sources, causes)
    whole = _format_table(WHOLE_PROGRAMS, sources, causes)
    parts = (
        _INTRODUCTION,
        _SINGLE,
        single,
        _WHOLE,
        whole,
        _format_list("Causes", "C", causes),
        _format_list("Sources", "S", sources),
    )
    return "\n".join(parts)


if __name__ == "__main__":
    PAGE.write_text(render_page())
