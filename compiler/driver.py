"""The device's side of one compilation: units or IR in, passes, and IR or an image out."""

import math
import sys
import threading
import time
from collections.abc import Callable, Generator, Sequence
from contextlib import contextmanager
from copy import replace
from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp, StringAttr

from meshcc.compiler.backend.emit import emit_image
from meshcc.compiler.diagnostics import CompileError
from meshcc.compiler.embedded_ir import defer_library_kernels, extract_kernel_irs, select_remaining_passes
from meshcc.compiler.frontend.build import Build
from meshcc.compiler.ir import cfg
from meshcc.compiler.ir.parsing import parse_module, print_module
from meshcc.compiler.pipeline import PassRegistry, get_default_pipeline, load_passes, make_context
from meshcc.compiler.settings import DEFAULT_LEVEL, Settings
from meshcc.compiler.verify import verify_module
from meshcc.dialects import mesh
from meshcc.sim.support.errors import InputError
from meshcc.sim.target.image import Image, KernelIr
from meshcc.sim.target.machine import Machine, load_machine
from meshcc.sim.target.placement import format_shape
lazy from meshcc.compiler.frontend.importer.program import import_units

PIPELINE = "mesh.pipeline"  # the attribute of a saved variant that lists the passes which remain to be run on it
_HOST = "mesh.host"  # the attribute of a module that holds the host program, in the output of --emit-ir
_STACK_BYTES = 512 << 20
_RECURSION_LIMIT = 100_000


class InternalError(RuntimeError):
    """A fault in meshcc itself, or in a loaded pass."""

    def __init__(self, stage: str, cause: Exception) -> None:
        super().__init__(f"internal error in {stage}: {type(cause).__name__}: {cause}")


@dataclass(frozen=True)
class InspectionOptions:
    """The flags that print or verify a compilation, and change nothing in it."""

    remarks: bool = False
    verify_each: bool = False
    should_dump: Callable[[str], bool] = lambda _: False  # whether to print the IR after a pass


QUIET = InspectionOptions()


def run_with_deep_stack[Result](work: Callable[[], Result]) -> Result:
    """Runs `work` in a thread with a large stack. Analyses recurse once per operation of a chain, such as a
    long sum.
    """
    outcome: list[Result] = []
    errors: list[BaseException] = []

    def run_work() -> None:
        try:
            outcome.append(work())
        except BaseException as error:
            errors.append(error)

    limit = sys.getrecursionlimit()
    size = threading.stack_size(_STACK_BYTES)
    sys.setrecursionlimit(max(limit, _RECURSION_LIMIT))
    try:
        thread = threading.Thread(target=run_work, daemon=True)
        thread.start()
        thread.join()
    finally:
        threading.stack_size(size)
    sys.setrecursionlimit(limit)
    if errors:
        raise errors[0]
    return outcome[0]


