"""Device `printf`."""

import ctypes
import itertools
import re
from collections.abc import Callable

from meshcc.sim.target.addresses import LOCAL_SEGMENT, join_words
from meshcc.sim.target.numbers import decode_float, to_signed

# Reads bytes at a pointer as one thread sees them, or gives None.
Reader = Callable[[int, int], bytes | None]

_CONVERSION = re.compile(rb"%([-+ #0]*)(\*|\d{0,4})(?:\.(\*|\d{0,4}))?(hh|h|ll|l|z|j|t|L|)([%diouxXcspfFeEgGaA])")
_WIDTHS = {b"hh": 8, b"h": 16, b"": 32}
_LIBC = ctypes.CDLL(None)


def _read_string(read: Reader, pointer: int) -> bytes:
    if pointer == 0:
        return b"(null)"
    if read(pointer, 1) is None:
        return b"(bad pointer)"
    text = bytearray()
    while (byte := read(pointer + len(text), 1)) and byte != b"\0":
        text += byte
    return bytes(text)


def _call_snprintf(specification: bytes, value: object) -> bytes:
    snprintf = _LIBC.snprintf
    snprintf.argtypes = [ctypes.c_char_p, ctypes.c_size_t, ctypes.c_char_p]
    buffer = ctypes.create_string_buffer(max(snprintf(None, 0, specification, value), 0) + 1)
    snprintf(buffer, len(buffer), specification, value)
    return buffer.raw[:-1]


def format_output(read: Reader, format_pointer: int, arguments: int) -> bytes:
    """`arguments` is the SRAM address of the values, eight bytes each."""
    pointers = itertools.count(join_words(LOCAL_SEGMENT, arguments), 8)
    values = (int.from_bytes(read(pointer, 8) or b"", "little") for pointer in pointers)

    def resolve_star(text: bytes) -> bytes:
        if text != b"*":
            return text
        return b"%d" % max(min(to_signed(next(values), 32), 9999), -9999)

    def format_conversion(match: re.Match[bytes]) -> bytes:
        flags, width, precision, length, letter = match.groups()
        if letter == b"%":
            return b"%"
        head = b"%" + flags + resolve_star(width)
        if precision is not None and not (digits := resolve_star(precision)).startswith(b"-"):
            head += b"." + digits
        bits = next(values)
        if letter in b"fFeEgGaA":
            return _call_snprintf(head + letter, ctypes.c_double(decode_float(bits, 64)))
        if letter == b"s":
            return _call_snprintf(head + letter, _read_string(read, bits))
        if letter in b"cp":
            return _call_snprintf(head + letter, ctypes.c_uint64(bits))
        size = _WIDTHS.get(length, 64)
        value = to_signed(bits, size) if letter in b"di" else bits % (1 << size)
        return _call_snprintf(head + b"ll" + letter, ctypes.c_int64(value))

    return _CONVERSION.sub(format_conversion, _read_string(read, format_pointer))
