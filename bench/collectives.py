"""Simulated cycles of the exchanges on wse2, beside published figures and the limits of the links."""

import re
from collections.abc import Iterator
from pathlib import Path

from measure import GIVEN, print_table, simulate

_TREE = "the best tree (2)"
# The work, its macros (KIND, W, H and B), and the reference.
_COLLECTIVES = (
    ("broadcast, P = 512, B = 1,024", "BROADCAST", 512, 1, 1024, "1,540, B + P + 4 (1)"),
    ("reduce, P = 512, B = 1", "REDUCE", 512, 1, 1, f"535, {_TREE}"),
    ("reduce, P = 512, B = 64", "REDUCE", 512, 1, 64, f"753, {_TREE}"),
    ("reduce, P = 512, B = 256", "REDUCE", 512, 1, 256, f"1,162, {_TREE}"),
    ("reduce, P = 512, B = 4,096", "REDUCE", 512, 1, 4096, "7,162, a chain (1)"),
    ("scalar allreduce, 602 x 595", "ALLREDUCE", 602, 595, 1, "about 1.1 x the diameter of 1,195 (3)"),
    ("rotate one word around 700 PEs", "ROTATE", 700, 1, 1, "7, the latency of two hops"),
    ("exchange three words, radius 4", "EXCHANGE", 64, 64, 4, "240 words down one ramp"),
    ("exchange three words, radius 7", "EXCHANGE", 64, 64, 7, "672 words down one ramp"),
    ("all-to-all, 32 PEs, 16 words a pair", "ALLTOALL", 32, 1, 16, "4,096 words over the middle link"),
)


def _read_own_cycles(source: Path, **macros: object) -> int:
    return int(re.findall(r"cycles (\d+)", simulate(source, **macros)[0].output)[0])


def _measure_rows() -> Iterator[tuple[str, int, str]]:
    few, many = (simulate(GIVEN / "heat_mesh.cu", W=256, H=256, STEPS=steps)[1][0]["cycles"] for steps in (100, 200))
    yield "heat_mesh.cu, one step", round((many - few) / 100), "four receives and six flops"
    for work, kind, width, height, words, reference in _COLLECTIVES:
        yield work, _read_own_cycles(GIVEN / "collective.cu", KIND=kind, W=width, H=height, B=words), reference
    yield (
        "Cannon's product, 8 x 8 tiles of 32 x 32",
        _read_own_cycles(GIVEN / "cannon.cu", P=8, T=32),
        "262,144 FMAs a PE",
    )


if __name__ == "__main__":
    print_table(("work", "cycles", "reference"), _measure_rows())
