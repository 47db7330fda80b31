"""Alias analysis: which object a pointer points into, and which accesses may overlap.

A pointer's *roots* are the variables and buffers that it can be derived from, through offsets, selects and block
arguments. As in C, an offset is assumed to stay within its root. Two arguments of a kernel may be the same buffer,
unless the specialization key says that they are not.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

from xdsl.dialects import arith, func
from xdsl.ir import BlockArgument, Operation, SSAValue, Use

from meshcc.compiler.analysis.effects import is_plain_access, may_write
from meshcc.compiler.ir import cfg
from meshcc.compiler.ir.values import get_constant_int, get_defining_op
from meshcc.dialects import mesh

# A local variable or a kernel's argument (by its value), a symbol (by name), or anything at all.
Root = SSAValue | str | None
UNKNOWN_ROOTS: frozenset[Root] = frozenset([None])


def split_constant_offset(pointer: SSAValue) -> tuple[SSAValue, int]:
    """Returns `pointer` as a base pointer and a constant byte offset."""
    total = 0
    while isinstance(op := get_defining_op(pointer), mesh.OffsetOp):
        count = get_constant_int(op.bytes)
        if count is None or op.index:
            break
        pointer = op.base
        total += count
    return pointer, total


def list_pointer_operands(op: Operation) -> list[SSAValue]:
    return [operand for operand in op.operands if operand.type == mesh.ptr]


def get_access_size(op: mesh.MemoryAccess) -> int:
    return mesh.SIZES[op.accessed_value.type]


def get_required_alignment(op: mesh.LoadOrStore) -> int:
    """Returns the alignment below which the access `op` faults."""
    if op.align:
        return max(get_access_size(op), op.align.value.data)
    return get_access_size(op)


def is_in_bounds(op: mesh.MemoryAccess, offset: int, size: int) -> bool:
    """Whether the access `op` at `offset` stays inside a variable of `size` bytes."""
    return 0 <= offset <= size - get_access_size(op)


def is_entry(function: Operation) -> bool:
    """Whether the function is a kernel's, whose pointer arguments come from the host."""
    parent = function.parent_op()
    if parent is None:
        return False
    if isinstance(parent, mesh.VariantOp):
        return cfg.get_entry_function(parent) is function
    name = mesh.get_symbol_name(function)
    return any(kernel.function_name == name for kernel in mesh.list_members(parent, mesh.KernelOp))


