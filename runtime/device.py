"""The Python API: a device, and kernels to launch on it."""

# The classes here are one unit, and their underscores mark what is not public.
# pyright: reportPrivateUsage=false
import operator
import os
import sys
from collections.abc import Callable, Iterator, Mapping
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from meshcc.runtime.accounting import CopyRecord, LaunchRecord
from meshcc.runtime.arguments import Pointer, pack_arguments
from meshcc.runtime.arrays import DeviceArray
from meshcc.runtime.context import ENGINES, Context
from meshcc.runtime.gpu.specification import DEFAULT_GPU, load_gpu
from meshcc.runtime.memory.buffers import allocate_zeros
from meshcc.runtime.modules import Module
from meshcc.runtime.observers.advice import compute_advice
from meshcc.runtime.observers.checker import start_checking
from meshcc.runtime.observers.remarks import format_remarks
from meshcc.runtime.observers.report.notebook import Report
from meshcc.runtime.observers.report.profiles import Profiler
from meshcc.runtime.observers.trace import Region, Tracer
from meshcc.runtime.planning.explicit_layouts import ExplicitLayout
from meshcc.sim.memory import Bytes, Segment
from meshcc.sim.support.errors import suggest_name
from meshcc.sim.support.files import write_atomically
from meshcc.sim.target.addresses import is_large, make_pointer
from meshcc.sim.target.container import read_image
from meshcc.sim.target.image import Image, Kernel
from meshcc.sim.target.machine import Machine, MachineDescription, load_machine, resolve_machine
from meshcc.sim.target.placement import Shape, convert_to_shape
from meshcc.sim.target.records import serialize
lazy from meshcc.runtime.observers.report.page import render_report
lazy from meshcc.sim.target.migrations import is_former_machine_value

Size = SupportsIndex | tuple[SupportsIndex, ...]


def _check_machine(image_machine: Machine, device_machine: Machine) -> None:
    """A key may differ only where a release has changed its built-in value. Kernels keep their image's costs."""
    built_in = serialize(load_machine())
    device_values = serialize(device_machine)
    for key, image_value in serialize(image_machine).items():
        device_value = device_values[key]
        if image_value == device_value:
            continue
        values = {image_value, device_value} - {built_in[key]}
        if not any(is_former_machine_value(key, value) for value in values):
            raise ValueError(f"the image is for another machine: its {key} is {image_value!r}, not {device_value!r}")


class _Allocation:
    """The memory of an array and its slices. It is freed with the last of them."""

    def __init__(self, device: Device, data: Bytes, variable: Segment | None = None) -> None:
        self.device = device
        self.data = data
        self.segment = variable  # an array gets one when it is first used
        self._is_variable = variable is not None

    def __del__(self) -> None:
        if self.segment and not self._is_variable:
            self.device._unreachable.append(self.segment)

    def charge_copy(self, kind: str, size: int) -> None:
        self.device._charge_copy(kind, size, self.segment)

    def set_layout(self, layout: ExplicitLayout) -> None:
        self.device._set_layout(self, layout)

    def get_segment(self, context: Context) -> Segment:
        if self.segment is None:
            self.segment = context.buffers.allocate(len(self.data), "device", memory=self.data)
            context.record_write(self.segment, 0, len(self.data))
        return self.segment


def _create_tracer(trace: bool | Region) -> Tracer | None:
    if isinstance(trace, bool):
        return Tracer(None) if trace else None
    match trace:
        case [x, y, width, height] if min(x, y) >= 0 and min(width, height) >= 1:
            return Tracer((operator.index(x), operator.index(y), operator.index(width), operator.index(height)))
        case _:
            raise ValueError(f"trace must be True, or the (x, y, width, height) of a rectangle of PEs, not {trace!r}")