class Compilation:
    """`texts` has the source files that are not to be read from disk."""

    def __init__(self, settings: Settings, texts: dict[str, str], inspection: InspectionOptions = QUIET) -> None:
        self.settings = settings
        self.texts = texts
        self.inspection = inspection
        self.context = make_context()
        self.timings: list[tuple[str, float]] = []
        self._loaded = {name: factory for plugin in settings.plugins for name, factory in load_passes(plugin).items()}
        self.registry = PassRegistry()
        self.registry.factories |= self._loaded
        self._host = mesh.Host()
        self._kernel_irs: list[KernelIr] = []

    @contextmanager
    def _enter_stage(self, name: str, title: str) -> Generator[None]:
        started = time.perf_counter()
        try:
            yield
        except CompileError as error:
            raise InputError(error.render_messages(self.texts)) from None
        except InputError, MemoryError, OSError:
            raise
        except Exception as error:
            raise InternalError(title, error) from error
        self.timings.append((name, time.perf_counter() - started))

    def _inspect_after_pass(self, name: str, module: ModuleOp) -> None:
        if self.inspection.should_dump(name):
            print(
                f"// -----// IR Dump After {name} //----- //\n{print_module(module, locations=False)}", file=sys.stderr
            )
        if self.inspection.verify_each:
            try:
                verify_module(module)
            except CompileError as error:
                raise InternalError(f"pass '{name}'", error) from error

    # Getting a module.

    def import_build(self, build: Build) -> ModuleOp:
        with self._enter_stage("frontend", "the frontend"):
            module, bindings = import_units(build.units, self.texts)
            self._host = mesh.Host(build.executable, bindings if build.executable else ())
        self.configure(module, self.settings.machine or load_machine())
        self._inspect_after_pass("frontend", module)
        return module

    def parse_ir(self, name: str, text: str) -> ModuleOp:
        """Parses and verifies `text`. The module still needs `configure`."""
        with self._enter_stage("parse", "the parser of IR"):
            module = parse_module(self.context, name, text)
            verify_module(module)
        host = module.attributes.pop(_HOST, None)
        if isinstance(host, mesh.HostAttr):
            self._host = host.data
        return module

    def configure(self, module: ModuleOp, machine: Machine) -> None:
        mesh.set_machine(module, machine)
        if self.settings.checked:
            mesh.set_option(module, mesh.CHECKED)
        if self.inspection.remarks:
            mesh.set_option(module, mesh.REMARKS)
        for shape in self.settings.blocks:
            if math.prod(shape) > machine.pe_count:
                mesh_size = f"the {machine.width} x {machine.height} mesh has {machine.pe_count:,} PEs"
                raise InputError(
                    f"error: a block of {format_shape(shape)} has {math.prod(shape):,} threads, and {mesh_size}"
                )
        for kernel in mesh.iterate_kernels(module):
            blocks = tuple(dict.fromkeys((*kernel.info.data.block_shapes, *self.settings.blocks)))
            kernel.info = mesh.KernelAttr(replace(kernel.info.data, block_shapes=blocks))

    # Passes.

    def _filter_enabled(self, steps: Sequence[str]) -> list[str]:
        return [step for step in steps if step.partition("{")[0] not in self.settings.disabled]

    def select_passes(self, module: ModuleOp | None = None) -> list[str]:
        """Returns the passes of --passes, or those that a saved variant lists, or else the default pipeline."""
        settings = self.settings
        listed = module.attributes.pop(PIPELINE, None) if module else None
        if settings.passes is not None:
            return self._filter_enabled(settings.passes)
        if isinstance(listed, StringAttr) and settings.level is None:
            return self._filter_enabled(listed.data.split(","))
        checked = cfg.is_checked(module) if module else settings.checked
        steps = get_default_pipeline(DEFAULT_LEVEL if settings.level is None else settings.level, checked)
        # Loaded passes go where the IR is in SSA form and specialized, and before anything is lowered.
        position = steps.index("infer-spaces")
        return self._filter_enabled([*steps[:position], *self._loaded, *steps[position:]])

    def run_passes(self, module: ModuleOp, steps: Sequence[str]) -> None:
        for step in self.registry.parse_passes(steps):
            with self._enter_stage(step.name, f"pass '{step.name}'"):
                step.apply(self.context, module)
            self._inspect_after_pass(step.name, module)

    # Results.

    def format_ir(self, module: ModuleOp) -> str:
        if self._host.executable:
            module.attributes[_HOST] = mesh.HostAttr(self._host)
        return print_module(module, locations=True)

    def emit_program(self, module: ModuleOp) -> Image:
        with self._enter_stage("emit", "writing the image"):
            image = emit_image(module, self.texts)
        kernel_irs = tuple(self._kernel_irs)
        plugins = self.settings.plugins if kernel_irs else ()
        return replace(
            image,
            executable=self._host.executable,
            bindings=self._host.bindings,
            kernel_irs=kernel_irs,
            plugins=plugins,
        )

    def _attach_options(self, kernel_ir: KernelIr, explicit_pipeline: Sequence[str] | None) -> KernelIr:
        """Returns `kernel_ir` with the settings that select its remaining passes."""
        if explicit_pipeline is not None:
            return replace(kernel_ir, passes=tuple(select_remaining_passes(explicit_pipeline, kernel_ir.is_deferred)))
        return replace(kernel_ir, level=self.settings.level, disabled_passes=self.settings.disabled)

    def compile_to_image(self, module: ModuleOp, is_jit_only: bool = False) -> Image:
        """With `is_jit_only`, the kernels will be recompiled at their launch, so the ahead-of-time variants are not
        optimized.
        """
        is_explicit = self.settings.passes is not None or PIPELINE in module.attributes
        steps = self.select_passes(module)
        if "select-instructions" not in steps and self.settings.passes is not None:
            # An image needs the lowering passes whatever else is chosen, and they leave alone what is done already.
            steps += self._filter_enabled(get_default_pipeline(0))
        split = steps.index("specialize") if "specialize" in steps else len(steps)
        early = steps.index("inline") if "inline" in steps[:split] else split
        self.run_passes(module, steps[:early])
        with self._enter_stage("deferring", "keeping the libraries' IR"):
            deferred = list(defer_library_kernels(module)) if split < len(steps) else []
        self.run_passes(module, steps[early:split])
        with self._enter_stage("recipes", "keeping the kernels' IR"):
            kernel_irs = {kernel_ir.kernel: kernel_ir for kernel_ir in (*extract_kernel_irs(module), *deferred)}
            self._kernel_irs = [
                self._attach_options(kernel_ir, steps if is_explicit else None) for kernel_ir in kernel_irs.values()
            ]
        if is_jit_only:
            steps = get_default_pipeline(0)
            split = steps.index("specialize")
        self.run_passes(module, steps[split:])
        return self.emit_program(module)
