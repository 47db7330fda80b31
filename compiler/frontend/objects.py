"""Compiles source files to native objects, and the device's side of CUDA files to units."""

import hashlib
import json
import os
import re
import sysconfig
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from copy import replace
from dataclasses import dataclass
from pathlib import Path

from meshcc.compiler.frontend import textures, toolchain
from meshcc.compiler.frontend.architectures import generate_record_directives, select_target
from meshcc.compiler.frontend.clang import Language, SourceFlags, get_device_flags, get_host_flags, run_clang
from meshcc.compiler.frontend.default_stream import has_per_thread_stream, redirect_default_stream
from meshcc.compiler.frontend.host_ir import KEY_PLACEHOLDER, finish_host_ir, format_module_asm
from meshcc.compiler.frontend.launches import find_kernel_stubs, find_launches
from meshcc.compiler.frontend.managed_variables import find_managed_variables, relocate_managed_addresses
from meshcc.compiler.frontend.optional_headers import find_missing_headers
from meshcc.compiler.frontend.sources import Sources
from meshcc.compiler.frontend.toolkit import find_called_client_parts, find_toolkit
from meshcc.compiler.frontend.units import (
    Unit,
    find_device_symbols,
    generate_embedding_directives,
    generate_symbol_directives,
)
from meshcc.compiler.settings import Settings
from meshcc.sim.support.errors import InputError
from meshcc.sim.support.options import count_available_cores
from meshcc.sim.target.image import Source

RUNNER = os.path.join(sysconfig.get_path("scripts"), "meshrun")


@dataclass(frozen=True)
class CompiledSource:
    """A source file that clang has accepted. Its scratch files start with `stem`."""

    name: str
    stem: Path
    host_ir: str
    unit: Unit | None

    @property
    def has_main(self) -> bool:
        return re.search(r"^define [^@]*@main\(", self.host_ir, re.MULTILINE) is not None


def _compile_to_ir(
    name: str, flags: SourceFlags, step: Sequence[str], output: Path, sources: Sources
) -> tuple[str, list[str]]:
    try:
        files = run_clang(name, flags, step, output, sources)
    except InputError as error:
        includes = [f"--include={header}" for header in find_missing_headers(str(error))]
        if set(includes) <= set(step):
            raise
        return _compile_to_ir(name, flags, [*step, *includes], output, sources)
    return output.read_text("utf-8", "surrogateescape"), files


def _build_host_flags(name: str, flags: SourceFlags, stem: Path, extra: Sequence[str]) -> list[str]:
    language = flags.get_language(name)
    step = [*get_host_flags(language, flags), "-S", "-emit-llvm", *extra]
    if language is Language.CUDA:
        placeholder = stem.with_suffix(".key")
        placeholder.write_text(KEY_PLACEHOLDER + "\0")
        step += ["-Xclang", "-fcuda-include-gpubinary", "-Xclang", str(placeholder)]
    return step


def _create_unit(name: str, flags: SourceFlags, device_ir: str, host_ir: str, texts: dict[str, str]) -> Unit:
    mentioned = {os.path.basename(path) for path in re.findall(r'DIFile\(filename: "([^"]*)"', device_ir)}
    # LLVM escapes what is not ASCII, so a file with such a name is kept in any case.
    sources = [
        Source(path, text) for path, text in texts.items() if os.path.basename(path) in mentioned or not path.isascii()
    ]
    # The program's own text decides the key, and not where the headers of meshcc and of the system are.
    identity = name, flags.macros, flags.targets, flags.float_mode, list(texts.values())
    key = hashlib.sha256(repr(identity).encode(errors="replace"))
    return Unit(
        name,
        key.hexdigest()[: len(KEY_PLACEHOLDER)],
        textures.convert_references_to_constants(device_ir),
        tuple(sources),
        tuple(find_kernel_stubs(host_ir)),
        tuple(find_launches(host_ir)),
        flags.relocatable,
        flags.fused,
        flags.float_mode,
    )


