"""A view: the descriptor that a texture or surface handle points to. include/meshcc/views.h reads it.

Stored images contain that code, so fields can only be appended.
"""

import struct
from dataclasses import dataclass
from enum import IntEnum

VIEW = struct.Struct("<Q14i6fi4xQ")
# A field that is always 1. Code reads it as 1 only where the view's fields can be constants of a variant.
IS_KNOWN_OFFSET = 88


class Addressing(IntEnum):
    CLAMPED = 0
    BORDERED = 1
    WRAPPED = 2
    MIRRORED = 3


class Encoding(IntEnum):
    FLOAT32 = 0
    FLOAT16 = 1
    SIGNED = 2
    UNSIGNED = 3


@dataclass(frozen=True)
class View:
    """The tuples have x, y and z. The layer of a layered array is its z."""

    texels: int
    sizes: tuple[int, ...]
    strides: tuple[int, ...]  # in bytes
    addressing: tuple[Addressing, ...]
    channels: int
    channel_bytes: int
    encoding: Encoding
    is_filtered: bool
    has_unit_coordinates: bool
    max_texel_value: int  # the integer that is read as 1.0
    border: tuple[float, ...]

    def pack_fields(self, handle: int) -> bytes:
        geometry = self.texels, *self.sizes, *self.strides, *self.addressing
        modes = self.channels, self.channel_bytes, self.encoding, self.is_filtered, self.has_unit_coordinates
        return VIEW.pack(*geometry, *modes, self.max_texel_value, 1 / self.max_texel_value, *self.border, True, handle)


NO_TEXELS = View(0, (0, 0, 0), (0, 0, 0), (Addressing.CLAMPED,) * 3, 1, 4, Encoding.FLOAT32, False, False, 1, (0,) * 4)
