"""Single-precision operations under `--ftz=true` and `--use_fast_math`.

An operation becomes its `.ftz` instruction if the ISA has one. Any other gets explicit flushes of its operands and its
result, of which `remove-flushes` drops those that are redundant.
"""

import math

from xdsl.dialects.builtin import f32, i32
from xdsl.ir import SSAValue

from meshcc.compiler.frontend.importer.function import Importer
from meshcc.compiler.ir.builder import Builder
from meshcc.sim.target.subnormals import FTZ_OPERATIONS, FTZ_SUFFIX

_MAX_APPROXIMATE_DIVISOR = 2.0**126


def should_flush(importer: Importer, value: SSAValue) -> bool:
    return importer.flushes_subnormals and value.type == f32


def flush_subnormal(importer: Importer, value: SSAValue) -> SSAValue:
    """Returns `value` itself unless it is an f32 in a function that flushes. Adding -0 changes no other number."""
    if not should_flush(importer, value):
        return value
    return importer.builder.math(f"fadd{FTZ_SUFFIX}", value, importer.builder.constant(-0.0, f32))


def build_math(importer: Importer, instruction: str, *operands: SSAValue) -> SSAValue:
    """Builds an arithmetic instruction of the ISA in the subnormal mode of the current function."""
    if importer.flushes_subnormals and instruction in FTZ_OPERATIONS:
        return importer.builder.math(instruction + FTZ_SUFFIX, *operands)
    result = importer.builder.math(instruction, *(flush_subnormal(importer, operand) for operand in operands))
    return flush_subnormal(importer, result)


def saturate_divisor(builder: Builder, divisor: SSAValue) -> SSAValue:
    """CUDA's approximate division treats a `divisor` of magnitude above 2^126 as infinite."""
    bits = builder.reinterpret(divisor, i32)
    limit = builder.reinterpret(builder.constant(_MAX_APPROXIMATE_DIVISOR, f32), i32)
    is_large = builder.compare("ugt", builder.binary("and", bits, 0x7FFF_FFFF), limit)
    return builder.select(is_large, builder.binary("fmul", divisor, builder.constant(math.inf, f32)), divisor)
