"""A lower bound on a GPU's time for a launch: the roofline model of Williams, Waterman and Patterson.

The GPU does its arithmetic at its peak rate, and meanwhile moves each accessed byte once, at its peak bandwidth. It has
no other cost.
"""

from collections.abc import Iterable
from typing import NamedTuple

from meshcc.runtime.gpu.specification import Gpu


class GpuBound(NamedTuple):
    seconds: float  # if the data starts and ends in the GPU's memory
    warm_seconds: float  # whatever its cache holds before and after
    limit: str  # which of `flops` and `bytes` sets `seconds`


def compute_gpu_bound(gpu: Gpu, flops: int, touched_bytes: int, has_halves: bool) -> GpuBound:
    """Flops are not counted by precision, so with `has_halves` all of them run at the higher of the two rates."""
    tflop_s = max(gpu.fp32_tflop_s, gpu.fp16_tflop_s) if has_halves else gpu.fp32_tflop_s
    compute_seconds = flops / (tflop_s * 1e12)
    bytes_per_second = gpu.memory_gb_s * 1e9
    memory_seconds = touched_bytes / bytes_per_second
    # The cache may start full of what the launch reads, and end full of what it wrote.
    cached_bytes = 2 * gpu.cache_mib * 2**20
    warm_memory_seconds = (touched_bytes - cached_bytes) / bytes_per_second
    limit = "bytes" if memory_seconds > compute_seconds else "flops"
    return GpuBound(max(compute_seconds, memory_seconds), max(compute_seconds, warm_memory_seconds), limit)


def sum_bounds(bounds: Iterable[GpuBound]) -> GpuBound:
    """Returns the bound of consecutive launches. Its `limit` is the one that accounts for most of the time."""
    by_limit = {"flops": 0.0, "bytes": 0.0}
    warm_seconds = 0.0
    for bound in bounds:
        by_limit[bound.limit] += bound.seconds
        warm_seconds += bound.warm_seconds
    return GpuBound(sum(by_limit.values()), warm_seconds, max(by_limit, key=by_limit.__getitem__))
