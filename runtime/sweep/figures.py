"""The cells that a run's statistics give to its row."""

from collections import Counter
from typing import Any

TOTALS = ("cycles", "seconds", "kernel_seconds", "energy_joules", "word_hops")
BOUND = "bound"
KERNEL_PREFIX = "cycles:"  # and the name of a kernel


def extract_cells(statistics: dict[str, Any]) -> dict[str, object]:
    """Returns the cells for `statistics`. The bound is that of the launches with the most cycles in total."""
    word_hops = 0
    cycles_by_bound = Counter[str]()
    cycles_by_kernel = Counter[str]()
    for launch in statistics["launches"]:
        word_hops += sum(launch["word_hops"].values())
        cycles_by_bound[launch["bound"]] += launch["cycles"]
        cycles_by_kernel[KERNEL_PREFIX + launch["kernel"]] += launch["cycles"]
    totals = statistics | {"word_hops": word_hops}
    bound = max(cycles_by_bound, key=cycles_by_bound.__getitem__, default="")
    return {**{name: totals[name] for name in TOTALS}, BOUND: bound, **cycles_by_kernel}
