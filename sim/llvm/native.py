"""Compiles LLVM IR to machine code for this host, with a disk cache."""

# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false
import functools
import itertools
import os
import subprocess
import sys
from collections.abc import Callable, Iterable
from typing import Any

import llvmlite
import llvmlite.binding as llvm

from meshcc.sim.support.cache import get_or_compute
from meshcc.sim.support.errors import InputError

_CPU_PROBE = """
import sys
import llvmlite.binding as llvm
llvm.initialize_native_target()
llvm.initialize_native_asmprinter()
machine = llvm.Target.from_default_triple().create_target_machine(sys.argv[1])
machine.emit_object(llvm.parse_assembly("define void @f() { ret void }"))
"""
_library_numbers = itertools.count()


class NativeError(Exception):
    """LLVM could not parse, verify or link a module."""


def _check_cpu(cpu: str) -> None:
    """LLVM aborts on an unknown processor name, so a subprocess tries `cpu` first."""

    def try_cpu() -> bytes:
        if subprocess.run([sys.executable, "-P", "-c", _CPU_PROBE, cpu], capture_output=True, check=False).stderr:
            raise InputError(
                f"error: MESHCC_HOST_CPU is '{cpu}', which LLVM does not know as a processor of this host's kind"
            )
        return b""

    get_or_compute(repr((llvmlite.__version__, _CPU_PROBE, cpu)).encode(), try_cpu)


@functools.cache
def _get_host_cpu() -> tuple[str, str]:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    if cpu := os.environ.get("MESHCC_HOST_CPU"):
        _check_cpu(cpu)
        return cpu, ""
    return llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()


def _create_target_machine() -> Any:
    cpu, features = _get_host_cpu()
    return llvm.Target.from_default_triple().create_target_machine(cpu, features, 2, reloc="pic", codemodel="small")


@functools.cache
def _get_linker() -> Any:
    return llvm.create_lljit_compiler(_create_target_machine(), use_jit_link=True, suppress_errors=True)


def compile_object(text: str) -> bytes:
    """The engine's code is already vectorized, so a short list of passes suffices."""
    machine = _create_target_machine()
    try:
        module = llvm.parse_assembly(text)
        module.triple = machine.triple
        module.data_layout = str(machine.target_data)
        module.verify()
    except RuntimeError as error:
        raise NativeError(str(error)) from None
    builder = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=2))
    passes = llvm.create_new_module_pass_manager()
    passes.add_sroa_pass()
    passes.add_simplify_cfg_pass()
    passes.add_instruction_combine_pass()
    passes.add_aggressive_dce_pass()
    passes.add_simplify_cfg_pass()
    passes.run(module, builder)
    return machine.emit_object(module)


def get_cached_object(key: bytes, compute: Callable[[], bytes]) -> bytes:
    """Returns the object code that `compute` gives for this host."""
    return get_or_compute(repr((llvmlite.__version__, _get_host_cpu())).encode() + key, compute)


class Library:
    """Linked machine code, which lives as long as this object."""

    def __init__(self, code: bytes, exports: Iterable[str]) -> None:
        builder = llvm.JITLibraryBuilder().add_object_img(code).add_current_process()
        for name in exports:
            builder.export_symbol(name)
        try:
            self._linked: Any = builder.link(_get_linker(), f"library{next(_library_numbers)}")
        except RuntimeError as error:
            raise NativeError(str(error)) from None

    def get_address(self, name: str) -> int:
        return self._linked[name]
