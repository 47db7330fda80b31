"""The arrays of the Python API, and their slices."""

import operator
from types import EllipsisType, NoneType
from typing import Any, Protocol, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from meshcc.runtime.planning.explicit_layouts import ExplicitLayout
from meshcc.sim.memory import Bytes, get_address

AxisIndex = SupportsIndex | slice | EllipsisType | None
Index = AxisIndex | tuple[AxisIndex, ...]


class Memory(Protocol):
    """A buffer on a device."""

    data: Bytes

    def charge_copy(self, kind: str, size: int) -> None: ...
    def set_layout(self, layout: ExplicitLayout) -> None: ...


def _check_index(index: AxisIndex) -> None:
    """Accepts only the indices that give a view in NumPy."""
    kind = type(index)
    if kind is bool or not issubclass(kind, int | np.integer | slice | EllipsisType | NoneType):
        suggestion = "index np.asarray(array) instead"
        raise TypeError(f"a device array takes integers and slices as indices, not {kind.__name__}; {suggestion}")


class DeviceArray:
    """A buffer in global memory, or a slice of one. The buffer is freed with the last of them."""

    def __init__(self, memory: Memory, elements: NDArray[Any]) -> None:
        self.shape: tuple[int, ...] = elements.shape
        self.dtype = elements.dtype
        self.nbytes = elements.nbytes
        self._memory = memory
        self._elements = elements  # a view of the memory's data

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        return f"DeviceArray(shape={self.shape}, dtype={self.dtype})"

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("a device array reaches the host only as a copy")
        return np.asarray(self.to_numpy(), dtype)

    def __getitem__(self, index: Index) -> Any:
        """A slice shares the memory. One element is copied to the host."""
        view = self._get_slice(index)
        return view if view.shape else view.to_numpy()[()]

    def __setitem__(self, index: Index, values: ArrayLike) -> None:
        self._get_slice(index).copy_from(values)

    def to_numpy(self) -> NDArray[Any]:
        self._memory.charge_copy("to_host", self.nbytes)
        return self._elements.copy()

    def copy_from(self, values: ArrayLike) -> None:
        self._elements[...] = values
        self._memory.charge_copy("to_device", self.nbytes)

    def set_layout(self, tile: tuple[int, int]) -> None:
        """The last axis runs along a row, and all others down a column. `tile` has the rows and columns for one PE."""
        if self.nbytes != len(self._memory.data) or not self._elements.flags.c_contiguous:
            raise ValueError("a layout is that of a whole array, not of a slice")
        rows, columns = map(operator.index, tile)
        row_bytes = self.dtype.itemsize * (self.shape[-1] if self.shape else 1)
        self._memory.set_layout(ExplicitLayout(row_bytes, self.dtype.itemsize * columns, rows))

    def _get_slice(self, index: Index) -> DeviceArray:
        axes: list[Any] = list(index) if isinstance(index, tuple) else [index]
        for axis in axes:
            _check_index(axis)
        if Ellipsis not in axes:
            axes.append(Ellipsis)  # so that one element is a view too
        return DeviceArray(self._memory, self._elements[tuple(axes)])

    def _get_offset(self) -> int:
        """Returns the byte offset in its buffer, for a kernel's pointer."""
        if not self._elements.flags.c_contiguous:
            raise TypeError(f"{self!r} is a slice with gaps or in reverse, and a kernel's pointer has no strides")
        if not self.nbytes:
            return 0
        return get_address(self._elements) - get_address(self._memory.data)
