"""An offset that does not fit in 32 bits faults, and never wraps around into its own buffer.

programs/optimised/wide_offsets.cu has the offsets that are valid.
"""

import numpy as np
import pytest
from harness import build_image, capture_fault, launch_on_both

ELEMENTS = np.zeros(4, np.int32)


@pytest.mark.parametrize(
    ("parameter", "index", "argument"),
    [
        ("int index", "index", -(1 << 30)),
        ("size_t index", "index", 1 << 40),
        ("int row", "(size_t)row * (1 << 20)", 1 << 20),
        ("int *index", "*index", np.array([1 << 30], np.int32)),
        ("unsigned *index", "*index", np.array([3 << 30], np.uint32)),
        ("long long *index", "*index", np.array([1 << 40], np.int64)),
        ("int unused", "1ll << 40", 0),
    ],
)
def test_an_offset_that_is_a_multiple_of_4_gib_faults(parameter, index, argument):
    image = build_image(f"__global__ void store(int *elements, {parameter}) {{ elements[{index}] = 1; }}")
    assert capture_fault(image, 1, 1, ELEMENTS, argument).code.name == "cudaErrorIllegalAddress"


def test_hashes_and_sentinels_keep_their_buffer_local():
    image = build_image("""__global__ void store(int *elements, unsigned seed) {
        int index = threadIdx.x < 4 ? threadIdx.x : 0x7fffffff;
        if (index < 4) elements[index] = elements[(threadIdx.x * 2654435761u + seed) % 1 + index] + 1;
    }""")
    (elements,), record = launch_on_both(image, 1, 8, ELEMENTS, 0xDEADBEEF)
    assert elements.tolist() == [1, 1, 1, 1]
    assert record.word_hops["global"] == 0
