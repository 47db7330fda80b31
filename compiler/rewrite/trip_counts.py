"""The trip count of a loop, for any form of its test: on an index or a pointer, up or down, with `<` or `!=`.

A *trip* is an iteration after which the header runs again. So the body of a `do` loop runs once more than it has trips.
"""

from dataclasses import dataclass

from xdsl.dialects.builtin import i32, i64
from xdsl.ir import SSAValue

from meshcc.compiler.analysis.induction import HeaderTest, is_invariant
from meshcc.compiler.analysis.linear import compute_initial_distance
from meshcc.compiler.analysis.ranges import compute_unsigned_range, is_non_negative
from meshcc.compiler.ir.builder import Builder
from meshcc.compiler.ir.values import (
    NEGATED_PREDICATES,
    SWAPPED_PREDICATES,
    get_bit_width,
    get_constant_int,
    get_defining_op,
    get_opcode,
    match_defining_op,
)
from meshcc.compiler.rewrite.loops import materialize_invariant
from meshcc.compiler.rewrite.strides import StrideAnalysis
from meshcc.dialects import mesh
from meshcc.sim.target.bounds import Range

MAX_TRIPS = (1 << 31) - 1
_MAX_SHORT_STEP = 1 << 12  # after a wrap, such a counter takes about 2^20 trips or more to reach its bound again
_UPWARD = ("slt", "sle", "ult", "ule", "ne")
_DOWNWARD = ("sgt", "sge", "ugt", "uge", "ne")


def build_low_word(builder: Builder, pointer: SSAValue) -> SSAValue:
    """Returns the low 32 bits of `pointer`, which are its offset within its memory."""
    return builder.resize(builder.reinterpret(pointer, i64), i32)


