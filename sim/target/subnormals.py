"""The `.ftz` rows of the ISA table: single-precision arithmetic that flushes subnormal operands and results to zero.

A result is rounded before it is flushed, and a flushed number keeps its sign.
"""

from collections.abc import Iterable, Iterator
from copy import replace

from meshcc.sim.target.instruction import Instruction

FTZ_SUFFIX = ".ftz"
# The instructions whose `.ftz` form is also a stream operation.
FTZ_STREAM_OPERATIONS = ("fadd", "fsub", "fmul", "fma", "fmin", "fmax", "fma.f32.f16", "fma.f32.bf16")
FTZ_OPERATIONS = (*FTZ_STREAM_OPERATIONS, "fdiv", "sqrt", "feq", "fne", "flt", "fle", "fgt", "fge")


def derive_ftz_rows(rows: Iterable[Instruction]) -> Iterator[Instruction]:
    for row in rows:
        if row.name.removesuffix(".i") in FTZ_OPERATIONS:
            yield replace(
                row,
                name=row.name.replace(row.operation, row.operation + FTZ_SUFFIX),
                meaning=f"`{row.name}` with subnormals flushed to zero",
                flushes_subnormals=True,
            )
