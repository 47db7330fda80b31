"""The whole device program: every kernel and device variable, and whatever those reach."""

import functools
import re
from collections import defaultdict, deque
from collections.abc import Callable, Sequence

from xdsl.dialects import func
from xdsl.dialects.builtin import FunctionType, LocationAttr, ModuleOp, i8
from xdsl.ir import Block, Operation, Region

from meshcc.compiler.diagnostics import CompileError
from meshcc.compiler.frontend.importer.bodies import import_body
from meshcc.compiler.frontend.importer.calls import build_function_type
from meshcc.compiler.frontend.importer.constants import Contents
from meshcc.compiler.frontend.importer.function import Importer
from meshcc.compiler.frontend.importer.kernels import Signature, format_kernel_name, shorten_kernel_name
from meshcc.compiler.frontend.importer.symbols import Definition, LinkedUnit, Symbols, demangle_identifiers
from meshcc.compiler.frontend.importer.thread_variables import ThreadVariable
from meshcc.compiler.frontend.llvm.module import Function, LlvmGlobalVariable
from meshcc.compiler.frontend.llvm.syntax import UnsupportedError
from meshcc.compiler.frontend.managed_variables import MANAGED_SECTION
from meshcc.compiler.frontend.toolchain import LIBRARY_PREFIXES
from meshcc.compiler.frontend.units import Unit
from meshcc.compiler.frontend.unsupported import describe_unsupported_name
from meshcc.compiler.ir import cfg
from meshcc.compiler.ir.builder import UNKNOWN_LOCATION, Builder
from meshcc.dialects import mesh
from meshcc.sim.target.image import Binding, GlobalVariable, Relocation
from meshcc.sim.target.placement import Shape

SHARED_ADDRESS_SPACE = 3
_CONSTANT_ADDRESS_SPACE = 4
MAX_SHAPES = 8  # that a kernel is compiled ahead of time for
_IEEE_SECTION = 'section "meshcc_ieee"'  # `__MESH_BEGIN_IEEE` in include/meshcc/base.h
# With relocatable code, clang makes a private kernel or variable public by adding to its name, on the device alone.
_UNIQUE_SUFFIX = re.compile(r"(__|\.)(static|intern)(__|\.)\w+$")


