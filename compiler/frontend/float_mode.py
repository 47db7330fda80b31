"""The flags that relax single-precision arithmetic in device code."""

from meshcc.sim.target.records import Record


class FloatMode(Record, frozen=True):
    flushes_subnormals: bool = False  # --ftz=true
    approximates_division: bool = False  # --use_fast_math, unless --prec-div=true
