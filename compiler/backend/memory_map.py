"""Lays out a variant's shared memory and the frames of its functions."""

from collections.abc import Iterable

from xdsl.dialects import func
from xdsl.dialects.builtin import FileLineColLoc
from xdsl.ir import Attribute, Operation

from meshcc.compiler.analysis.pointers import Root
from meshcc.compiler.backend.banks import BankAssigner
from meshcc.compiler.diagnostics import CompileError, get_location
from meshcc.compiler.ir import cfg
from meshcc.compiler.rewrite.words import count_words
from meshcc.dialects import mesh
from meshcc.sim.target.image import Variable
from meshcc.sim.target.isa import ISA

ARGUMENTS_START = 4  # of a frame; the return address comes first
_MAX_VARIABLES = (1 << ISA["ld.local"].fields[-1].bits) - 1


def count_total_words(kinds: Iterable[Attribute]) -> int:
    return sum(map(count_words, kinds))


def _get_source_location(op: Operation) -> tuple[str, int, int]:
    location = get_location(op)
    if isinstance(location, FileLineColLoc):
        return location.filename.data, location.line.data, location.column.data
    return "", 0, 0


class MemoryMap:
    """Variables and notes are numbered from 1. In an instruction, 0 is none."""

    def __init__(self, variant: mesh.VariantOp, shared: dict[str, mesh.SharedOp]) -> None:
        self.variables: list[Variable] = []
        self.source_locations: list[tuple[str, int, int]] = []
        self.notes: list[str] = []
        self.numbers: dict[Root, int] = {}
        self.indirect = False
        addressed = {op.symbol_name for op in variant.walk() if isinstance(op, mesh.AddressOp)}
        used = [op for name, op in shared.items() if name in addressed]
        self.shared_bytes = 0
        for op in sorted(used, key=lambda op: op.storage.data.is_dynamic):
            self.shared_bytes = self._add_variable(op.symbol_name, op, self.shared_bytes)

    def _add_variable(
        self, root: Root, op: mesh.SharedOp | mesh.AllocaOp, end: int, banks: BankAssigner | None = None
    ) -> int:
        """Places a variable after `end`, and returns the new end."""
        if len(self.variables) == _MAX_VARIABLES:
            message = f"the kernel keeps more than the limit of {_MAX_VARIABLES:,} variables in memory"
            raise CompileError(get_location(op), message)
        storage = op.storage.data
        alignment = min(max(storage.align, 4), 16)
        start = end + -end % alignment
        if banks:
            start = banks.choose_start(root, start, alignment)
        self.variables.append(Variable(storage.name or "temporary", start, storage.size, isinstance(op, mesh.SharedOp)))
        self.source_locations.append(_get_source_location(op))
        self.numbers[root] = len(self.variables)
        return start if storage.is_dynamic else start + storage.size

    def add_frame(self, function: func.FuncOp, is_entry: bool) -> int:
        """Places the local variables of `function`, and returns the size of its frame before any spills."""
        end = 0
        if not is_entry:  # the results overwrite the arguments
            signature = function.function_type
            end = ARGUMENTS_START + 4 * max(count_total_words(signature.inputs), count_total_words(signature.outputs))
        banks = BankAssigner(function)
        for op in sorted(cfg.list_operations(function, mesh.AllocaOp), key=lambda op: op.storage.data.size):
            end = self._add_variable(op.result, op, end, banks)
        return end + -end % 4

    def get_start(self, root: Root) -> int:
        return self.variables[self.numbers[root] - 1].start

    def intern_note(self, text: str) -> int:
        if not text:
            return 0
        if text not in self.notes:
            self.notes.append(text)
        return self.notes.index(text) + 1

    @property
    def record(self) -> mesh.MemoryInfo:
        return mesh.MemoryInfo(
            self.shared_bytes, self.indirect, tuple(self.variables), tuple(self.notes), tuple(self.source_locations)
        )