class _ProgramImporter:
    def __init__(self, units: Sequence[Unit], texts: dict[str, str]) -> None:
        self.symbols = Symbols(units, texts)
        self.carry_flag = ThreadVariable("carry flag", i8)
        self.grid_constants = ThreadVariable("grid constants", mesh.ptr)
        self.constant_variables: list[str] = []
        self.device = mesh.DeviceOp()
        self.bindings: list[Binding] = []
        self.get_contents = functools.cache(self._compute_contents)
        self._names: set[str] = set()
        self._kernels: dict[Definition, str] = {}
        self._functions: dict[tuple[Definition, bool], func.FuncOp] = {}  # by definition and `is_ieee`
        self._variables: dict[Definition | None, str] = {}
        self._pending: deque[Callable[[], None]] = deque()
        self._launch_shapes = _collect_launch_shapes(self.symbols)

    def import_all(self) -> None:
        for unit in self.symbols.units:
            for name, entity in unit.module.globals.items():
                definition = self.symbols.find_definition(unit, name) if entity.is_definition else None
                try:
                    if definition and (binding := self._import_root(definition)):
                        symbol = f"{unit.unit.key}:{_UNIQUE_SUFFIX.sub('', name)}"
                        self.bindings.append(Binding(symbol, *binding))
                except UnsupportedError as error:
                    raise CompileError(Definition(unit, entity).location, str(error)) from None
        while self._pending:
            self._pending.popleft()()
        self.carry_flag.thread_through_calls(self.device)
        self.grid_constants.thread_through_calls(self.device)

    def _import_root(self, definition: Definition) -> tuple[str, bool] | None:
        """Imports `definition` if the host can name it, and returns its name in the image and whether it is managed."""
        entity = definition.entity
        if isinstance(entity, Function):
            return (self._import_kernel(definition), False) if entity.is_kernel else None
        if "externally_initialized" not in entity.text[:60]:
            return None
        return self._import_variable(definition, definition.location), MANAGED_SECTION in entity.tail

    def _make_unique_name(self, requested_name: str) -> str:
        stem = requested_name
        if not (requested_name.isascii() and requested_name.isidentifier()):
            stem = re.sub(r"[^A-Za-z0-9_.]+", "_", requested_name.replace("::", ".")).strip("_.")[:80] or "unnamed"
        name = stem
        suffix = len(self._names) if f"{stem}.1" in self._names else 1
        while name in self._names:
            name = f"{stem}.{suffix}"
            suffix += 1
        self._names.add(name)
        return name

    def _add_op(self, op: Operation, location: LocationAttr) -> None:
        op.location = location
        self.device.body.block.add_op(op)

    def _find_definition(self, unit: LinkedUnit, name: str) -> Definition:
        if definition := self.symbols.find_definition(unit, name):
            return definition
        if name.startswith("__mesh_llvm_"):
            raise UnsupportedError(
                f"the built-in function behind '{name.removeprefix('__mesh_')}' is not supported in device code"
            )
        source_name = "::".join(demangle_identifiers(name))
        raise UnsupportedError(
            describe_unsupported_name(source_name)
            or f"undefined reference to '{source_name}': no input file defines it for the device"
        )

    def import_symbol(self, unit: LinkedUnit, name: str, origin: LocationAttr) -> str:
        own = unit.module.globals.get(name)
        is_shared = isinstance(own, LlvmGlobalVariable) and own.variable.address_space == SHARED_ADDRESS_SPACE
        if own and is_shared and not own.is_definition:
            return self._import_shared_variable(None, Definition(unit, own), origin)
        definition = self._find_definition(unit, name)
        if isinstance(definition.entity, Function):
            return self.import_function(unit, name, origin).sym_name.data
        if definition.entity.variable.address_space == SHARED_ADDRESS_SPACE:
            return self._import_shared_variable(definition, definition, origin)
        return self._import_variable(definition, origin)

    # Variables.

    def _compute_contents(self, definition: Definition) -> Contents:
        assert isinstance(definition.entity, LlvmGlobalVariable)
        initial = definition.entity.variable.initial
        assert initial
        return Contents.from_constant(definition.unit.module.layout, initial)

    def _import_variable(self, definition: Definition, origin: LocationAttr) -> str:
        if definition not in self._variables:
            assert isinstance(definition.entity, LlvmGlobalVariable)
            variable = definition.entity.variable
            get_contents = self.get_contents(definition)
            is_named = definition.node and definition.node.get_string("name")
            name = self._make_unique_name(definition.source_name if is_named else "constant")
            self._variables[definition] = name  # before its pointers, which may lead back to it
            relocations = tuple(
                Relocation(offset, self.import_symbol(definition.unit, address.symbol, origin), address.offset)
                for offset, address in get_contents.pointers
            )
            size = definition.unit.module.layout.get_size(variable.type)
            only_host_writes = "externally_initialized constant" in definition.entity.text[:60]
            if is_named and variable.address_space == _CONSTANT_ADDRESS_SPACE and only_host_writes:
                self.constant_variables.append(name)
            global_variable = GlobalVariable(
                name, size, get_contents.data, relocations, variable.is_constant, only_host_writes
            )
            self._add_op(mesh.GlobalOp(global_variable), definition.location)
        return self._variables[definition]

    def _import_shared_variable(self, key: Definition | None, declared: Definition, origin: LocationAttr) -> str:
        """All dynamic arrays are one variable, whose `key` is None."""
        if key not in self._variables:
            assert isinstance(declared.entity, LlvmGlobalVariable)
            source_name = demangle_identifiers(declared.source_name.rpartition("::")[2])[-1]
            storage = mesh.Storage(-1, 16, source_name)
            if key:
                size = declared.unit.module.layout.get_size(declared.entity.variable.type)
                # Programs read arrays of floats as vectors, which a GPU's own alignment happens to allow.
                storage = mesh.Storage(size, max(declared.entity.align, 16 if size >= 16 else 8), source_name)
            self._variables[key] = self._make_unique_name(source_name)
            location = origin if declared.location == UNKNOWN_LOCATION else declared.location
            self._add_op(mesh.SharedOp(self._variables[key], storage), location)
        return self._variables[key]

    # Functions.

    def _create_function(
        self, definition: Definition, kind: FunctionType, origin: LocationAttr
    ) -> tuple[func.FuncOp, Importer]:
        entry = Block(arg_types=kind.inputs)
        op = func.FuncOp(self._make_unique_name(definition.source_name), kind, Region(entry))
        self._add_op(op, definition.location)
        return op, Importer(self, definition.unit, Builder(entry, location=op.location), origin)

    def import_function(self, unit: LinkedUnit, name: str, origin: LocationAttr, is_ieee: bool = False) -> func.FuncOp:
        """`is_ieee` is that of the caller's `Importer`."""
        definition = self._find_definition(unit, name)
        is_ieee = _IEEE_SECTION in definition.entity.text or (is_ieee and definition.unit is not self.symbols.library)
        key = definition, is_ieee
        if key not in self._functions:
            function = definition.entity
            if not isinstance(function, Function) or function.is_kernel:
                raise UnsupportedError("dynamic parallelism (a launch from device code) is not supported")
            op, importer = self._create_function(definition, build_function_type(function.header), origin)
            importer.is_ieee = is_ieee
            self._functions[key] = op
            self._pending.append(lambda: import_body(importer, function, op.args))
        return self._functions[key]

    def _build_kernel_info(self, definition: Definition, signature: Signature) -> mesh.KernelInfo:
        name = format_kernel_name(definition)
        if name.startswith(LIBRARY_PREFIXES):
            name = shorten_kernel_name(name, self._kernels.values())
        if name in self._kernels.values():
            name += f"({', '.join(parameter.c_type for parameter in signature.parameters)})"
        while name in self._kernels.values():
            name += "'"
        shapes = self._launch_shapes.get(definition, [None])
        blocks = tuple(shape for shape in shapes if shape)
        any_block = None in shapes or len(blocks) > MAX_SHAPES
        return mesh.KernelInfo(
            name, signature.parameters, signature.offsets, signature.max_threads, blocks[:MAX_SHAPES], any_block
        )

    def _import_kernel(self, definition: Definition) -> str:
        if definition not in self._kernels:
            function = definition.entity
            assert isinstance(function, Function)
            signature = Signature(definition)
            info = self._build_kernel_info(definition, signature)
            self._kernels[definition] = info.name
            kind = FunctionType.from_lists(signature.inputs, [])
            op, importer = self._create_function(definition, kind, definition.location)
            cfg.insert_before(op, mesh.KernelOp(op.sym_name.data, info))
            arguments = list(signature.reassemble_parameters(importer, iter(op.args)))
            self._pending.append(lambda: import_body(importer, function, arguments))
        return self._kernels[definition]