@dataclass(frozen=True)
class _CompileJob:
    """Each side returns its IR, and the files that it read."""

    name: str
    stem: Path
    device: Future[tuple[str, list[str]]] | None
    host: Future[tuple[str, list[str]]]

    def wait_for_result(self, flags: SourceFlags, sources: Sources) -> CompiledSource:
        if self.device is None:
            host_ir, _ = self.host.result()
            return CompiledSource(self.name, self.stem, host_ir, None)
        device_ir, device_files = self.device.result()
        host_ir, host_files = self.host.result()
        texts = {path: sources.get_text(path) for path in (*device_files, *host_files)}
        return CompiledSource(self.name, self.stem, host_ir, _create_unit(self.name, flags, device_ir, host_ir, texts))


def compile_sources(
    names: Sequence[str], flags: SourceFlags, sources: Sources, scratch: Path, host_extra: Sequence[str] = ()
) -> list[CompiledSource]:
    """Every file, and both sides of each, are compiled at once. `host_extra` has flags for the host's side alone."""
    with ThreadPoolExecutor(count_available_cores()) as pool:

        def start_job(name: str, stem: Path) -> _CompileJob:
            device = None
            if flags.get_language(name) is Language.CUDA:
                device = pool.submit(
                    _compile_to_ir, name, flags, get_device_flags(flags), stem.with_suffix(".device"), sources
                )
            host_step = _build_host_flags(name, flags, stem, host_extra)
            host = pool.submit(_compile_to_ir, name, flags, host_step, stem.with_suffix(".host"), sources)
            return _CompileJob(name, stem, device, host)

        jobs = [start_job(name, scratch / f"source{number}") for number, name in enumerate(names)]
        return [job.wait_for_result(flags, sources) for job in jobs]


def write_object(
    source: CompiledSource, flags: SourceFlags, shares_variables: bool, directives: Sequence[str] = ()
) -> Path:
    ir = redirect_default_stream(source.host_ir) if has_per_thread_stream(flags.macros) else source.host_ir
    if source.unit:
        exported = find_device_symbols(source.unit.ir)[0] if shares_variables else set[str]()
        ir = finish_host_ir(ir, source.unit.key, exported)
        ir += format_module_asm([*generate_symbol_directives(source.unit.ir), *directives])
    if source.unit or flags.targets:
        stubs = [stub for stub, _ in source.unit.stubs] if source.unit else []
        ir += format_module_asm(generate_record_directives(select_target(flags.targets), stubs))
    text = source.stem.with_suffix(".ll")
    result = source.stem.with_suffix(".o")
    text.write_text(ir, "utf-8", "surrogateescape")
    level = [flag for flag in flags.host if re.fullmatch(r"-O\w*", flag)]
    code_only = ["-O2", *level, "-fPIC", "-w", "-Xclang", "-disable-llvm-passes"]
    if managed_names := find_managed_variables(source.host_ir):
        listing = source.stem.with_suffix(".s")
        toolchain.run_or_raise(
            [*toolchain.get_clang_command(), *code_only, "-fno-verbose-asm", "-S", text, "-o", listing]
        )
        relocated = relocate_managed_addresses(listing.read_text("utf-8", "surrogateescape"), managed_names)
        listing.write_text(relocated, "utf-8", "surrogateescape")
        text = listing
    toolchain.run_or_raise([*toolchain.get_clang_command(), *code_only, "-c", text, "-o", result])
    return result


def write_standalone_object(source: CompiledSource, flags: SourceFlags, settings: Settings) -> Path:
    """Writes the object for `-c`. It holds its unit and the libraries that it needs, so that any linker can take it."""
    toolkit = find_toolkit()
    directives: list[str] = []
    companions: list[Path] = []
    if source.unit:
        directives += generate_embedding_directives(
            replace(source.unit, settings=settings), source.stem.with_suffix(".unit")
        )
        directives += [".pushsection .rodata", ".weak __mesh_runner", "__mesh_runner:"]
        directives += [f".asciz {json.dumps(RUNNER, ensure_ascii=False)}", ".popsection"]
        companions += [toolkit.client, *map(toolkit.get_client_part, find_called_client_parts(source.host_ir))]
    if "@__kmpc_" in source.host_ir:
        companions.append(toolkit.openmp)
    own = write_object(source, flags, flags.relocatable, directives)
    merged = source.stem.with_suffix(".merged")
    if not companions:
        return own
    toolchain.run_or_raise([*toolchain.get_zig_command("ld.lld"), "-r", own, *companions, "-o", merged])
    return merged
