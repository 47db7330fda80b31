"""The process that specializes kernels at their launch. It answers each line of its input with one line."""

import contextlib
import gc
import io
import os
import sys
from copy import replace

from xdsl.dialects.builtin import StringAttr

from meshcc.compiler.driver import PIPELINE, Compilation, InternalError, run_with_deep_stack
from meshcc.compiler.embedded_ir import select_remaining_passes
from meshcc.compiler.frontend.build import Build
from meshcc.compiler.ir.parsing import print_module
from meshcc.compiler.pipeline import PipelineError, get_default_pipeline
from meshcc.compiler.settings import Settings
from meshcc.dialects import mesh
from meshcc.sim.support.errors import InputError, describe_os_error
from meshcc.sim.support.processes import clean_up_on_signals
from meshcc.sim.target.container import encode_image
from meshcc.sim.target.requests import InstanceRequest, VariantReply, VariantRequest, decode_request, encode_message
lazy from meshcc.compiler.frontend.instances import compile_instance_unit

_PREFACE = "// A variant as its launch specialised it. `meshcc FILE.mlir -S` runs the passes of mesh.pipeline again.\n"


def _compile_variant(request: VariantRequest) -> VariantReply:
    kernel_ir = request.kernel_ir
    settings = Settings(
        level=kernel_ir.level, passes=kernel_ir.passes, disabled=kernel_ir.disabled_passes, plugins=request.plugins
    )
    compilation = Compilation(settings, {})
    module = compilation.parse_ir("the image's IR", kernel_ir.text)
    compilation.configure(module, request.machine)
    for kernel in mesh.iterate_kernels(module):
        blocks = (request.block,) if request.block else ()
        kernel.info = mesh.KernelAttr(
            replace(
                kernel.info.data,
                block_shapes=blocks,
                allows_any_block=not blocks,
                specialization=request.specialization,
            )
        )
    steps = compilation.select_passes(module)
    if kernel_ir.passes is None:
        steps = select_remaining_passes(steps, kernel_ir.is_deferred)
    required = set(get_default_pipeline(0))
    optional = [index for index, step in enumerate(steps) if step.partition("{")[0] not in required]
    optional_passes = tuple(steps[index] for index in optional)
    if request.optional_pass_count is not None:
        skipped = optional[request.optional_pass_count :]
        steps = [step for index, step in enumerate(steps) if index not in skipped]
    split = steps.index("specialize") + 1 if "specialize" in steps else 0
    rest = steps[split:]
    compilation.run_passes(module, steps[:split])
    ir = ""
    if request.include_ir:
        module.attributes[PIPELINE] = StringAttr(",".join(rest))
        ir = _PREFACE + print_module(module, locations=True)
        del module.attributes[PIPELINE]
    compilation.run_passes(module, rest)
    if request.include_ir:
        ir += "\n// What they made of it:\n"
        ir += "".join(f"// {line}\n" for line in print_module(module, locations=False).splitlines())
    image = compilation.emit_program(module)
    # The runtime has the text of the sources, and what is on the disk now may be something else.
    sources = tuple(replace(source, text="") for source in image.sources)
    return VariantReply(encode_image(replace(image, sources=sources)), ir, optional_passes=optional_passes)


def _instantiate_template(request: InstanceRequest) -> VariantReply:
    compilation = Compilation(Settings(machine=request.machine, checked=request.checked), {})
    module = compilation.import_build(Build(b"", (compile_instance_unit(request.instance, request.files),), ()))
    return VariantReply(encode_image(compilation.compile_to_image(module, is_jit_only=True)))


def _handle_request(request: VariantRequest | InstanceRequest) -> VariantReply:
    with contextlib.redirect_stderr(io.StringIO()) as messages:
        try:
            if isinstance(request, InstanceRequest):
                reply = run_with_deep_stack(lambda: _instantiate_template(request))
            else:
                reply = run_with_deep_stack(lambda: _compile_variant(request))
        except (InputError, InternalError, PipelineError) as error:
            return VariantReply(error=str(error).partition("\n")[0])
        except OSError as error:
            return VariantReply(error=describe_os_error(error))
    return replace(reply, remarks=tuple(line for line in messages.getvalue().splitlines() if "remark: " in line))


def main() -> None:
    gc.disable()  # nearly all that a compilation makes stays live until its end
    with clean_up_on_signals(), os.fdopen(os.dup(sys.stdout.fileno()), "wb") as replies:
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # a loaded pass may print
        for line in sys.stdin.buffer:
            replies.write(encode_message(_handle_request(decode_request(line))))
            replies.flush()
            gc.collect()
    os._exit(0)


if __name__ == "__main__":
    main()
