"""Buffers of over 3.5 GiB. programs/api/large_buffers.cu has every way to reach one; these are the costs and errors."""

import functools
from copy import replace

import numpy as np
import pytest
from harness import ENGINES, build_image

from meshcc.runtime import CudaError, Device, DeviceFault
from meshcc.runtime.memory.buffers import _SegmentNumberAllocator

GIB = 1 << 30
WORDS = 9 * GIB // 4
KERNEL = """
__global__ void k(int *a, int *small, size_t first) {
    int t = threadIdx.x;
    a[first + t] += t + small[t];
}"""
PAGED = (("width", 7), ("height", 1), ("offwafer_gib", 16))


@functools.cache
def build_test_image(machine=(), **settings):
    return build_image(KERNEL, machine=dict(machine), **settings)


def launch_kernel(image, first, engine="jit", words=WORDS):
    device = Device(engine=engine)
    kernels = device.load(image)
    array = device.zeros(words, np.int32)
    kernels["k"][1, 7](array, device.to_device(np.ones(7, np.int32)), first)
    assert array[first : first + 7].to_numpy().tolist() == list(range(1, 8))
    return device.launches[-1]


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("edge", [15 * GIB // 16, 31 * GIB // 16], ids=["first", "second"])
def test_stripes_go_on_where_the_high_word_changes(engine, edge):
    """The launch's seven PEs take the words in turn, and only those that are touched come to the wafer."""
    record = launch_kernel(build_test_image(PAGED), edge - edge % 7, engine)
    assert record.word_hops["global"] == 0
    assert (record.offwafer["bytes_in"], record.offwafer["bytes_out"], record.touched_bytes) == (28, 28, 56)


def test_a_buffer_nearly_as_large_as_the_wafer_is_spread_over_it():
    record = launch_kernel(build_test_image(), 8 * GIB - 7, words=8 * GIB)
    assert record.sram_bytes <= 49152
    assert record.accesses[0]["buffer"] == "a"


def test_an_access_past_the_end_is_a_fault():
    with pytest.raises(DeviceFault, match=r"at offset 9,663,676,416 of device buffer #1 \(argument .a.\)"):
        launch_kernel(build_test_image(PAGED), WORDS - 6)


def test_the_check_finds_a_race_in_one():
    device = Device()
    source = "__global__ void k(int *a, size_t at) { a[at] = threadIdx.x; }"
    kernels = device.load(build_image(source, machine=dict(PAGED), checked=True))
    with pytest.raises(DeviceFault, match="race: nothing orders this store at offset 8,589,934,592 of"):
        kernels["k"][1, 2](device.zeros(WORDS, np.int32), 2 * GIB)


def test_an_image_from_before_them_has_none():
    current = build_test_image(PAGED)
    earlier = replace(current, kernel_irs=tuple(replace(each, offset_bits=32) for each in current.kernel_irs))
    with pytest.raises(CudaError, match=r"cannot allocate 9,663,676,416 bytes.*compile the program again"):
        launch_kernel(earlier, 0)
    device = Device()
    array = device.zeros(WORDS, np.int32)
    device.load(current)["k"][1, 7](array, array, 7)
    with pytest.raises(CudaError, match=r"cannot launch k.*compile the program again"):
        device.load(earlier)["k"][1, 7](array, array, 7)


def test_none_takes_a_layout():
    with pytest.raises(CudaError, match="only a buffer of up to 3,758,096,384 bytes"):
        Device("wse2").zeros(WORDS, np.int32).set_layout((1, 1 << 12))


def test_freed_numbers_serve_again_where_they_are_in_a_row():
    numbers = _SegmentNumberAllocator(range(10, 17))
    assert [next(numbers.allocate_runs(count)) for count in (1, 3, 2)] == [10, 11, 14]
    numbers.freed += [15, 10, 12, 13, 14]
    assert list(numbers.allocate_runs(3)) == [12]
    assert list(numbers.allocate_runs(1)) == [16, 15, 10]