class Device:
    """A simulated mesh. It is the machine of the first image that it loads, unless `machine` describes one."""

    def __init__(
        self,
        machine: MachineDescription | None = None,
        *,
        engine: str = "jit",
        threads: int | None = None,
        max_cycles: int | None = None,
        gpu: str | os.PathLike[str] = DEFAULT_GPU,
        profile: bool = False,
        trace: bool | Region = False,
    ) -> None:
        if engine not in ENGINES:
            raise ValueError(f"the engine must be one of {', '.join(ENGINES)}, not {engine!r}")
        self._options = engine, threads, max_cycles
        self._gpu = load_gpu(os.fspath(gpu))
        self._profiler = Profiler() if profile else None
        self._tracer = _create_tracer(trace)
        self._context = self._create_context(resolve_machine(machine)) if machine else None
        self._early_copies: list[tuple[str, int]] = []
        self._unreachable: list[Segment] = []  # freed at the next launch, since a finaliser may run during one

    def _create_context(self, machine: Machine) -> Context:
        context = Context(machine, *self._options)
        context.gpu = self._gpu
        context.observers += filter(None, (self._profiler, self._tracer))
        return context

    def _get_context(self) -> Context:
        """A device without a machine has done nothing yet, so an empty context describes it."""
        return self._context or self._create_context(load_machine())

    @property
    def machine(self) -> dict[str, Any]:
        """Every key of its machine, as `Device` and the compiler take them."""
        return serialize(self._get_context().machine)

    @property
    def launches(self) -> list[LaunchRecord]:
        return self._context.launches if self._context else []

    @property
    def copies(self) -> list[CopyRecord]:
        return self._context.copies.records if self._context else []

    def statistics(self) -> dict[str, Any]:
        """Returns what `meshrun --stats` writes."""
        return self._get_context().build_statistics()

    def remarks(self) -> str:
        """Returns what `meshrun --remarks` prints about the accesses."""
        return "".join(f"{line}\n" for line in format_remarks(self.launches))

    def advice(self) -> list[str]:
        """Returns up to three suggestions that may shorten the run."""
        return compute_advice(self._get_context())

    def report(self) -> Report:
        """Returns what `meshrun --report` writes. Its maps, routes and source need `profile=True`."""
        return Report(render_report(self._get_context(), self._profiler, "Python"))

    def save_trace(self, path: str | os.PathLike[str]) -> None:
        """Writes what `meshrun --trace` does."""
        if self._tracer is None:
            raise ValueError("this device keeps no trace; make it with Device(trace=True)")
        write_atomically(os.fspath(path), self._tracer.format_trace(self._get_context()).encode())

    def load(self, image: Image | str | os.PathLike[str]) -> Kernels:
        image = image if isinstance(image, Image) else read_image(os.fspath(image))
        if self._context is None:
            self._context = self._create_context(image.machine)
            for kind, size in self._early_copies:
                self._charge_copy(kind, size)
        _check_machine(image.machine, self._context.machine)
        if image.checked:
            start_checking(self._context)
        return Kernels(self, self._context.loader.load(image))

    def to_device(self, values: ArrayLike) -> DeviceArray:
        source = np.asarray(values)
        array = self._allocate_array(source.shape, source.dtype.newbyteorder("="))
        array.copy_from(source)
        return array

    def zeros(self, shape: int | tuple[int, ...], dtype: DTypeLike = np.float32) -> DeviceArray:
        array = self._allocate_array(shape, np.dtype(dtype))  # pyright: ignore[reportUnknownArgumentType]
        self._charge_copy("fill", array.nbytes)
        return array

    def synchronize(self) -> None:
        """Raises the device's fault, if it has one."""
        if self._context:
            self._context.raise_if_faulted()

    def _allocate_array(self, shape: int | tuple[int, ...], dtype: np.dtype[Any]) -> DeviceArray:
        if dtype.hasobject or not dtype.itemsize:
            raise TypeError(f"a device array cannot hold {dtype}")
        elements = np.broadcast_to(np.zeros((), dtype.base), shape)
        size = elements.size * dtype.itemsize
        storage = np.ndarray(elements.shape, dtype, allocate_zeros(size)) if is_large(size) else np.zeros(shape, dtype)
        return DeviceArray(_Allocation(self, storage.reshape(-1).view(np.uint8)), storage)

    def _charge_copy(self, kind: str, size: int, segment: Segment | None = None) -> None:
        self.synchronize()
        if self._context is None:
            self._early_copies.append((kind, size))
        elif kind == "fill":
            self._context.copies.charge_on_mesh(kind, size)
        else:
            self._context.copies.charge_copy(kind, size, layout=segment.layout if segment else None)
            if segment and kind == "to_device":
                self._context.invalidate_replicas(segment)

    def _convert_argument(self, context: Context, value: object) -> object:
        if not isinstance(value, DeviceArray):
            return value
        allocation = value._memory
        if not isinstance(allocation, _Allocation) or allocation.device is not self:
            raise TypeError(f"{value!r} is on another device")
        return Pointer(make_pointer(allocation.get_segment(context).number) + value._get_offset(), value.dtype)

    def _set_layout(self, allocation: _Allocation, layout: ExplicitLayout) -> None:
        self.synchronize()
        if self._context is None:
            raise ValueError("a layout needs a mesh: load an image first, or give the device a machine")
        self._context.set_layout(allocation.get_segment(self._context), layout)

    def _launch(
        self, module: Module, kernel: Kernel, shapes: tuple[Shape, Shape, int], values: tuple[object, ...]
    ) -> None:
        context = self._context
        assert context
        while self._unreachable:
            context.free(self._unreachable.pop())
        arguments = pack_arguments(kernel, [self._convert_argument(context, value) for value in values])
        context.launch(module, kernel, shapes[0], shapes[1], arguments, shapes[2])
        if output := context.take_output():
            sys.stdout.write(output.decode(errors="replace"))
        context.raise_if_faulted()


