"""`meshrun --kernel`: one launch, on numbers and NumPy files from the command line."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from meshcc.runtime.arguments import Pointer, pack_arguments
from meshcc.runtime.context import Context
from meshcc.runtime.modules import Module
from meshcc.sim.support.errors import InputError, UsageError, suggest_name
from meshcc.sim.support.files import is_same_file, read_bytes, write_atomically, write_to_stdout
from meshcc.sim.target.addresses import make_pointer
from meshcc.sim.target.image import Image, Kernel, Parameter
from meshcc.sim.target.placement import Shape, format_shape


def format_kernel_list(image: Image, path: str) -> str:
    """Lists the kernels of `image`, and shows how to launch the first."""
    if not image.kernels:
        return f"{path} has neither a main nor any kernel"
    kernel = image.kernels[0]
    block = next((format_shape(v.placement.block).replace(" x ", ",") for v in kernel.variants if v.placement), "256")
    values = (f"{p.name or 'data'}.npy" if p.kind[0] in "*V" else p.name.upper() or "0" for p in kernel.parameters)
    name = kernel.name if kernel.name.isidentifier() else f"'{kernel.name}'"
    command = f"meshrun --kernel {name} --grid 1 --block {block}{''.join(f' --arg {v}' for v in values)} --out results"
    kernels = "".join(f"  {entry.signature}\n" for entry in image.kernels)
    return f"{path} has no main. Its kernels are:\n{kernels}Launch one like this:\n  {command} {path}"


def find_kernel(image: Image, name: str) -> Kernel:
    kernels = {kernel.name: kernel for kernel in image.kernels}
    if name not in kernels:
        raise UsageError(f"no kernel is called '{name}'{suggest_name(name, kernels)} (there are: {', '.join(kernels)})")
    return kernels[name]


def _load_array(path: str) -> NDArray[Any]:
    try:
        array: Any = np.lib.format.read_array(io.BytesIO(read_bytes(path)), allow_pickle=False)
    except ValueError, SyntaxError, EOFError, MemoryError, OverflowError:
        raise InputError(f"{path}: error: this is not a whole NumPy array of numbers") from None
    return np.array(array, array.dtype.newbyteorder("="), order="C")


def _parse_number(parameter: Parameter, text: str) -> object:
    words = {"true": 1, "false": 0, "null": None}
    if text.lower() in words:
        return words[text.lower()]
    for parse in (lambda: int(text, 0), lambda: int(text), lambda: float(text.removesuffix("f")), lambda: float(text)):
        try:
            return parse()
        except ValueError:
            continue
    raise UsageError(f"'{text}', for '{parameter.name}', is neither a number nor a .npy file")


class SingleLaunch:
    """`texts` are the values of --arg. The arrays are written to `output_directory`, unless the kernel faults."""

    def __init__(self, context: Context, kernel: Kernel, texts: Sequence[str], output_directory: str | None) -> None:
        self._context = context
        self._kernel = kernel
        self._output_directory = output_directory
        self._arrays: dict[Path, NDArray[Any]] = {}
        self._pointers: dict[Path, Pointer] = {}
        expected_count = len(kernel.parameters)
        if len(texts) != expected_count:
            raise UsageError(f"{kernel.signature} takes {expected_count} arguments, and {len(texts)} --arg were given")
        values = list(map(self._parse_argument, kernel.parameters, texts, strict=False))
        try:
            self._arguments = pack_arguments(kernel, values)
        except (TypeError, OverflowError) as error:
            raise UsageError(str(error).replace("a device array", "an array")) from None
        self._targets = self._plan_targets()

    def _parse_argument(self, parameter: Parameter, text: str) -> object:
        if not text.endswith(".npy"):
            return _parse_number(parameter, text)
        if parameter.kind == "V":
            return _load_array(text)
        path = Path(text).resolve()
        if path not in self._arrays:
            array = _load_array(text)
            segment = self._context.buffers.allocate(array.nbytes, "device", text, array.reshape(-1).view(np.uint8))
            self._context.record_write(segment, 0, array.nbytes)
            self._context.copies.charge_copy("to_device", array.nbytes)
            self._arrays[path] = array
            self._pointers[path] = Pointer(make_pointer(segment.number), array.dtype)
        return self._pointers[path]

    def _plan_targets(self) -> dict[Path, Path]:
        """Returns the output file of each array."""
        if not self._output_directory:
            return {}
        targets = {path: Path(self._output_directory, path.name) for path in self._arrays}
        if len(set(targets.values())) < len(targets):
            raise UsageError("two arrays have the same file name, so --out cannot hold both")
        for target in targets.values():
            if any(is_same_file(target, path) for path in self._arrays):
                raise UsageError(f"--out would overwrite the input {target}; choose another directory")
        return targets

    def run(self, module: Module, grid: Shape, block: Shape, shared_bytes: int) -> None:
        context = self._context
        context.launch(module, self._kernel, grid, block, self._arguments, shared_bytes)
        write_to_stdout(context.take_output())
        context.raise_if_faulted()
        for path, target in self._targets.items():
            try:
                target.parent.mkdir(parents=True, exist_ok=True)
            except OSError as error:
                raise InputError(
                    f"{self._output_directory}: error: cannot create the directory: {error.strerror}"
                ) from None
            stream = io.BytesIO()
            np.save(stream, self._arrays[path])
            context.copies.charge_copy("to_host", self._arrays[path].nbytes)
            write_atomically(target, stream.getvalue())
