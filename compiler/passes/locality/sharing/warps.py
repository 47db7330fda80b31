"""What thread indices determine about the warps of a block: which values are warp-uniform, and the sources of
shuffles.
"""

import numpy as np
from xdsl.dialects import func
from xdsl.ir import SSAValue

from meshcc.compiler.analysis.graph import ControlFlowGraph
from meshcc.compiler.analysis.lines import SourceMap
from meshcc.compiler.analysis.threads import ThreadEvaluator, ThreadReachability
from meshcc.compiler.ir import cfg
from meshcc.compiler.passes.locality.sharing.partitions import find_line_pattern
from meshcc.dialects import mesh
from meshcc.sim.target.instruction import WARP_SIZE
from meshcc.sim.target.placement import Shape


class WarpAnalysis:
    def __init__(self, entry: func.FuncOp, shape: Shape, row: int) -> None:
        self.graph = ControlFlowGraph(entry)
        self._row = row
        self._values = ThreadEvaluator(shape)
        self._reach = ThreadReachability(self.graph, self._values)
        self._threads = np.arange(self._values.count)
        self._first_lanes = self._threads - self._threads % WARP_SIZE

    def is_warp_uniform(self, value: SSAValue) -> bool:
        """Whether `value` is the same in all lanes of each warp."""
        numbers = self._values(value)
        return numbers is not None and bool((numbers == numbers[self._first_lanes]).all())

    def find_shuffle_sources(self, shuffle: mesh.ShuffleOp) -> SourceMap | None:
        """Returns the source map of `shuffle`, or None unless every thread reads within its row, and all rows alike."""
        row = self._row
        count = self._values.count
        rows_are_alike = row % WARP_SIZE == 0 or WARP_SIZE % row == 0 or row == count
        lanes = self._values(shuffle.lane)
        if lanes is None or not rows_are_alike:
            return None
        readers = self._threads[self._reach[cfg.get_block(shuffle)]]
        sources = self._first_lanes[readers] + lanes[readers] % WARP_SIZE
        sources = np.where(sources < count, sources, readers)  # a lane that does not exist gives the reader's own value
        if (sources // row != readers // row).any():
            return None
        return find_line_pattern(readers % row, sources % row)
