"""Packs Python values as a kernel's arguments, checked against its signature."""

import numbers
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, SupportsInt, cast

import numpy as np

from meshcc.sim.target.image import Kernel, Parameter


@dataclass(frozen=True)
class Pointer:
    address: int
    dtype: np.dtype[Any]


def pack_arguments(kernel: Kernel, values: Sequence[object]) -> bytes:
    if len(kernel.declared_parameters) < len(kernel.parameters):
        raise TypeError(f"{kernel.signature} uses a texture or a surface, which only a host program can make")
    if len(values) != len(kernel.parameters):
        raise TypeError(f"{kernel.signature} takes {len(kernel.parameters)} arguments, not {len(values)}")
    packed = bytearray(kernel.argument_bytes)
    for position, (parameter, value) in enumerate(zip(kernel.parameters, values, strict=True), 1):
        try:
            packed[parameter.offset : parameter.offset + parameter.size] = _pack_argument(parameter, value)
        except (TypeError, OverflowError) as error:
            name = f"argument {position} ('{parameter.name}') of {kernel.signature}"
            raise type(error)(f"{name} {error}") from None
    return bytes(packed)


def _describe_value(value: object) -> str:
    if isinstance(value, Pointer):
        return f"a device array of {value.dtype}"
    if isinstance(value, np.ndarray):
        return "a NumPy array (use Device.to_device)"
    return type(value).__name__


def _pack_argument(parameter: Parameter, value: Any) -> bytes:
    if parameter.kind.startswith("*"):
        return _pack_pointer(parameter.kind.removeprefix("*"), value)
    if parameter.kind == "V":
        return _pack_record(parameter.size, value)
    dtype = np.dtype(parameter.kind)
    if dtype.kind != "f":
        return _pack_integer(dtype, value)
    if not isinstance(value, numbers.Real):
        raise TypeError(f"must be a number, not {_describe_value(value)}")
    return np.array(value, dtype).tobytes()


def _pack_pointer(element: str, value: object) -> bytes:
    if value is None:
        return bytes(8)
    takes_any = element == "V"
    if isinstance(value, Pointer) and (takes_any or _has_same_elements(value.dtype, np.dtype(element))):
        return value.address.to_bytes(8, "little")
    expected = "" if takes_any else f" of {np.dtype(element)}"
    raise TypeError(f"must be a device array{expected}, not {_describe_value(value)}")


def _pack_record(size: int, value: Any) -> bytes:
    if isinstance(value, np.generic) or hasattr(value, "__array__"):
        value = value.tobytes()
    if not isinstance(value, bytes) or len(value) != size:
        raise TypeError(f"must be a NumPy record or bytes of {size} bytes")
    return value


def _pack_integer(dtype: np.dtype[Any], value: object) -> bytes:
    if not isinstance(value, numbers.Integral | np.bool_):
        raise TypeError(f"must be an integer, not {_describe_value(value)}")
    low = 0
    high = 1
    if dtype.kind != "b":
        low = np.iinfo(dtype).min
        high = np.iinfo(dtype).max
    number = int(cast(SupportsInt, value))
    if not low <= number <= high:
        raise OverflowError(f"must be from {low} to {high}, not {number}")
    return np.array(number, dtype).tobytes()


def _has_same_elements(actual: np.dtype[Any], expected: np.dtype[Any]) -> bool:
    """Plain `char` is signed here, and text usually comes as bytes."""
    return actual == expected or (expected == np.int8 and (actual.kind == "S" or actual == np.uint8))
