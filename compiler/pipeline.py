"""The passes, and the order in which they run."""

import functools
import importlib
import sys
import types
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from xdsl.context import Context
from xdsl.dialects import arith, builtin, cf, func
from xdsl.passes import ModulePass, PassPipeline
from xdsl.utils.exceptions import ArgSpecParseError
lazy from xdsl.transforms import get_all_passes
lazy from xdsl.utils.arg_spec import parse_pipeline

from meshcc.compiler import passes
from meshcc.dialects import mesh, pe
from meshcc.sim.support.errors import InputError, UsageError, suggest_name
from meshcc.sim.target.image import Source

PassFactory = Callable[[], type[ModulePass]]

_PLUGIN = "meshcc_plugin"  # the name of the module of a loaded file
_BACKEND = ("select_instructions", "allocate_registers", "insert_waits")


class Step(NamedTuple):
    min_level: int  # the lowest -O level at which the pass runs
    name: str  # with its options, as in --passes


def _list_steps(min_level: int, *names: str) -> list[Step]:
    return [Step(min_level, name) for name in names]


_at_o0, _at_o1, _at_o2 = (functools.partial(_list_steps, level) for level in range(3))

STAGES = {
    "Inline calls and build SSA": [
        *_at_o0("resolve-indirect-calls", "promote", "inline", "promote", "expand-copies", "promote"),
        *_at_o0("fuse-multiply-add"),
        *_at_o1("remove-flushes"),
        *_at_o0("pass-views"),
    ],
    # An image stores the IR from before this stage, and a launch resumes here.
    "Specialize for a block shape and arguments": [
        *_at_o0("specialize"),
        *_at_o1("fold", "if-convert"),
        *_at_o2("widen-counters"),
        *_at_o1("fold", "promote", "cse"),
        *_at_o0("infer-spaces", "synchronize-warps"),
    ],
    "Expose the indices of shared and global accesses": [
        *_at_o2("forward-tiles", "promote", "fold", "cse"),
        *_at_o2("unroll", "if-convert", "fold", "integer-coordinates"),
    ],
    "Make warp convergence and collectives explicit": [
        *_at_o0("reconverge-warps", "check-collectives"),
    ],
    "Turn memory traffic into neighbor communication": [
        *_at_o2("warps-to-barriers", "shared-to-exchange", "reduce-atomics", "promote", "fold", "cse"),
        *_at_o2("shuffles-to-shifts", "remove-barriers", "keep-in-registers", "promote", "fold"),
        *_at_o1("layout-hints"),
    ],
    "Place threads and route channels": [
        *_at_o0("choose-networks", "place"),
        *_at_o1("place-blocks"),
        *_at_o0("lower-to-channels", "lower-to-messages", "route", "verify-schedule"),
    ],
    "Simplify the lowered code": [
        *_at_o0("promote"),
        *_at_o1("fold", "if-convert", "cse", "licm", "infer-spaces"),
        *_at_o2("narrow-arithmetic", "fold"),
    ],
    "Vectorize loops": [
        *_at_o2("split-loops", "licm", "unswitch-loops"),
        *_at_o2("form-streams", "fold", "nest-streams", "unroll{speed=true}", "form-streams{again=true}"),
    ],
    "Reduce the cost of scalar arithmetic": [
        *_at_o1("expand-divisions", "licm"),
        *_at_o2("reduce-strength"),
        *_at_o1("fold", "cse"),
    ],
    "Overlap communication with computation": [
        *_at_o2("overlap-exchanges"),
        *_at_o1("overlap-loads"),
        *_at_o2("overlap-streams"),
    ],
    "Generate machine code": [
        *_at_o0("select-instructions", "allocate-registers", "insert-waits"),
    ],
}
# `--check` looks for races, so it keeps the program's own accesses and barriers.
_SKIPPED_WHEN_CHECKING = (
    *("forward-tiles", "warps-to-barriers", "shared-to-exchange", "reduce-atomics", "shuffles-to-shifts"),
    *("remove-barriers", "keep-in-registers", "overlap-loads", "overlap-streams"),
)


def get_default_pipeline(level: int, checked: bool = False) -> list[str]:
    steps = (step for stage in STAGES.values() for step in stage)
    return [
        name for min_level, name in steps if level >= min_level and not (checked and name in _SKIPPED_WHEN_CHECKING)
    ]


def _find_passes(namespace: dict[str, object]) -> dict[str, type[ModulePass]]:
    classes = (member for member in namespace.values() if isinstance(member, type) and issubclass(member, ModulePass))
    return {member.name: member for member in classes if hasattr(member, "name")}


def _load_builtin_pass(module: str, name: str) -> type[ModulePass]:
    return _find_passes(vars(importlib.import_module(module)))[name]


def find_builtin_passes() -> dict[str, PassFactory]:
    """Each file in a directory of `passes/` is a pass, and is loaded only if it is used."""
    modules = [f"meshcc.compiler.backend.{name}" for name in _BACKEND]
    for path in sorted(Path(passes.__file__).parent.glob("*/[a-z]*.py")):
        modules.append(f"{passes.__name__}.{path.parent.name}.{path.stem}")
    names = [module.rpartition(".")[2].replace("_", "-") for module in modules]
    return {
        name: functools.partial(_load_builtin_pass, module, name) for name, module in zip(names, modules, strict=True)
    }


def load_passes(plugin: Source) -> dict[str, PassFactory]:
    """Returns the passes that the Python file `plugin` defines."""
    module = sys.modules[_PLUGIN] = types.ModuleType(_PLUGIN)
    module.__file__ = plugin.name
    try:
        exec(compile(plugin.text, plugin.name, "exec"), vars(module))
    except Exception as error:
        raise InputError(f"{plugin.name}: error: loading it failed: {type(error).__name__}: {error}") from None
    found = {name: member for name, member in _find_passes(vars(module)).items() if member.__module__ == _PLUGIN}
    if not found:
        raise InputError(f"{plugin.name}: error: it defines no subclass of xdsl.passes.ModulePass with a name")
    return {name: lambda member=member: member for name, member in found.items()}


class PipelineError(UsageError):
    """A list of passes that cannot be run."""


@dataclass
class PassRegistry:
    factories: dict[str, PassFactory] = field(default_factory=find_builtin_passes)

    def require_pass(self, name: str) -> None:
        """Raises PipelineError unless `name` is a pass. xDSL's own passes can be named too."""
        if name not in self.factories:
            if name not in get_all_passes():
                raise PipelineError(f"there is no pass '{name}'{suggest_name(name, self.factories)}")
            self.factories[name] = get_all_passes()[name]

    def parse_passes(self, steps: Iterable[str]) -> list[ModulePass]:
        text = ",".join(filter(None, steps))
        try:
            for spec in parse_pipeline(text):
                self.require_pass(spec.name)
            return list(PassPipeline.parse_spec(self.factories, text).passes)
        except (ArgSpecParseError, ValueError) as error:
            raise PipelineError(
                str(error) if isinstance(error, ValueError) else f"'{text}' is not a list of passes"
            ) from None


def make_context() -> Context:
    context = Context()
    for dialect in (builtin.Builtin, arith.Arith, cf.Cf, func.Func, mesh.Mesh):
        context.load_dialect(dialect)
    context.register_dialect("pe", pe.create_dialect)
    return context
