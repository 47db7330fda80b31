"""Allocates memory for the temporaries of a loop.

The best storage is an array that a later step will overwrite, and that nothing else in the loop accesses: it exists
already, and is as long as the loop. The others get *scratch arrays*, which the loops of a function share. A loop that
is longer than those is strip-mined.
"""

import math
from collections.abc import Sequence
from copy import replace

from xdsl.dialects import func
from xdsl.ir import SSAValue

from meshcc.compiler.analysis.costs import estimate_code_size
from meshcc.compiler.ir import cfg
from meshcc.compiler.ir.builder import Builder
from meshcc.compiler.ir.values import get_defining_op
from meshcc.compiler.passes.loops.streams.dependences import DependenceAnalysis
from meshcc.compiler.passes.loops.streams.operands import (
    ArrayOperand,
    NotVectorizableError,
    Operand,
    ScratchOperand,
    Step,
    Temporary,
)
from meshcc.dialects import mesh

_NAME = "stream scratch"
_STRIP_LENGTHS = (256, 128, 64, 32, 16, 8)  # elements
_MAX_BYTES = 2048  # in one function; global memory needs the PE's SRAM too
_BYTES_PER_INSTRUCTION = 12  # with a margin for what later passes add


def _find_reusable_arrays(steps: Sequence[Step], dependences: DependenceAnalysis) -> dict[ArrayOperand, int]:
    """Returns the arrays that can hold temporaries, each with the step that overwrites it."""
    reusable_arrays: dict[ArrayOperand, int] = {}
    for number, step in enumerate(steps):
        target = step.target
        if not isinstance(target, ArrayOperand) or abs(target.stride) != target.size:
            continue
        arrays = {operand for other in steps for operand in other.operands if isinstance(operand, ArrayOperand)}
        if all(dependences.are_disjoint(target, other) for other in arrays - {target}):
            reusable_arrays[target] = number
    return reusable_arrays


def allocate_temporaries(steps: Sequence[Step], dependences: DependenceAnalysis) -> list[Step]:
    """Returns `steps` with storage in place of temporaries. A step may write where it reads one for the last time."""
    last_use = {operand: number for number, step in enumerate(steps) for operand in step.operands}
    reusable_arrays = _find_reusable_arrays(steps, dependences)
    assignments: dict[Operand, Operand] = {}
    busy_until: dict[Operand, int] = {}
    for number, step in enumerate(steps):
        temporary = step.target
        if not isinstance(temporary, Temporary):
            continue
        end = last_use[temporary]
        candidates = [
            array for array, until in reusable_arrays.items() if end <= until and array.size == temporary.size
        ]
        scratch = [ScratchOperand(index, temporary.size) for index in range(len(steps))]
        storage = next(storage for storage in (*candidates, *scratch) if busy_until.get(storage, 0) <= number)
        assignments[temporary] = storage
        busy_until[storage] = end

    def resolve_operand(operand: Operand) -> Operand:
        return assignments.get(operand, operand)

    def resolve_step(step: Step) -> Step:
        return replace(step, target=resolve_operand(step.target), sources=tuple(map(resolve_operand, step.sources)))

    def is_redundant_move(step: Step) -> bool:
        return step.operation.startswith("mov") and assignments.get(step.sources[0]) == resolve_operand(step.target)

    return [resolve_step(step) for step in steps if not is_redundant_move(step)]


def list_scratch_arrays(steps: Sequence[Step]) -> list[ScratchOperand]:
    return list(dict.fromkeys(step.target for step in steps if isinstance(step.target, ScratchOperand)))


def _estimate_free_bytes(function: func.FuncOp) -> int:
    """Returns the estimated bytes of a PE's SRAM that the kernel leaves free."""
    variant = mesh.find_ancestor(function, mesh.VariantOp)
    operations = list((variant or function).walk())
    variables = sum(op.storage.data.size for op in operations if isinstance(op, mesh.AllocaOp))
    addressed = {op.symbol_name for op in operations if isinstance(op, mesh.AddressOp)}
    device = mesh.find_ancestor(function, mesh.DeviceOp)
    declared = mesh.list_members(device, mesh.SharedOp) if device else []
    shared = sum(op.storage.data.size for op in declared if op.symbol_name in addressed)
    threads = math.prod(variant.shape) if variant and variant.shape else math.inf
    taken = variables + math.ceil(shared / threads) + _BYTES_PER_INSTRUCTION * estimate_code_size(operations)
    return cfg.get_machine(function).sram_bytes - taken


class ScratchAllocator:
    """The scratch arrays of one function."""

    def __init__(self, function: func.FuncOp) -> None:
        self._function = function
        self._byte_budget: int | None = None
        self._arrays: dict[ScratchOperand, SSAValue] = {}
        self._lengths: dict[ScratchOperand, int] = {}

    def choose_strip_length(self, arrays: Sequence[ScratchOperand], max_trips: int | None) -> int:
        """Returns the largest useful number of elements that `arrays` can have."""
        if self._byte_budget is None:
            variables = (op.storage.data for op in cfg.list_operations(self._function, mesh.AllocaOp))
            allocated_bytes = sum(variable.size for variable in variables if variable.name == _NAME)
            self._byte_budget = min(_estimate_free_bytes(self._function) // 2, _MAX_BYTES - allocated_bytes)
        full_length = [max_trips] if max_trips else []
        for length in (*full_length, *(length for length in _STRIP_LENGTHS if length < (max_trips or math.inf))):
            lengths = self._lengths | {array: max(length, self._lengths.get(array, 0)) for array in arrays}
            is_within_limit = length <= _STRIP_LENGTHS[0]
            if (
                is_within_limit
                and sum(array.size * elements for array, elements in lengths.items()) <= self._byte_budget
            ):
                return length
        raise NotVectorizableError

    def get_pointer(self, builder: Builder, array: ScratchOperand, length: int) -> SSAValue:
        if array not in self._arrays:
            self._arrays[array] = builder.alloca(0, 4, _NAME)
        self._lengths[array] = max(length, self._lengths.get(array, 0))
        variable = get_defining_op(self._arrays[array])
        assert isinstance(variable, mesh.AllocaOp)
        variable.storage = mesh.StorageAttr(replace(variable.storage.data, size=array.size * self._lengths[array]))
        return variable.result
