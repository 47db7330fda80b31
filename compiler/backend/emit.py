"""Emits the image of a module whose registers are allocated."""

from collections.abc import Mapping
from copy import replace

from xdsl.dialects.builtin import FileLineColLoc, LocationAttr, ModuleOp
from xdsl.ir import Block

from meshcc.compiler.backend.allocate_registers import is_allocated
from meshcc.compiler.backend.linearize import UnresolvedInstruction, linearize
from meshcc.compiler.backend.sram import check_sram, compute_stack_bytes
from meshcc.compiler.diagnostics import CompileError, get_location, get_source_text
from meshcc.compiler.ir import cfg
from meshcc.dialects import mesh, pe
from meshcc.sim.target.encoding import Op, count_words, encode_ops
from meshcc.sim.target.image import Image, Kernel, Source, Variant
from meshcc.sim.target.records import RecordError
from meshcc.sim.target.validation import check_image

_Files = dict[str, int]  # the number of each source file in the image


class _VariantCode:
    """The functions of a variant, one after another."""

    def __init__(self, functions: Mapping[str, pe.FunctionOp], files: _Files) -> None:
        self.words = 0
        self.lines: list[tuple[int, int, int]] = []  # the address at which each file and line begins
        self._functions = functions
        self._files = files
        self._items: list[tuple[pe.FunctionOp, UnresolvedInstruction]] = []
        self._addresses: dict[Block | str, int] = {}
        self._current_line: tuple[int, int] | None = None
        for name, function in functions.items():
            self._addresses[name] = self.words
            self._append_function(function)

    def _append_function(self, function: pe.FunctionOp) -> None:
        for item in linearize(function):
            if isinstance(item, Block):
                self._addresses[item] = self.words
            else:
                self._record_line(item.location)
                self._items.append((function, item))
                self.words += count_words(item.op.instruction)

    def _record_line(self, location: LocationAttr) -> None:
        if not isinstance(location, FileLineColLoc):
            return
        file = self._files.setdefault(location.filename.data, len(self._files))
        line = file, location.line.data
        if line != self._current_line:
            self._current_line = line
            self.lines.append((self.words, *line))

    def _resolve_target(self, function: pe.FunctionOp, item: UnresolvedInstruction) -> Op:
        if item.target is None:
            return item.op
        fields = {"target": self._addresses[item.target]}
        if isinstance(item.target, str):
            fields["frame"] = function.frame.data
            fields["needs"] = self._functions[item.target].frame.data
        return replace(item.op, fields=fields)

    def encode_code(self) -> bytes:
        return encode_ops(self._resolve_target(function, item) for function, item in self._items)


def _make_missing_pass_error(
    op: mesh.VariantOp | mesh.KernelOp, name: str, problem: str, missing_pass: str
) -> CompileError:
    return CompileError(get_location(op), f"kernel '{name}' {problem}: it needs the pass `{missing_pass}`")


def _emit_variant(op: mesh.VariantOp, files: _Files) -> Variant:
    functions = {function.sym_name.data: function for function in mesh.list_members(op, pe.FunctionOp)}
    if not functions:
        raise _make_missing_pass_error(op, op.info.name, "has no code", "select-instructions")
    if not all(map(is_allocated, functions.values())):
        raise _make_missing_pass_error(op, op.info.name, "has no code", "allocate-registers")
    if op.shape and not op.placement:
        raise _make_missing_pass_error(op, op.info.name, "has not been placed", "place")
    memory_info = next((member.memories.data for member in mesh.list_members(op, mesh.MemoryInfoOp)), mesh.MemoryInfo())
    code = _VariantCode(functions, files)
    code_bytes = 4 * code.words
    stack = compute_stack_bytes(functions, free=cfg.get_machine(op).sram_bytes - code_bytes)
    check_sram(op, memory_info, code_bytes, stack)
    return Variant(
        code=code.encode_code(),
        placement=op.placement,
        keeps_shape=bool(op.keeps_shape),
        stack_bytes=stack,
        shared_bytes=memory_info.shared_bytes,
        extern_in_sram=bool(op.extern_in_sram),
        indirect=memory_info.indirect,
        variables=memory_info.variables,
        notes=memory_info.notes,
        channels=tuple(member.channel.data for member in mesh.list_members(op, mesh.ChannelOp)),
        accesses=tuple(member.access.data for member in mesh.list_members(op, mesh.AccessOp)),
        lines=tuple(code.lines),
        specialization=op.specialization,
        grid_mapping=next((member.arrangement.data for member in mesh.list_members(op, mesh.BlocksOp)), None),
        accesses_are_complete=bool(op.described),
        remarks=tuple(member.remark.data for member in mesh.list_members(op, mesh.RemarkOp)),
    )


def _emit_kernel(op: mesh.KernelOp, module: ModuleOp, files: _Files) -> Kernel:
    info = op.info.data
    variants = tuple(
        _emit_variant(variant, files) for variant in mesh.iterate_variants(module) if variant.kernel == op.symbol
    )
    if not variants:
        raise _make_missing_pass_error(op, info.name, "has no variant", "specialize")
    return Kernel(info.name, info.parameters, info.max_threads, variants, info.shared_bytes)


def emit_image(module: ModuleOp, texts: Mapping[str, str]) -> Image:
    """`texts` has the source files that are not to be read from disk."""
    devices = mesh.list_members(module, mesh.DeviceOp)
    files: _Files = {}
    try:
        kernels = tuple(_emit_kernel(op, module, files) for op in mesh.iterate_kernels(module))
        data = tuple(op.datum.data for device in devices for op in mesh.list_members(device, mesh.GlobalOp))
        sources = tuple(Source(name, get_source_text(name, texts)) for name in files)
        image = Image(cfg.get_machine(module), kernels, data, sources, checked=cfg.is_checked(module))
        check_image(image)
    except RecordError as error:
        raise CompileError(None, f"the passes have left IR that cannot be an image: {error}") from None
    return image
