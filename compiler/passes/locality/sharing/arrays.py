"""Finds the shared arrays that are only loaded and stored, so that they can be taken out of shared memory."""

from xdsl.ir import SSAValue, Use

from meshcc.compiler.analysis.effects import is_volatile
from meshcc.compiler.analysis.pointers import AliasAnalysis
from meshcc.dialects import mesh


def _is_direct(use: Use[SSAValue], array: str, pointers: AliasAnalysis) -> bool:
    """Whether `use` is the address of a load or a store that can only point into `array`."""
    op = use.operation
    return isinstance(op, mesh.LoadOrStore) and use.index == 0 and pointers.get_unique_root(op.pointer) == array


def _find_rejection_reason(
    variant: mesh.VariantOp, pointers: AliasAnalysis, array: str, uses: list[Use[SSAValue]]
) -> str | None:
    users = [use.operation for use in uses]
    all_ops = list(variant.walk())
    if variant.shape is None:
        return "the block's shape is not known"
    if any(isinstance(op, mesh.AtomicOp) for op in users):
        return "the array is used by atomics"
    if any(map(is_volatile, users)) or any(isinstance(op, mesh.ConvergeOp) for op in all_ops):
        return "the kernel relies on the lanes of a warp running together"
    addresses = [op for op in all_ops if isinstance(op, mesh.AddressOp) and op.symbol_name == array]
    is_used_elsewhere = any(op.parent_op() is not pointers.function for op in addresses)
    if is_used_elsewhere or not all(_is_direct(use, array, pointers) for use in uses):
        return "a pointer into the array is stored, passed on, or mixed with others"
    return None


def find_candidate_arrays(
    variant: mesh.VariantOp, pointers: AliasAnalysis
) -> tuple[dict[str, list[mesh.LoadOrStore]], dict[str, str]]:
    """Returns the accesses of each candidate array, and the reason why each other array stays in shared memory."""
    uses_by_root = pointers.group_uses_by_root()
    arrays: dict[str, list[mesh.LoadOrStore]] = {}
    rejection_reasons: dict[str, str] = {}
    for array in pointers.shared:
        uses = uses_by_root[array]
        if reason := _find_rejection_reason(variant, pointers, array, uses):
            rejection_reasons[array] = reason
        elif uses:
            arrays[array] = [use.operation for use in uses if isinstance(use.operation, mesh.LoadOrStore)]
    return arrays, rejection_reasons
