"""CUDA arrays, and what textures and surfaces are made of. The layouts are those of texture_types.h."""

from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

from meshcc.runtime.errors import Code, CudaError
from meshcc.runtime.host.client import make_invalid_value_error
from meshcc.sim.memory import Segment
from meshcc.sim.target.addresses import make_pointer
from meshcc.sim.target.views import Addressing, Encoding, View

FORMAT_LAYOUT = "5i"
MAX_EXTENT = 1 << 17
_BY_ADDRESS_MODE = (Addressing.WRAPPED, Addressing.CLAMPED, Addressing.MIRRORED, Addressing.BORDERED)


class _Kind(IntEnum):
    SIGNED = 0
    UNSIGNED = 1
    FLOAT = 2


class Format(NamedTuple):
    """A cudaChannelFormatDesc: the bits of each channel, and their kind."""

    x: int
    y: int
    z: int
    w: int
    kind: int

    @property
    def channels(self) -> int:
        return (self.x, self.y, self.z, self.w).count(self.x)

    @property
    def size(self) -> int:
        return self.channels * self.x // 8

    @property
    def encoding(self) -> Encoding:
        if self.kind == _Kind.FLOAT:
            return Encoding.FLOAT32 if self.x == 32 else Encoding.FLOAT16
        return Encoding.SIGNED if self.kind == _Kind.SIGNED else Encoding.UNSIGNED

    def validate(self) -> Format:
        shapes = [(self.x, 0, 0, 0), (self.x, self.x, 0, 0), (self.x,) * 4]
        widths = (16, 32) if self.kind == _Kind.FLOAT else (8, 16, 32)
        if self[:4] not in shapes or self.x not in widths or self.kind not in tuple(_Kind):
            message = "a texel must have 1, 2 or 4 equal channels: integers of 8, 16 or 32 bits, or floats of 16 or 32"
            raise CudaError(Code.cudaErrorInvalidChannelDescriptor, message)
        return self


class Texels(NamedTuple):
    address: int
    format: Format
    sizes: tuple[int, int, int]
    pitch: int


@dataclass(frozen=True)
class Array:
    """Its rows lie one after another, without padding. A size of 0 is a dimension that it lacks."""

    segment: Segment
    format: Format
    width: int
    height: int
    depth: int  # or layers
    flags: int

    @property
    def address(self) -> int:
        return make_pointer(self.segment.number)

    @property
    def pitch(self) -> int:
        return self.width * self.format.size

    @property
    def rows(self) -> int:
        return max(self.height, 1)

    @property
    def slices(self) -> int:
        return max(self.depth, 1)

    @property
    def texels(self) -> Texels:
        return Texels(self.address, self.format, (self.width, self.rows, self.slices), self.pitch)


@dataclass(frozen=True)
class Modes:
    """How a texture is read. Those of a surface are the defaults."""

    address_modes: tuple[int, ...] = (0, 0, 0)
    is_filtered: bool = False
    has_unit_coordinates: bool = False
    has_unit_values: bool = False  # cudaReadModeNormalizedFloat
    is_srgb: bool = False
    border: tuple[float, ...] = (0, 0, 0, 0)

    def _get_addressing(self, mode: int) -> Addressing:
        """Only coordinates from 0 to 1 can wrap or be mirrored."""
        if not 0 <= mode < len(_BY_ADDRESS_MODE):
            raise make_invalid_value_error(f"there is no cudaTextureAddressMode {mode}")
        addressing = _BY_ADDRESS_MODE[mode]
        return addressing if self.has_unit_coordinates or addressing is Addressing.BORDERED else Addressing.CLAMPED

    def _check(self, texel: Format) -> None:
        is_integer = texel.kind != _Kind.FLOAT
        if self.is_srgb:
            raise CudaError(Code.cudaErrorNotSupported, "meshcc leaves out sRGB textures")
        if self.has_unit_values and is_integer and texel.x == 32:
            raise CudaError(Code.cudaErrorInvalidNormSetting, "integers of 32 bits cannot be read as normalised floats")
        if self.is_filtered and is_integer and not self.has_unit_values:
            raise CudaError(Code.cudaErrorInvalidFilterSetting, "a texture that gives integers cannot be filtered")

    def create_view(self, texels: Texels) -> View:
        texel = texels.format
        self._check(texel)
        _, rows, slices = texels.sizes
        value_bits = texel.x - (texel.kind == _Kind.SIGNED)
        return View(
            texels=texels.address,
            sizes=texels.sizes,
            strides=(texel.size, texels.pitch if rows > 1 else 0, texels.pitch * rows if slices > 1 else 0),
            addressing=tuple(map(self._get_addressing, self.address_modes)),
            channels=texel.channels,
            channel_bytes=texel.x // 8,
            encoding=texel.encoding,
            is_filtered=self.is_filtered,
            has_unit_coordinates=self.has_unit_coordinates,
            max_texel_value=(1 << value_bits) - 1,
            border=self.border,
        )


@dataclass
class Sampler:
    """A texture or a surface. Its handle points to `segment`, which holds its view."""

    segment: Segment
    texels: Texels
    resource: bytes  # the structs that it was made from
    description: bytes = b""
    follows_reference: bool = False  # its modes are those that a texture reference has at each launch
