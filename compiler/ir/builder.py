"""Builds IR at an insertion point, with constant folding."""

from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from math import isnan

from xdsl.dialects import arith, cf
from xdsl.dialects.builtin import LocationAttr, UnknownLoc, i1, i32, i64
from xdsl.dialects.utils import FastMathFlag
from xdsl.ir import Attribute, Block, Operation, SSAValue

from meshcc.compiler.ir import cfg
from meshcc.compiler.ir.values import (
    BINARY,
    CASTS,
    FLOAT_PREDICATES,
    INTEGER_PREDICATES,
    evaluate_opcode,
    get_all_ones,
    get_bit_width,
    get_constant_bits,
    get_constant_int,
    is_float,
    make_constant_attribute,
)
from meshcc.dialects import mesh
from meshcc.sim.target.numbers import encode_float

# An `int` becomes a constant of the other operand's type or, if that is an `int` too, of i32.
ValueOrInt = SSAValue | int

UNKNOWN_LOCATION = UnknownLoc()
EXACT = arith.FastMathFlagsAttr("none")
CONTRACT = arith.FastMathFlagsAttr([FastMathFlag.ALLOW_CONTRACT])  # of a product that may be fused with a sum

_EXACT = {"fastmath": EXACT}
_WRAPS = {"overflowFlags": arith.IntegerOverflowAttr("none")}
_PROPERTIES: dict[str, Mapping[str, Attribute]] = {
    **dict.fromkeys(("add", "sub", "mul", "shl"), _WRAPS),
    **dict.fromkeys(("fadd", "fsub", "fmul", "fdiv"), _EXACT),
}
_IDENTITY_ELEMENTS = {
    "add": 0,
    "sub": 0,
    "or": 0,
    "xor": 0,
    "shl": 0,
    "lshr": 0,
    "ashr": 0,
    "mul": 1,
    "sdiv": 1,
    "udiv": 1,
}
_QUIET_NAN = {32: 0x7FC0_0000, 64: 0x7FF8 << 48}


def get_known_integer(value: ValueOrInt) -> int | None:
    """Returns `value` as an int if it is a constant, and otherwise None."""
    return value if isinstance(value, int) else get_constant_int(value)