def _collect_launch_shapes(symbols: Symbols) -> dict[Definition, list[Shape | None]]:
    """Returns the block shapes of the launches that were found for each kernel."""
    kernels: dict[LinkedUnit, dict[str, Definition]] = {}
    for unit in symbols.units:
        names = {_UNIQUE_SUFFIX.sub("", name): name for name in unit.module.globals}
        found = ((stub, symbols.find_definition(unit, names.get(kernel, kernel))) for stub, kernel in unit.unit.stubs)
        kernels[unit] = {stub: definition for stub, definition in found if definition}
    all_stubs = {stub: definition for stubs in kernels.values() for stub, definition in stubs.items()}
    shapes: dict[Definition, list[Shape | None]] = defaultdict(list)
    for unit in symbols.units:
        for launch in unit.unit.launches:
            definition = kernels[unit].get(launch.stub) or all_stubs.get(launch.stub)
            if definition and launch.block not in shapes[definition]:
                shapes[definition].append(launch.block)
    return shapes


def import_units(units: Sequence[Unit], texts: dict[str, str]) -> tuple[ModuleOp, tuple[Binding, ...]]:
    """Adds the text of the units' files to `texts`."""
    program = _ProgramImporter(units, texts)
    program.import_all()
    return ModuleOp([program.device]), tuple(program.bindings)
