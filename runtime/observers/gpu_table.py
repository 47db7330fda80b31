"""The part of the terminal summary that compares each kernel with a GPU."""

import math
from collections.abc import Mapping, Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

from meshcc.runtime.accounting import LaunchRecord, format_si
from meshcc.runtime.gpu.bound import GpuBound, sum_bounds
from meshcc.runtime.gpu.specification import Gpu

MAX_KERNELS = 8


def print_gpu_bounds(console: Console, gpu: Gpu, kernels: Mapping[str, Sequence[LaunchRecord]]) -> None:
    """A kernel with no flops and no bytes has no bound, and is left out."""
    table = Table("kernel", box=None, pad_edge=False, header_style="bold")
    for heading in ("on the mesh", "GPU, at least", "with a warm cache", "GPU's limit"):
        table.add_column(heading, justify="right")
    longest_first = sorted(kernels.items(), key=lambda item: -sum(record.cycles for record in item[1]))
    for name, records in longest_first[:MAX_KERNELS]:
        counted = [record for record in records if not record.faulted]
        bound = sum_bounds(GpuBound(**record.gpu_bound) for record in counted)
        if bound.seconds:
            times = math.fsum(record.seconds for record in counted), bound.seconds, bound.warm_seconds
            table.add_row(Text(name), *(format_si(seconds, "s") for seconds in times), bound.limit)
    if table.rows:
        console.print(f"{gpu.name}, by its specification (a bound, not a measurement):")
        console.print(table)
