"""Splits the body of a loop into steps.

A value that one step makes and another uses lies in memory between them: in the array that it was loaded from or
stored to, or else in a temporary. `dependences.py` says whether the steps may then run one after another.
"""

from collections.abc import Collection

from xdsl.dialects.builtin import f32
from xdsl.ir import Operation, SSAValue

from meshcc.compiler.analysis.effects import is_pure, is_volatile
from meshcc.compiler.analysis.induction import LoopCarriedValue, find_carried_values, is_invariant
from meshcc.compiler.ir import cfg
from meshcc.compiler.ir.values import get_defining_op, get_opcode, match_defining_op
from meshcc.compiler.passes.loops.streams.elements import (
    ELEMENT_TYPES,
    get_move_operation,
    get_vector_operation,
    is_commutative,
)
from meshcc.compiler.passes.loops.streams.operands import (
    ArrayOperand,
    ChannelOperand,
    NegatedInvariant,
    NotVectorizableError,
    Operand,
    Step,
    Temporary,
)
from meshcc.compiler.rewrite.strides import StrideAnalysis
from meshcc.dialects import mesh
from meshcc.sim.target.numbers import encode_float

_MAX_STRIDE = 1 << 16
_SIGN_BIT = 1 << 31
# `total - x` is `x * -1 + total`, exactly. A reduction needs its accumulator last.
_MINUS_ONE = encode_float(-1.0, 32)
_SUBTRACTIONS = {"sub": ("mad", -1), "fsub": ("fma", _MINUS_ONE), "fsub.ftz": ("fma.ftz", _MINUS_ONE)}

_VectorForm = tuple[str, list[SSAValue | NegatedInvariant | int]]  # a vector operation, and its sources


def _strip_bitcasts(value: SSAValue) -> SSAValue:
    """Returns `value` without bitcasts, since memory and channels are untyped."""
    while op := match_defining_op(value, "bitcast"):
        (value,) = op.operands
    return value


def _is_used_once(value: SSAValue) -> bool:
    if not value.has_one_use():
        return False
    (user,) = cfg.list_users(value)
    return get_opcode(user) != "bitcast" or _is_used_once(user.results[0])


def find_accumulators(strides: StrideAnalysis) -> dict[SSAValue, LoopCarriedValue]:
    updates = find_carried_values(strides.loop)
    if len(updates) < len(strides.loop.header.args):
        raise NotVectorizableError
    return {argument: update for argument, update in updates.items() if argument not in strides.inductions}


