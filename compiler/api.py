"""Compiling from Python."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import cast

from meshcc.compiler.driver import Compilation, run_with_deep_stack
from meshcc.compiler.frontend.build import build_program
from meshcc.compiler.frontend.clang import SourceFlags
from meshcc.compiler.frontend.sources import Sources
from meshcc.compiler.settings import Settings
from meshcc.sim.support.files import normalize_text, write_atomically
from meshcc.sim.target.container import encode_image
from meshcc.sim.target.image import Image
from meshcc.sim.target.machine import DEFAULT_MACHINE, MachineDescription, resolve_machine
from meshcc.sim.target.placement import convert_to_shape

Path = str | os.PathLike[str]
Block = int | Sequence[int]
Defines = Mapping[str, object] | Iterable[str]


def _format_define_flag(name: str, value: object) -> str:
    if value is None:
        return f"-D{name}"
    if isinstance(value, bool):
        value = int(value)
    return f"-D{name}={value}"


def _format_define_flags(defines: Defines) -> list[str]:
    if isinstance(defines, str):
        raise TypeError("defines must be a mapping, or a list of 'NAME=VALUE'")
    if isinstance(defines, Mapping):
        return [_format_define_flag(name, value) for name, value in cast(Mapping[str, object], defines).items()]
    return [f"-D{definition}" for definition in defines]


def _compile_sources(
    names: list[str],
    texts: dict[str, str],
    block: Block | None,
    defines: Defines | None,
    machine: MachineDescription | None,
    include: Iterable[Path],
    check: bool,
) -> Image:
    resolved_machine = resolve_machine(machine or DEFAULT_MACHINE)
    blocks = () if block is None else (convert_to_shape(block, "block"),)
    if blocks and min(blocks[0]) < 1:
        raise ValueError(f"a block's sizes must be positive, not {block!r}")
    directories = tuple(os.fspath(directory) for directory in include)
    flags = SourceFlags(macros=tuple(_format_define_flags(defines or ())), directories=directories)
    built = build_program(names, flags, Sources(texts))
    compilation = Compilation(
        built.merge_unit_settings(Settings(resolved_machine, checked=check, blocks=blocks)), texts
    )
    return run_with_deep_stack(lambda: compilation.compile_to_image(compilation.import_build(built)))


def compile_file(
    path: Path | Sequence[Path],
    *,
    block: Block | None = None,
    defines: Defines | None = None,
    machine: MachineDescription | None = None,
    include: Iterable[Path] = (),
    check: bool = False,
) -> Image:
    """Compiles one file or several. The options are those of `meshcc`: `--block`, `-D`, `--machine`, `-I` and
    `--check`. Raises InputError, whose text is the diagnostic."""
    paths = [path] if isinstance(path, str | os.PathLike) else path
    return _compile_sources([os.fspath(file) for file in paths], {}, block, defines, machine, include, check)


def compile_source(
    text: str,
    *,
    block: Block | None = None,
    defines: Defines | None = None,
    machine: MachineDescription | None = None,
    include: Iterable[Path] = (),
    check: bool = False,
    name: str = "source.cu",
) -> Image:
    """As `compile_file`, for CUDA in a string. `name` is what diagnostics call it."""
    return _compile_sources([name], {name: normalize_text(text)}, block, defines, machine, include, check)


def save_image(image: Image, path: Path) -> None:
    """Writes a `.pe` file."""
    write_atomically(os.fspath(path), encode_image(image), executable=True)