class Launcher:
    """`kernel[grid, block](arguments)`, or `kernel[grid, block, shared_bytes](arguments)`."""

    def __init__(self, device: Device, module: Module, kernel: Kernel) -> None:
        self._device = device
        self._module = module
        self._kernel = kernel

    def __repr__(self) -> str:
        return f"<kernel {self._kernel.signature}>"

    def __call__(self, *_: object) -> None:
        raise TypeError(f"give the launch's shape first: kernels[{self._kernel.name!r}][grid, block](...)")

    def __getitem__(self, configuration: tuple[Size, Size] | tuple[Size, Size, int]) -> Callable[..., None]:
        if type(configuration) is not tuple or len(configuration) not in (2, 3):
            raise TypeError("a launch is kernel[grid, block] or kernel[grid, block, shared_bytes]")
        grid, block, *rest = configuration
        shared_bytes, _, _ = convert_to_shape(rest[0] if rest else 0, "shared memory's size")
        shapes = convert_to_shape(grid, "grid"), convert_to_shape(block, "block"), shared_bytes
        if shared_bytes < 0:
            raise ValueError("the shared memory's size cannot be negative")
        return lambda *values: self._device._launch(self._module, self._kernel, shapes, values)


class Kernels(Mapping[str, Launcher]):
    """The kernels of a loaded image, by name."""

    def __init__(self, device: Device, module: Module) -> None:
        self._device = device
        self._module = module
        self._launchers = {kernel.name: Launcher(device, module, kernel) for kernel in module.image.kernels}

    def __getitem__(self, name: str) -> Launcher:
        if name not in self._launchers:
            raise KeyError(f"no kernel is called '{name}'{suggest_name(name, self)} (there are: {', '.join(self)})")
        return self._launchers[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._launchers)

    def __len__(self) -> int:
        return len(self._launchers)

    def variable(self, name: str, dtype: DTypeLike) -> DeviceArray:
        """A `__device__` or `__constant__` variable, as a flat array."""
        names = [global_variable.name for global_variable in self._module.image.global_variables]
        if name not in names:
            raise KeyError(f"no variable is called '{name}'{suggest_name(name, names)}")
        segment = self._module.variable_segments[names.index(name)]
        return DeviceArray(_Allocation(self._device, segment.data, segment), segment.data.view(dtype))
