"""Runs a launch again from a snapshot of memory, with only some of its optimization passes."""

from collections.abc import Sequence
from copy import replace
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache

from meshcc.runtime.compile_client import specialize_kernel
from meshcc.runtime.memory.buffers import Buffers
from meshcc.runtime.planning.launch_plans import LaunchRequest
from meshcc.runtime.planning.planner import Planner
from meshcc.runtime.variants import load_variant
from meshcc.sim.launch import Engine, Launch, Outcome
from meshcc.sim.program import Program

_MAX_PROGRAMS = 256


class Variant(NamedTuple):
    program: Program
    optional_passes: Sequence[str]  # all of the pipeline's, whether they ran or not


class Prepared(NamedTuple):
    launch: Launch
    buffers: Buffers


class Replayer:
    """Each replay has buffers and a planner of its own, so it changes nothing in the device."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._variants = LRUCache[tuple[Program, int], Variant](_MAX_PROGRAMS)

    def compile(self, program: Program, pass_count: int) -> Variant:
        """Compiles the kernel of `program` with its first `pass_count` optional passes. Raises InputError."""
        assert program.request
        if (program, pass_count) not in self._variants:
            request = replace(program.request, optional_pass_count=pass_count, include_ir=False)
            reply = specialize_kernel(request)
            limited = load_variant(request, reply, program.image, program.placement.block)
            self._variants[program, pass_count] = Variant(limited, reply.optional_passes)
        return self._variants[program, pass_count]

    def prepare(self, original: Launch, snapshot: Buffers, program: Program, max_cycles: int) -> Prepared:
        """Returns a launch of `program` like `original`, on a copy of `snapshot`. Raises CudaError."""
        buffers = snapshot.copy()
        names = [global_variable.name for global_variable in original.program.image.global_variables]
        numbers = [
            int(original.variable_segments[names.index(global_variable.name)])
            for global_variable in program.image.global_variables
        ]
        data = [buffers.space.segments[number] for number in numbers]
        planner = Planner(buffers)
        setup, moves = planner.plan_launch(
            LaunchRequest(program, original.grid, original.arguments, original.shared_bytes, data)
        )
        planner.stage_launch(setup, moves)
        launch = Launch(
            program=program,
            grid=original.grid,
            arguments=original.arguments,
            shared_bytes=original.shared_bytes,
            block_placement=setup.thread_map.block_placement,
            shared_owners=setup.shared_owners,
            memory=buffers.space,
            variable_segments=np.array(numbers, np.int32),
            max_cycles=max_cycles,
            is_cooperative=original.is_cooperative,
            zeroes_out_of_bounds_loads=original.zeroes_out_of_bounds_loads,
        )
        return Prepared(launch, buffers)

    def run(self, launch: Launch) -> Outcome:
        return self._engine.run(launch)