class Builder:
    """Appends to `block` or, given an `anchor`, inserts before that."""

    def __init__(
        self, block: Block, anchor: Operation | None = None, location: LocationAttr = UNKNOWN_LOCATION
    ) -> None:
        self.block = block
        self.anchor = anchor
        self.location = location

    @staticmethod
    def before(op: Operation) -> Builder:
        return Builder(cfg.get_block(op), op, op.location)

    @staticmethod
    def after(op: Operation) -> Builder:
        return Builder(cfg.get_block(op), op.next_op, op.location)

    @staticmethod
    def at_start(block: Block, location: LocationAttr) -> Builder:
        return Builder(block, block.first_op, location)

    def insert[Op: Operation](self, op: Op) -> Op:
        op.location = self.location
        if self.anchor:
            self.block.insert_op_before(op, self.anchor)
        else:
            self.block.add_op(op)
        return op

    def insert_value(self, op: Operation) -> SSAValue:
        """Inserts `op`, and returns its only result."""
        (result,) = self.insert(op).results
        return result

    # Constants and arithmetic.

    def _create_arith_op(
        self, kind: type[Operation], operands: Sequence[SSAValue], result: Attribute, **properties: Attribute
    ) -> SSAValue:
        """Inserts an `arith` op through `create`, which takes a third of the time of the constructors."""
        return self.insert_value(kind.create(operands=operands, result_types=[result], properties=properties))

    def constant_from_bits(self, bits: int, kind: Attribute) -> SSAValue:
        if kind == mesh.ptr:
            return self.insert_value(mesh.ToPointerOp(self.constant_from_bits(bits, i64)))
        return self._create_arith_op(
            arith.ConstantOp, (), kind, value=make_constant_attribute(bits & get_all_ones(kind), kind)
        )

    def constant(self, value: float, kind: Attribute = i32) -> SSAValue:
        if not is_float(kind):
            return self.constant_from_bits(int(value), kind)
        if isnan(value):
            return self.constant_from_bits(_QUIET_NAN[get_bit_width(kind)], kind)
        return self.constant_from_bits(encode_float(value, get_bit_width(kind)), kind)

    def materialize(self, operand: ValueOrInt, kind: Attribute = i32) -> SSAValue:
        return self.constant(operand, kind) if isinstance(operand, int) else operand

    def _try_fold(
        self, operation: str, operands: Sequence[ValueOrInt], source: Attribute, result: Attribute
    ) -> SSAValue | None:
        inputs: list[int] = []
        for operand in operands:
            bits = operand & get_all_ones(source) if isinstance(operand, int) else get_constant_bits(operand)
            if bits is None:
                return None
            inputs.append(bits)
        outcome = evaluate_opcode(operation, inputs, source, result)
        if outcome is None:
            return None
        return self.constant_from_bits(outcome, result)

    def binary(self, operation: str, left: ValueOrInt, right: ValueOrInt) -> SSAValue:
        kind = _infer_type(left, right)
        is_identity = isinstance(right, int) and _IDENTITY_ELEMENTS.get(operation) == right
        if is_identity and not isinstance(left, int):
            return left
        if folded := self._try_fold(operation, (left, right), kind, kind):
            return folded
        operands = self.materialize(left, kind), self.materialize(right, kind)
        return self._create_arith_op(BINARY[operation], operands, kind, **_PROPERTIES.get(operation, {}))

    def add(self, left: ValueOrInt, right: ValueOrInt) -> SSAValue:
        return self.binary("add", left, right)

    def sub(self, left: ValueOrInt, right: ValueOrInt) -> SSAValue:
        return self.binary("sub", left, right)

    def mul(self, left: ValueOrInt, right: ValueOrInt) -> SSAValue:
        return self.binary("mul", left, right)

    def build_and(self, left: SSAValue, right: SSAValue) -> SSAValue:
        return self.binary("and", left, right)

    def build_or(self, left: SSAValue, right: SSAValue) -> SSAValue:
        return self.binary("or", left, right)

    def negate(self, value: SSAValue) -> SSAValue:
        kind = value.type
        if not is_float(kind):
            return self.sub(0, value)
        return self._try_fold("fneg", [value], kind, kind) or self._create_arith_op(
            arith.NegfOp, [value], kind, **_EXACT
        )

    def compare(self, predicate: str, left: ValueOrInt, right: ValueOrInt) -> SSAValue:
        """`predicate` is that of `arith.cmpi` or `arith.cmpf`."""
        kind = _infer_type(left, right)
        if is_float(kind):
            operands = self.materialize(left, kind), self.materialize(right, kind)
            return self._create_arith_op(
                arith.CmpfOp, operands, i1, predicate=mesh.make_integer_attr(FLOAT_PREDICATES[predicate]), **_EXACT
            )
        if kind == mesh.ptr:
            kind = i64
            left = self._convert_pointer_to_int(left)
            right = self._convert_pointer_to_int(right)
        if folded := self._try_fold(predicate, (left, right), kind, i1):
            return folded
        operands = self.materialize(left, kind), self.materialize(right, kind)
        return self._create_arith_op(
            arith.CmpiOp, operands, i1, predicate=mesh.make_integer_attr(INTEGER_PREDICATES.index(predicate))
        )

    def _convert_pointer_to_int(self, pointer: ValueOrInt) -> ValueOrInt:
        return pointer if isinstance(pointer, int) else self.reinterpret(pointer, i64)

    def select(self, condition: SSAValue, chosen: ValueOrInt, otherwise: ValueOrInt) -> SSAValue:
        kind = _infer_type(chosen, otherwise)
        outcome = get_constant_bits(condition)
        if outcome is not None:
            return self.materialize(chosen if outcome else otherwise, kind)
        return self._create_arith_op(
            arith.SelectOp, (condition, self.materialize(chosen, kind), self.materialize(otherwise, kind)), kind
        )

    def cast(self, operation: str, value: SSAValue, kind: Attribute) -> SSAValue:
        if value.type == kind:
            return value
        return self._try_fold(operation, [value], value.type, kind) or self._create_arith_op(
            CASTS[operation], [value], kind
        )

    def resize(self, value: SSAValue, kind: Attribute, is_signed: bool = False) -> SSAValue:
        if get_bit_width(kind) < get_bit_width(value.type):
            return self.cast("trunc", value, kind)
        return self.cast("sext" if is_signed else "zext", value, kind)

    def reinterpret(self, value: SSAValue, kind: Attribute) -> SSAValue:
        """Returns the bits of `value` as `kind`, which has the same size."""
        if value.type == kind:
            return value
        if value.type == mesh.ptr:
            return self.reinterpret(self.insert_value(mesh.ToIntOp(value)), kind)
        if kind == mesh.ptr:
            return self.insert_value(mesh.ToPointerOp(self.reinterpret(value, i64)))
        return self.cast("bitcast", value, kind)

    def math(self, instruction: str, *operands: ValueOrInt) -> SSAValue:
        return self.insert_value(mesh.MathOp(instruction, [self.materialize(operand) for operand in operands]))

    def index(self, which: str) -> SSAValue:
        return self.insert_value(mesh.IndexOp(which))

    # Memory.

    def alloca(self, size: int, align: int, name: str = "") -> SSAValue:
        """Allocates a local variable at the top of the function."""
        entry_builder = Builder.at_start(cfg.get_entry_block(self.block), self.location)
        return entry_builder.insert_value(mesh.AllocaOp(mesh.Storage(size, align, name)))

    def alloca_for_type(self, kind: Attribute, name: str = "") -> SSAValue:
        return self.alloca(mesh.SIZES[kind], mesh.SIZES[kind], name)

    def offset(self, base: SSAValue, count: ValueOrInt) -> SSAValue:
        if isinstance(count, int) and count == 0:
            return base
        return self.insert_value(mesh.OffsetOp(base, self.materialize(count)))

    def load(
        self, pointer: SSAValue, kind: Attribute, space: mesh.Space = mesh.Space.GENERIC, volatile: bool = False
    ) -> SSAValue:
        return self.insert_value(mesh.LoadOp(pointer, kind, space, volatile))

    def store(
        self, pointer: SSAValue, value: ValueOrInt, space: mesh.Space = mesh.Space.GENERIC, volatile: bool = False
    ) -> mesh.StoreOp:
        return self.insert(mesh.StoreOp(pointer, self.materialize(value), space, volatile))

    def copy(self, target: SSAValue, source: SSAValue, size: int, align: int) -> None:
        if size:
            self.insert(mesh.CopyOp(target, source, size, align))

    def create_variable(self, initial: ValueOrInt) -> LocalVariable:
        """Returns a mutable scalar, which `promote` will put in a register."""
        kind = _infer_type(initial, initial)
        variable = LocalVariable(self, self.alloca_for_type(kind), kind)
        variable.set(initial)
        return variable

    # Control flow.

    def create_block(self, *types: Attribute) -> Block:
        return cfg.create_block_after(self.block, types)

    def jump(self, target: Block, *values: SSAValue) -> None:
        self.insert(cf.BranchOp.create(operands=values, successors=[target]))

    def branch(self, condition: SSAValue, taken: Block, otherwise: Block) -> Operation:
        properties = {"operandSegmentSizes": cfg.make_segment_sizes(1, 0, 0)}
        return self.insert(
            cf.ConditionalBranchOp.create(operands=[condition], successors=[taken, otherwise], properties=properties)
        )

    def trap(self, kind: str, note: str = "") -> None:
        self.insert(mesh.TrapOp(kind, note))

    def _split_at_insertion_point(self) -> tuple[Block, Operation | None]:
        """Opens the end of the current block for a branch, and returns the block and the anchor where the code
        continues.
        """
        anchor = self.anchor
        self.anchor = None
        if anchor is None:
            return self.create_block(), None
        return cfg.split_before(anchor), anchor

    @contextmanager
    def build_if_else(self, condition: SSAValue) -> Generator[Callable[[], None]]:
        """`with builder.build_if_else(c) as otherwise:` builds the code for c, and after `otherwise()` that
        for not c.
        """
        rest, anchor = self._split_at_insertion_point()
        other = self.create_block()
        body = self.create_block()
        self.branch(condition, body, other)
        self.block = body
        remaining_blocks = iter((other, rest))

        def otherwise() -> None:
            if not isinstance(self.block.last_op, mesh.TrapOp):
                self.jump(rest)
            self.block = next(remaining_blocks)

        yield otherwise
        while self.block is not rest:
            otherwise()
        self.anchor = anchor

    build_if = build_if_else

    @contextmanager
    def build_loop(self, stop: ValueOrInt, start: ValueOrInt = 0, step: ValueOrInt = 1) -> Generator[SSAValue]:
        """Counts from `start` while below `stop`, signed."""
        kind = _infer_type(stop, start)
        first = self.materialize(start, kind)
        last = self.materialize(stop, kind)
        stride = self.materialize(step, kind)
        rest, anchor = self._split_at_insertion_point()
        body = self.create_block()
        header = self.create_block(kind)
        (counter,) = header.args
        self.jump(header, first)
        self.block = header
        self.branch(self.compare("slt", counter, last), body, rest)
        self.block = body
        yield counter
        self.jump(header, self.add(counter, stride))
        self.block = rest
        self.anchor = anchor

    @contextmanager
    def build_loop_unless_single(self, stop: ValueOrInt, start: ValueOrInt = 0) -> Generator[ValueOrInt]:
        """Builds a loop, or only its body if the bounds are constants that give one iteration."""
        first = get_known_integer(start)
        if first is not None and get_known_integer(stop) == first + 1:
            yield first
        else:
            with self.build_loop(stop, start) as counter:
                yield counter


@dataclass(frozen=True)
class LocalVariable:
    builder: Builder
    pointer: SSAValue
    type: Attribute

    def get(self) -> SSAValue:
        return self.builder.load(self.pointer, self.type, mesh.Space.LOCAL)

    def set(self, value: ValueOrInt) -> None:
        self.builder.store(self.pointer, self.builder.materialize(value, self.type), mesh.Space.LOCAL)


def _infer_type(left: ValueOrInt, right: ValueOrInt) -> Attribute:
    for operand in (left, right):
        if not isinstance(operand, int):
            return operand.type
    return i32