@dataclass(frozen=True)
class TripCount:
    """The loop continues while `counter predicate bound` holds."""

    strides: StrideAnalysis
    counter: SSAValue
    extension: str  # of the counter before it is compared: `sext`, `zext` or nothing
    predicate: str
    bound: SSAValue
    step: int

    @property
    def _limits(self) -> Range:
        """The values of the counter, in the order of its comparison."""
        width = 32 if self.counter.type == mesh.ptr else get_bit_width(self.counter.type)
        return Range.from_width(width, self.extension == "sext" or not (self.extension or self._is_unsigned))

    @property
    def _is_unsigned(self) -> bool:
        return self.predicate.startswith("u")

    def _find_range(self, value: SSAValue) -> Range:
        """Returns the range of `value`, which is one side of the comparison."""
        if value.type == mesh.ptr:
            return self._limits
        if self._is_unsigned or is_non_negative(value):
            return compute_unsigned_range(value)
        number = get_constant_int(value)
        return Range.from_width(get_bit_width(value.type), is_signed=True) if number is None else Range(number, number)

    @property
    def may_wrap(self) -> bool:
        """Whether the counter can wrap around instead of stopping at its bound, so that the count is wrong."""
        if self.predicate == "ne":
            is_met = abs(self.step) == 1 or self.max_trips is not None
            return bool(self.extension) or not is_met
        if self.counter.type == mesh.ptr:  # it stays within its object
            return False
        bound = self._find_range(self.bound)
        overshoot = abs(self.step) - self.predicate.endswith("t")
        if self.step > 0:
            return bound.high + overshoot > self._limits.high
        if self._is_unsigned:
            return bound.low - overshoot < 0
        return bound.low - overshoot < self._limits.low

    @property
    def may_saturate(self) -> bool:
        """Whether the loop can have more than MAX_TRIPS trips, even without a wrap."""
        if self.max_trips is not None:
            return self.max_trips == MAX_TRIPS
        induction = self.strides.inductions.get(self.counter)
        if induction is None or self.extension or self.predicate == "ne":
            return True
        first = self._find_range(induction.start)
        bound = self._find_range(self.bound)
        span = bound.high - first.low if self.step > 0 else first.high - bound.low
        return (span - self.predicate.endswith("t")) // abs(self.step) >= MAX_TRIPS

    @property
    def is_exact_within_sram(self) -> bool:
        """Whether the loop has more trips than SRAM has bytes whenever the count is wrong.

        The count is then right for every loop that steps through a local array and does not fault.
        """
        return abs(self.step) <= _MAX_SHORT_STEP

    @property
    def _distance(self) -> int | None:
        """The distance from the counter's first value to the bound, in the direction of its step."""
        if self.extension:
            return None
        distance = compute_initial_distance(self.counter, self.bound, self.strides.inductions)
        return distance and (distance if self.step > 0 else -distance)

    @property
    def max_trips(self) -> int | None:
        """The maximum trip count, if the bound is a constant distance from the start. It is exact unless that distance
        wraps.
        """
        distance = self._distance
        if distance is None or distance < 0 or (self.predicate == "ne" and distance % self.step):
            return None
        if self.predicate.endswith(("le", "ge")):
            distance += 1
        return min(-(-distance // abs(self.step)), MAX_TRIPS)

    def _build_start_and_bound(self, builder: Builder) -> tuple[SSAValue, SSAValue]:
        first = self.strides.build_recurrence(builder, self.counter).first
        bound = materialize_invariant(builder, self.bound)
        if first.type == mesh.ptr:
            return build_low_word(builder, first), build_low_word(builder, bound)
        if self.extension == "sext" and self._is_unsigned:
            return first, self._narrow_unsigned_bound(builder, bound)
        return builder.resize(first, bound.type, is_signed=self.extension == "sext"), bound

    def _narrow_unsigned_bound(self, builder: Builder, bound: SSAValue) -> SSAValue:
        """A sign-extended counter skips the values from 2^31 to 2^64 - 2^31. A bound among them moves to their edge."""
        narrow = builder.resize(bound, i32)
        fits = builder.compare("eq", builder.resize(narrow, i64, is_signed=True), bound)
        return builder.select(fits, narrow, 1 << 31 if self.predicate in ("ult", "uge") else (1 << 31) - 1)

    def build_count(self, builder: Builder) -> SSAValue:
        """Builds the trip count in 32 bits, at most MAX_TRIPS. A loop that never meets its bound has that many."""
        max_trips = self.max_trips
        if max_trips is not None and self.counter.type == mesh.ptr:
            return builder.constant(max_trips)
        first, bound = self._build_start_and_bound(builder)
        if self.predicate == "ne":
            return (
                builder.constant(max_trips) if max_trips is not None else self._build_until_equal(builder, first, bound)
            )
        trips = (
            builder.constant(max_trips)
            if max_trips is not None
            else self._build_count_if_entered(builder, first, bound)
        )
        return builder.select(builder.compare(self.predicate, first, bound), trips, 0)

    def _build_span(self, builder: Builder, first: SSAValue, bound: SSAValue) -> SSAValue:
        return builder.sub(bound, first) if self.step > 0 else builder.sub(first, bound)

    def _build_until_equal(self, builder: Builder, first: SSAValue, bound: SSAValue) -> SSAValue:
        span = self._build_span(builder, first, bound)
        if self.extension:  # the counter wraps in its own width
            span = builder.resize(span, i32)
        is_met = builder.compare("eq", builder.binary("urem", span, abs(self.step)), 0)
        if self.extension:
            extended = builder.resize(builder.resize(bound, i32), i64, is_signed=self.extension == "sext")
            is_met = builder.build_and(is_met, builder.compare("eq", extended, bound))
        trips = builder.select(is_met, builder.binary("udiv", span, abs(self.step)), MAX_TRIPS)
        return builder.resize(builder.binary("umin", trips, MAX_TRIPS), i32)

    def _build_count_if_entered(self, builder: Builder, first: SSAValue, bound: SSAValue) -> SSAValue:
        span = self._build_span(builder, first, bound)
        beyond_first = builder.sub(span, 1) if self.predicate.endswith("t") else span
        further_trips = builder.binary("udiv", beyond_first, abs(self.step))
        if self.may_saturate:
            further_trips = builder.binary("umin", further_trips, MAX_TRIPS - 1)
        return builder.resize(builder.add(further_trips, 1), i32)


def _match_pointer_to_int(value: SSAValue) -> SSAValue | None:
    op = get_defining_op(value)
    return op.pointer if isinstance(op, mesh.ToIntOp) else None


def _match_counter(strides: StrideAnalysis, counter: SSAValue, predicate: str, bound: SSAValue) -> TripCount | None:
    extension = match_defining_op(counter, "sext", "zext")
    if extension:
        (counter,) = extension.operands
    if counter.type not in (i32, i64, mesh.ptr) or strides.compute_cost(counter) is None:
        return None
    step = strides.compute_constant_step(counter)
    if not step or abs(step) > MAX_TRIPS:
        return None
    if predicate not in (_UPWARD if step > 0 else _DOWNWARD) or not is_invariant(strides.loop, bound):
        return None
    return TripCount(strides, counter, get_opcode(extension), predicate, bound, step)


def analyze_trip_count(strides: StrideAnalysis, test: HeaderTest) -> TripCount | None:
    comparison = match_defining_op(test.condition, *NEGATED_PREDICATES)
    if comparison is None:
        return None
    predicate = get_opcode(comparison) if test.continues_if else NEGATED_PREDICATES[get_opcode(comparison)]
    left, right = comparison.operands
    left_pointer = _match_pointer_to_int(left)
    right_pointer = _match_pointer_to_int(right)
    if left_pointer and right_pointer:
        left = left_pointer
        right = right_pointer
        predicate = predicate.replace("u", "s")  # the two are into one object, and one may lie just before it
    return _match_counter(strides, left, predicate, right) or _match_counter(
        strides, right, SWAPPED_PREDICATES[predicate], left
    )
