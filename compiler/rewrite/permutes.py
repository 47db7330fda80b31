"""Builds `mesh.fetch`, a static permutation of one word among threads."""

from collections import defaultdict

from xdsl.ir import SSAValue

from meshcc.compiler.analysis.lines import Line, SourceMap
from meshcc.compiler.ir.builder import Builder
from meshcc.dialects import mesh
from meshcc.sim.target.channels import find_progressions


def _group_readers(pairs: SourceMap) -> list[mesh.ReaderRun]:
    """Groups the readers by their source, as suits a broadcast, or by their distance from it, as suits a shift."""
    by_source: dict[int, list[int]] = defaultdict(list)
    by_offset: dict[int, list[int]] = defaultdict(list)
    for reader, source in sorted(pairs.items()):
        by_source[source].append(reader)
        by_offset[source - reader].append(reader)
    if len(by_source) < len(by_offset):
        return [
            mesh.ReaderRun(first, count, step, first_source=source, source_step=0)
            for source, readers in by_source.items()
            for first, count, step in find_progressions(readers)
        ]
    return [
        mesh.ReaderRun(first, count, step, first_source=first + offset, source_step=step)
        for offset, readers in by_offset.items()
        for first, count, step in find_progressions(readers)
    ]


def build_permute(
    builder: Builder, line: Line, pairs: SourceMap, value: SSAValue, own: SSAValue, ring: bool = False
) -> SSAValue:
    """Returns the `value` of each reader's source, and `own` for a thread that has none."""
    if not pairs:
        return own
    if all(reader == source for reader, source in pairs.items()):
        return value
    pairing = mesh.Pairing(line.axis, tuple(_group_readers(pairs)), line.encoded_group_size, ring)
    return builder.insert_value(mesh.PermuteOp(value, own, pairing))
