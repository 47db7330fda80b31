"""Runs cases on the CPU and in several configurations of meshcc, and says where they differ.

Starting a compiler costs more than a small kernel does, so a batch of cases shares one source file.
"""

import contextlib
import ctypes
import io
import itertools
import subprocess
import tempfile
from copy import replace
from pathlib import Path
from unittest import mock

import numpy as np
from harness import create_machine, force_lockstep

from meshcc.compiler.driver import Compilation, run_with_deep_stack
from meshcc.compiler.frontend import build as frontend
from meshcc.compiler.frontend.clang import SourceFlags
from meshcc.compiler.frontend.sources import Sources
from meshcc.compiler.settings import Settings
from meshcc.dialects import mesh
from meshcc.runtime import Device
from meshcc.runtime.planning import serving
from meshcc.sim.target.image import NO_SPECIALIZATION, SpecializationKey

# The engines for each level of optimization.
QUICK = {2: ("interp",)}
THOROUGH = {0: ("jit",), 2: ("interp", "jit", "lockstep", "packet")}
PRELUDE = """#include <mesh.h>
#define DYNAMIC_SHARED(T, name) extern __shared__ T name[]
#define IN_LOCKSTEP
#define BLOCK_RANK (gridDim.x - 1 - blockIdx.x)
"""
CPU_HEADER = Path(__file__).with_name("cuda_on_cpu.h")


def _wrap_in_namespace(number, case):
    return f"namespace case{number} {{\n{case.source}\n}}\n"


def _format_cpu_entry(number, case):
    kinds = ["unsigned *" if isinstance(each, np.ndarray) else "int " for each in case.arguments]
    parameters = ", ".join(f"{kind}a{position}" for position, kind in enumerate(kinds))
    arguments = ", ".join(f"a{position}" for position in range(len(kinds)))
    shapes = ", ".join("{{{}, {}, {}}}".format(*shape) for shape in (case.grid, case.block))
    return f'extern "C" void run{number}({parameters}) {{ launch({shapes}, [&] {{ case{number}::kernel({arguments}); }}); }}\n'


def _compute_expected(cases):
    """The buffers of each case afterwards."""
    results = [case.expected for case in cases]
    wanted = [(number, case) for number, case in enumerate(cases) if case.expected is None]
    if not wanted:
        return results
    source = "".join(_wrap_in_namespace(*each) + _format_cpu_entry(*each) for each in wanted)
    with tempfile.TemporaryDirectory() as directory:
        flags = "-w", "-Wno-narrowing", "-ffp-contract=off", "-shared", "-fPIC", "-include", CPU_HEADER
        subprocess.run(
            ["g++", *flags, "-x", "c++", "-", "-o", f"{directory}/cpu.so"], input=source.encode(), check=True
        )
        library = ctypes.CDLL(f"{directory}/cpu.so")
    for number, case in wanted:
        results[number] = [array.copy() for array in case.list_buffers()]
        library[f"run{number}"](
            *case.substitute_buffers([ctypes.c_void_p(each.ctypes.data) for each in results[number]])
        )
    return results


def _build_specialization(case, offsets):
    arguments = list(zip(offsets, case.substitute_buffers(np.arange(len(case.list_buffers()))), strict=True))
    integers = tuple((offset, 4, value) for offset, value in arguments if isinstance(value, int))
    buffers = tuple((offset, int(value)) for offset, value in arguments if not isinstance(value, int))
    return SpecializationKey(case.grid, integers, buffers)


def _build_image(built, texts, cases, level):
    compilation = Compilation(Settings(create_machine(cases[0].machine), level=level), texts)
    module = compilation.import_build(built)
    for kernel in mesh.iterate_kernels(module):
        info = kernel.info.data
        case = cases[int(info.name.removeprefix("case").removesuffix("::kernel"))]
        blocks = () if case.knowledge == "nothing" else (case.block,)
        facts = _build_specialization(case, info.offsets) if case.knowledge == "launch" else NO_SPECIALIZATION
        kernel.info = mesh.KernelAttr(
            replace(info, block_shapes=blocks, allows_any_block=not blocks, specialization=facts)
        )
    compilation.run_passes(module, compilation.select_passes(module))
    return compilation.emit_program(module)


def _run_case(image, number, case, engine):
    if engine == "lockstep":
        with force_lockstep():
            return _run_case(image, number, case, "jit")
    device = Device(engine=engine, threads=1, max_cycles=case.max_cycles)
    kernel = next(each for each in image.kernels if each.name == f"case{number}::kernel")
    buffers = [device.to_device(array) for array in case.list_buffers()]
    launcher = device.load(replace(image, kernels=(kernel,)))[kernel.name]
    force_replicas = mock.patch.object(serving, "estimate_remote_cycles", return_value=1 << 40)
    # What is not shown is the note that a generic variant runs.
    with (
        contextlib.redirect_stderr(io.StringIO()),
        force_replicas if case.replicates_all else contextlib.nullcontext(),
    ):
        launcher[case.grid, case.block, case.shared_bytes](*case.substitute_buffers(buffers))
    return [buffer.to_numpy() for buffer in buffers], device.launches[-1].as_dict()


def _find_difference(image, number, case, expected, engines):
    counters = []
    for engine in engines:
        try:
            arrays, record = _run_case(image, number, case, engine)
        except Exception as error:
            return f"on {engine}: {type(error).__name__}: {error}"
        for position, (got, wanted) in enumerate(
            list(zip(arrays, expected, strict=True))[: case.compared_buffer_count]
        ):
            if wrong := np.flatnonzero(got != wanted).tolist():
                values = f"{got.flat[wrong[0]]}, not {wanted.flat[wrong[0]]}"
                return f"on {engine}: element {wrong[0]} of buffer {position} is {values}"
        if engine != "packet":
            counters.append(record)
    if not case.ordered and any(each != counters[0] for each in counters):
        return f"the engines count differently: {counters}"
    return None


def _compare_on_one_machine(cases, configurations):
    texts = {"cases.cu": PRELUDE + "".join(itertools.starmap(_wrap_in_namespace, enumerate(cases)))}
    built = frontend.build_program(list(texts), SourceFlags(fused=False), Sources(texts))
    expected = _compute_expected(cases)
    found = [None] * len(cases)
    for level, engines in configurations.items():
        try:
            image = run_with_deep_stack(lambda level=level: _build_image(built, texts, cases, level))
        except Exception as error:
            if len(cases) == 1:
                return [f"at -O{level}: {error}"]
            return [_compare_on_one_machine([case], configurations)[0] for case in cases]
        for number, case in enumerate(cases):
            if not found[number] and (difference := _find_difference(image, number, case, expected[number], engines)):
                found[number] = f"at -O{level} {difference}"
    return found


def find_differences(cases, configurations=THOROUGH):
    """For each case, what went wrong, or None."""
    found = []
    for _, group in itertools.groupby(cases, lambda case: case.machine):
        found += _compare_on_one_machine(list(group), configurations)
    return found
