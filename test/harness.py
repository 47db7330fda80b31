"""Builds and runs programs: through the commands, or in this process on both engines."""

import json
import os
import re
import shlex
import subprocess
import sys
from copy import replace
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

from meshcc.compiler.driver import Compilation, InspectionOptions, run_with_deep_stack
from meshcc.compiler.frontend import build as frontend
from meshcc.compiler.frontend.clang import SourceFlags
from meshcc.compiler.frontend.sources import Sources
from meshcc.compiler.settings import Settings
from meshcc.runtime import Device, DeviceFault
from meshcc.runtime.variants import SPECIALIZATION_FAILURE
from meshcc.sim.jit.host import compiled_program
from meshcc.sim.target.machine import apply_settings, load_machine
from meshcc.sim.target.placement import convert_to_shape

ROOT = Path(__file__).resolve().parents[1]
PROGRAMS = ROOT / "test" / "programs"
ENGINES = ("jit", "interp")
LOCALITY = (
    *("forward-tiles", "warps-to-barriers", "shared-to-exchange", "reduce-atomics", "shuffles-to-shifts"),
    *("remove-barriers", "keep-in-registers", "layout-hints", "overlap-loads"),
)
TOOLS = Path(sys.executable).parent
ENVIRONMENT = {"PATH": f"{TOOLS}{os.pathsep}{os.environ['PATH']}"}


def run_command(tool, *arguments, status=0, env=None, **options):
    """A `status` of None accepts any exit status."""
    result = subprocess.run(
        [tool, *map(str, arguments)],
        capture_output=True,
        text=True,
        errors="replace",
        timeout=280,
        env=os.environ | ENVIRONMENT | (env or {}),
        **options,
    )
    assert status is None or result.returncode == status, f"{tool} exited {result.returncode}:\n{result.stderr}"
    assert "Traceback" not in result.stderr or "--traceback" in arguments, result.stderr
    assert SPECIALIZATION_FAILURE not in result.stderr, result.stderr
    return result


def meshcc(*arguments, **options):
    return run_command("meshcc", *arguments, **options)


def meshrun(*arguments, **options):
    return run_command("meshrun", *arguments, **options)


def read_directive(source, name):
    """Returns the words after `// NAME:` in a test program."""
    match = re.search(rf"^// {name}: (.*)", Path(source).read_text(), re.MULTILINE)
    return shlex.split(match[1]) if match else []


@dataclass
class Run:
    stdout: str
    stderr: str
    stats: dict

    @property
    def launches(self):
        return self.stats["launches"]


def run_image(image, *flags, arguments=(), status=0, **options):
    stats = Path(image).with_suffix(".json")
    result = meshrun(*flags, "--stats", stats, image, *arguments, status=status, **options)
    return Run(result.stdout, result.stderr, json.loads(stats.read_text()))


def run_on_both(image, *flags, same_counters=True, **options):
    fast, reference = (run_image(image, "--engine", engine, *flags, **options) for engine in ENGINES)
    assert fast.stdout == reference.stdout
    assert not same_counters or (fast.stderr, fast.stats) == (reference.stderr, reference.stats)
    return fast


def mark_slow_unless(is_quick, *values, id):
    return pytest.param(*values, id=id, marks=() if is_quick else pytest.mark.slow)


def create_machine(changes):
    return apply_settings(load_machine(), {key: str(value) for key, value in changes.items()})


def build_image(source, block=None, machine=None, fused=True, remarks=False, at_launch=True, **settings):
    """`machine` holds changes to wse2. Without `at_launch`, only ahead-of-time variants can run."""
    blocks = (convert_to_shape(block, "block"),) if block else ()
    texts = {"test.cu": source}
    built = frontend.build_program(["test.cu"], SourceFlags(fused=fused), Sources(texts))
    compilation = Compilation(
        Settings(create_machine(machine or {}), blocks=blocks, **settings), texts, InspectionOptions(remarks)
    )
    image = run_with_deep_stack(lambda: compilation.compile_to_image(compilation.import_build(built)))
    return image if at_launch else replace(image, kernel_irs=())


def force_lockstep():
    """The JIT otherwise compiles for lockstep only after a kernel has run for long."""
    return mock.patch.object(compiled_program, "WORK_BEFORE_LOCKSTEP", 0)


def launch_on(engine, image, grid, block, *arguments, kernel=None, shared=0, **options):
    """Returns the arrays among `arguments` as the kernel left them, and the launch's record."""
    device = Device(engine=engine, **options)
    kernels = device.load(image)
    values = [device.to_device(item) if isinstance(item, np.ndarray) else item for item in arguments]
    kernels[kernel or next(iter(kernels))][grid, block, shared](*values)
    return [item.to_numpy() for item in values if hasattr(item, "to_numpy")], device.launches[-1]


def launch_on_both(image, grid, block, *arguments, **options):
    """Like `launch_on`, on both engines, which must agree on every bit and every counter."""
    (arrays, record), (expected, reference) = (launch_on(e, image, grid, block, *arguments, **options) for e in ENGINES)
    for actual_array, expected_array in zip(arrays, expected, strict=True):
        np.testing.assert_array_equal(actual_array.view(np.uint8), expected_array.view(np.uint8))
    assert record.as_dict() == reference.as_dict()
    return arrays, record


def capture_fault(image, grid, block, *arguments, **options):
    """Returns the fault of a launch, whose message must be the same on both engines."""
    faults = []
    for engine in ENGINES:
        try:
            launch_on(engine, image, grid, block, *arguments, **options)
        except DeviceFault as fault:
            faults.append(fault)
    assert len(faults) == len(ENGINES), "an engine did not fault"
    assert str(faults[0]) == str(faults[1])
    return faults[0]