class AliasAnalysis:
    def __init__(self, function: func.FuncOp) -> None:
        self.function = function
        self._from_host = is_entry(function)
        self._roots: dict[SSAValue, frozenset[Root]] = {}

    def _iterate_declarations(self) -> Iterator[Operation]:
        if device := mesh.find_ancestor(self.function, mesh.DeviceOp):
            yield from device.body.ops

    @cached_property
    def shared(self) -> dict[str, mesh.SharedOp]:
        return {op.symbol_name: op for op in self._iterate_declarations() if isinstance(op, mesh.SharedOp)}

    @cached_property
    def globals(self) -> dict[str, mesh.GlobalOp]:
        return {op.symbol_name: op for op in self._iterate_declarations() if isinstance(op, mesh.GlobalOp)}

    # Roots.

    def get_roots(self, pointer: SSAValue) -> frozenset[Root]:
        if pointer not in self._roots:
            self._roots[pointer] = self._find_roots(pointer) or UNKNOWN_ROOTS
        return self._roots[pointer]

    def _find_roots(self, pointer: SSAValue) -> frozenset[Root]:
        found: set[Root] = set()
        seen = {pointer}
        pending = [pointer]
        while pending:
            value = pending.pop()
            sources = self._get_sources(value)
            if sources is None:
                found.add(self._identify_root(value))
            elif value in self._roots:
                found |= self._roots[value]
            else:
                pending += [source for source in sources if source not in seen]
                seen.update(sources)
        return frozenset(found)

    def _get_sources(self, value: SSAValue) -> Sequence[SSAValue] | None:
        """Returns the pointers that `value` is derived from, or None for a root."""
        if isinstance(value, BlockArgument) and value.block is not self.function.body.first_block:
            return cfg.list_incoming_values(value)
        op = get_defining_op(value)
        if isinstance(op, mesh.OffsetOp):
            return [op.base]
        if isinstance(op, arith.SelectOp):
            return [op.lhs, op.rhs]
        return None

    def _identify_root(self, value: SSAValue) -> Root:
        op = get_defining_op(value)
        if isinstance(op, mesh.AddressOp):
            return op.symbol_name
        is_from_host = op is None and self._from_host
        if is_from_host or isinstance(op, mesh.AllocaOp):
            return value
        return None

    def get_unique_root(self, pointer: SSAValue) -> Root:
        root, *others = self.get_roots(pointer)
        return None if others else root

    def group_uses_by_root(self) -> dict[Root, list[Use[SSAValue]]]:
        """Returns, by root, every use of a pointer other than deriving another pointer."""
        uses: dict[Root, list[Use[SSAValue]]] = defaultdict(list)
        for op in cfg.iterate_operations(self.function):
            if isinstance(op, mesh.OffsetOp | arith.SelectOp) or op.successors:
                continue
            for position, operand in enumerate(op.operands):
                if operand.type == mesh.ptr:
                    use = next(use for use in operand.uses if use.operation is op and use.index == position)
                    for root in self.get_roots(operand):
                        uses[root].append(use)
        return uses

    # Spaces and sizes.

    def get_root_space(self, root: Root) -> mesh.Space:
        if root is None:
            return mesh.Space.GENERIC
        if isinstance(root, str) and root in self.shared:
            return mesh.Space.SHARED
        if isinstance(root, str | BlockArgument):
            return mesh.Space.GLOBAL
        return mesh.Space.LOCAL

    def get_space(self, pointer: SSAValue) -> mesh.Space:
        space, *others = {self.get_root_space(root) for root in self.get_roots(pointer)}
        return mesh.Space.GENERIC if others else space

    def get_root_size(self, root: Root) -> int | None:
        """Returns the size of `root` in bytes, or None for a buffer and for dynamic shared memory."""
        if isinstance(root, SSAValue):
            op = get_defining_op(root)
            return op.storage.data.size if isinstance(op, mesh.AllocaOp) else None
        if root in self.globals:
            return self.globals[root].datum.data.size
        if root in self.shared and not self.shared[root].storage.data.is_dynamic:
            return self.shared[root].storage.data.size
        return None

    def cannot_fault(self, load: mesh.LoadOp) -> bool:
        base, offset = split_constant_offset(load.pointer)
        size = self.get_root_size(self._identify_root(base))
        return size is not None and is_in_bounds(load, offset, size) and offset % get_required_alignment(load) == 0

    # Aliasing.

    def roots_may_alias(self, first: Root, second: Root) -> bool:
        if first is None or second is None or first == second:
            return True
        if any(self.get_root_space(root) is not mesh.Space.GLOBAL for root in (first, second)):
            return False
        first_buffer = self._identify_buffer(first)
        second_buffer = self._identify_buffer(second)
        return first_buffer is None or second_buffer is None or first_buffer == second_buffer

    def _identify_buffer(self, root: Root) -> str | int | None:
        """Returns the identity of a global root's buffer: a variable's name, or the buffer's number in the launch."""
        if isinstance(root, BlockArgument):
            return self._argument_buffers.get(root.index)
        return root if isinstance(root, str) else None

    @cached_property
    def _argument_buffers(self) -> dict[int, int]:
        variant = mesh.find_ancestor(self.function, mesh.VariantOp)
        if variant is None:
            return {}
        buffers = dict(variant.specialization.buffers)
        return {index: buffers[offset] for index, offset in enumerate(variant.info.offsets) if offset in buffers}

    def may_share_root(self, first: SSAValue, second: SSAValue) -> bool:
        """Whether two pointers may be into one variable or buffer."""
        return any(
            self.roots_may_alias(one, other) for one in self.get_roots(first) for other in self.get_roots(second)
        )

    def may_alias(self, first: mesh.MemoryAccess, second: mesh.MemoryAccess) -> bool:
        base, offset = split_constant_offset(first.pointer)
        other_base, other_offset = split_constant_offset(second.pointer)
        if base is other_base:
            return -get_access_size(first) < offset - other_offset < get_access_size(second)
        return self.may_share_root(base, other_base)

    def may_clobber(self, op: Operation, access: mesh.LoadOrStore) -> bool:
        """Whether the bytes of `access` may differ after `op`."""
        if not may_write(op):
            return False
        if is_plain_access(op):
            return self.may_alias(op, access)
        if isinstance(op, mesh.VectorOp) and all(part.mode != "channel" for part in op.shape.data.parts):
            target = op.parts[0]
            return target.type == mesh.ptr and self.may_share_root(target, access.pointer)
        if self.get_space(access.pointer) is not mesh.Space.LOCAL or isinstance(op, func.CallOp):
            return True  # it may let the thread see what others have written
        return any(self.may_share_root(pointer, access.pointer) for pointer in list_pointer_operands(op))