class StepSplitter:
    """The value of each access in `copied` is kept in a temporary, since its array may change before it is used.

    With `has_send_receive`, a send and a receive are separate moves, and the send goes first if it can.
    """

    def __init__(self, strides: StrideAnalysis, copied: Collection[Operation], has_send_receive: bool) -> None:
        self._loop = strides.loop
        self._strides = strides
        self._copied = copied
        self._has_send_receive = has_send_receive
        self._steps: list[Step] = []
        self._value_storage: dict[SSAValue, ArrayOperand | Temporary] = {}

    def build_steps(self) -> list[Step]:
        accumulators = find_accumulators(self._strides)
        reductions = {get_defining_op(update.next_value): argument for argument, update in accumulators.items()}
        effects = [
            op for op in self._loop.iterate_operations() if op in reductions or not (is_pure(op) or op.successors)
        ]
        # A vector instruction has one result, so two accumulators cannot share an operation.
        if sum(op in reductions for op in effects) < len(accumulators):
            raise NotVectorizableError
        for op in effects:
            if isinstance(op, mesh.LoadOp):
                self._add_load(op)
        if self._has_send_receive:
            effects.sort(key=lambda op: not isinstance(op, mesh.ChannelSendOp))
        for op in effects:
            if op in reductions:
                self._add_reduction(op, reductions[op])
            elif isinstance(op, mesh.StoreOp):
                self._add_store(op)
            elif isinstance(op, mesh.ChannelSendOp):
                self._emit_to_target(
                    op.value, ChannelOperand(op.channel.data), op, may_compute=not self._has_send_receive
                )
            elif not isinstance(op, mesh.LoadOp | mesh.ChannelReceiveOp):
                raise NotVectorizableError
        return self._steps

    def _match_array_operand(self, op: mesh.LoadOrStore) -> ArrayOperand:
        is_local_element = op.space.data is mesh.Space.LOCAL and op.accessed_value.type in ELEMENT_TYPES
        if not is_local_element or is_volatile(op) or self._strides.compute_cost(op.pointer) is None:
            raise NotVectorizableError
        stride = self._strides.compute_constant_step(op.pointer)
        if stride is None or stride % mesh.SIZES[op.accessed_value.type] or abs(stride) > _MAX_STRIDE:
            raise NotVectorizableError
        return ArrayOperand(op, stride)

    def _add_load(self, op: mesh.LoadOp) -> None:
        self._value_storage[op.result] = self._match_array_operand(op)
        if op in self._copied:
            self._value_storage[op.result] = self._move_to_temporary(op.result, op)

    def _add_store(self, op: mesh.StoreOp) -> None:
        target = self._match_array_operand(op)
        value = _strip_bitcasts(op.value)
        is_new = value not in self._value_storage and not is_invariant(self._loop, value)
        self._emit_to_target(value, target, op, may_compute=op not in self._copied)
        if is_new:
            self._value_storage.setdefault(value, target)

    def _emit_to_target(
        self, value: SSAValue, target: ArrayOperand | ChannelOperand, origin: Operation, may_compute: bool
    ) -> None:
        is_kept = isinstance(target, ArrayOperand) or _is_used_once(value)
        value = _strip_bitcasts(value)
        is_available = value in self._value_storage or is_invariant(self._loop, value)
        if may_compute and is_kept and not is_available:
            self._compute_value(value, target)
            return
        source = self._get_operand(value, in_memory=True)
        if self._has_send_receive and isinstance(target, ChannelOperand) and isinstance(source, SSAValue):
            source = self._move_to_temporary(value, origin)
        self._steps.append(Step(get_move_operation(value.type), target, (source,), origin))

    def _create_temporary(self, value: SSAValue) -> Temporary:
        return Temporary(len(self._steps), mesh.SIZES[value.type])

    def _move_to_temporary(self, value: SSAValue, origin: Operation) -> Temporary:
        source = self._get_operand(value)
        temporary = self._create_temporary(value)
        self._steps.append(Step(get_move_operation(value.type), temporary, (source,), origin))
        return temporary

    def _get_operand(self, value: SSAValue | NegatedInvariant | int, in_memory: bool = False) -> Operand:
        """Returns the operand that holds `value`. `in_memory` rules out a channel."""
        if not isinstance(value, SSAValue) or is_invariant(self._loop, value):
            return value
        if op := match_defining_op(value, "bitcast"):
            return self._get_operand(op.operands[0], in_memory)
        if value not in self._value_storage:
            op = get_defining_op(value)
            if (
                isinstance(op, mesh.ChannelReceiveOp)
                and _is_used_once(value)
                and not (in_memory or self._has_send_receive)
            ):
                return ChannelOperand(op.channel.data)
            self._value_storage[value] = self._compute_value(value, None)
        return self._value_storage[value]

    def _compute_value(self, value: SSAValue, target: ArrayOperand | ChannelOperand | None) -> Temporary:
        """Adds the step that computes `value` into `target` or, without one, into the returned temporary."""
        op = get_defining_op(value)
        if op is None:
            raise NotVectorizableError
        if isinstance(op, mesh.ChannelReceiveOp):
            operation = "mov"
            sources = (ChannelOperand(op.channel.data),)
        else:
            operation, inputs = self._select_form(op)
            sources = tuple(map(self._get_operand, inputs))
        temporary = self._create_temporary(value)
        self._steps.append(Step(operation, target or temporary, sources, op))
        return temporary

    def _select_form(self, op: Operation) -> _VectorForm:
        if get_opcode(op) == "fneg" and op.result_types[0] == f32:
            return "xor", [op.operands[0], _SIGN_BIT]
        name = get_vector_operation(op)
        if name is None:
            raise NotVectorizableError
        return self._match_multiply_add(name, op) or self._match_negated_factor(name, op) or (name, list(op.operands))

    def _match_multiply_add(self, name: str, op: Operation) -> _VectorForm | None:
        """Matches an integer `a * b + c`, which is one step."""
        if name != "add":
            return None
        for summand, other in (op.operands, op.operands[::-1]):
            product = match_defining_op(summand, "mul")
            if product and summand.has_one_use() and self._loop.defines(summand):
                return "mad", [*product.operands, other]
        return None

    def _match_negated_factor(self, name: str, op: Operation) -> _VectorForm | None:
        """In `c - a * b`, moves the sign to the loop-invariant factor."""
        if name not in ("fma", "fma.ftz"):
            return None
        *factors, addend = op.operands
        for changing, invariant in (factors, factors[::-1]):
            negation = match_defining_op(changing, "fneg")
            if negation and self._loop.defines(changing) and is_invariant(self._loop, invariant):
                return name, [negation.operands[0], NegatedInvariant(invariant), addend]
        return None

    def _add_reduction(self, op: Operation, accumulator: SSAValue) -> None:
        operation, operands = self._select_form(op)
        if operands[0] is accumulator and is_commutative(operation):
            operands.reverse()
        elif operands[0] is accumulator and operation in _SUBTRACTIONS:
            operation, minus_one = _SUBTRACTIONS[operation]
            operands = [operands[1], minus_one, accumulator]
        *inputs, last = operands
        # A vector instruction keeps no partial result, so nothing else in the loop may use one.
        users = cfg.list_users(accumulator) + cfg.list_users(op.results[0])
        inside = [user for user in users if user.parent in self._loop.block_set and not user.successors]
        if last is not accumulator or len(inside) != 1:
            raise NotVectorizableError
        sources = (*(self._get_operand(value, in_memory=True) for value in inputs), accumulator)
        self._steps.append(Step(operation, accumulator, sources, op))
