"""Counted loops with a straight-line body, and their replacement with vector instructions."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from xdsl.ir import SSAValue

from meshcc.compiler.analysis.graph import Loop
from meshcc.compiler.analysis.induction import HeaderTest, match_header_test
from meshcc.compiler.ir import cfg
from meshcc.compiler.ir.builder import Builder
from meshcc.compiler.rewrite.blocks import replace_branch
from meshcc.compiler.rewrite.loops import build_induction_value, disable_unrolling, ensure_preheader
from meshcc.compiler.rewrite.strides import StrideAnalysis
from meshcc.compiler.rewrite.trip_counts import TripCount, analyze_trip_count


class EmissionResult(NamedTuple):
    totals: dict[SSAValue, SSAValue]  # the last value of each accumulator
    condition: SSAValue | None = None  # on which the vector code has run, if it does not always


EmitFunction = Callable[[Builder, SSAValue], EmissionResult]  # builds the vector code for a trip count


@dataclass(frozen=True)
class StraightLoop:
    loop: Loop
    test: HeaderTest
    count: TripCount

    @staticmethod
    def from_loop(loop: Loop) -> StraightLoop | None:
        is_straight = len(loop.blocks) <= 2 and len(loop.exits) == 1 and not loop.children
        test = match_header_test(loop) if is_straight else None
        count = test and analyze_trip_count(StrideAnalysis(loop), test)
        return StraightLoop(loop, test, count) if test and count else None

    def replace_with_vector_code(self, emit: EmitFunction) -> None:
        """Where the vector code has not run, the scalar loop still does."""
        header = self.loop.header
        entry = cfg.get_terminator(ensure_preheader(self.loop))
        builder = Builder.before(entry)
        trips = self.count.build_count(builder)
        values, condition = emit(builder, trips)
        done = builder.select(condition, trips, 0) if condition else trips
        for value, induction in self.count.strides.inductions.items():
            values[value] = build_induction_value(builder, induction, done)
        # The header runs once more, with the values that the loop would have left.
        cfg.set_edges(cfg.get_block(entry), [cfg.Edge(header, [values[argument] for argument in header.args])])
        if condition:
            disable_unrolling(self.loop)
        else:
            replace_branch(header, cfg.find_edge(header, self.test.exit))
            cfg.erase_blocks(self.loop.blocks[1:])
