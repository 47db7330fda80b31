"""What a device pointer is.

The high word of a pointer names a *segment* (the thread's SRAM, the block's shared memory, or one buffer) and the
low word is a position in it. A PE therefore does pointer arithmetic in 32 bits, and the simulator knows which buffer
a stray pointer came from.

A *large* buffer is too long for that. It takes several segment numbers in a row, and a kernel that may reach it is
finished with pointer arithmetic of 64 bits.

Memory from cudaHostRegister keeps the host's address, which the engines translate to a segment at each access.
"""

WORD_MASK = 0xFFFFFFFF

HOST_SEGMENT_COUNT = 0xFFFD  # the high word of a host address is below this
LOCAL_SEGMENT = 0xFFFE
SHARED_SEGMENT = 0xFFFF
SEGMENT_COUNT = 0x110000

# The low word of a buffer's first byte. It is far from zero so that `p - 1` and `p + n` compare as they do on the
# host, where the same pointers have 64-bit arithmetic.
BUFFER_ORIGIN = 1 << 28
MAX_SMALL_BYTES = (1 << 32) - 2 * BUFFER_ORIGIN


def is_large(size: int) -> bool:
    return size > MAX_SMALL_BYTES


def count_segment_numbers(size: int) -> int:
    """Returns how many segment numbers a buffer of `size` bytes takes, with BUFFER_ORIGIN bytes of guard at
    each end.
    """
    return -(-(size + 2 * BUFFER_ORIGIN) >> 32)


def join_words(high: int, low: int) -> int:
    """Returns the 64-bit value with these words. `low` wraps around, as it does in a register."""
    return (high << 32) | (low & WORD_MASK)


def split_words(pair: int) -> tuple[int, int]:
    """Returns the high word and the low word of `pair`."""
    return pair >> 32, pair & WORD_MASK


def make_pointer(segment: int, offset: int = 0) -> int:
    """Returns the address of byte `offset` of the buffer whose first segment number is `segment`."""
    return (segment << 32) + BUFFER_ORIGIN + offset
