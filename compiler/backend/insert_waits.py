"""Puts a `wait` before the first instruction that needs the reply to a remote load, as late as it can be."""

from xdsl.ir import Block

from meshcc.compiler.ir import cfg
from meshcc.compiler.rewrite.passes import VariantPass
from meshcc.dialects import mesh, pe
from meshcc.sim.target.instruction import ZERO_REGISTER, Unit
from meshcc.sim.target.validation import UNITS_THAT_OVERLAP_LOADS

_Pending = dict[int | None, pe.InstructionOp]  # the load that each register waits for


def _find_awaited_load(op: pe.InstructionOp, pending: _Pending) -> pe.InstructionOp | None:
    """Returns the last of the `pending` loads that `op` must wait for."""
    row = op.instruction
    used_registers = {pe.get_register(value) for value in (*op.operands, *op.results)} - {ZERO_REGISTER}
    awaited = [load for register, load in pending.items() if register in used_registers]
    waits_for_all = row.unit not in UNITS_THAT_OVERLAP_LOADS or row.name in ("clock", "fence")
    if not awaited and waits_for_all:
        awaited = list(pending.values())
    return awaited[-1] if awaited else None


def _insert_block_waits(block: Block) -> None:
    pending: _Pending = {}
    for op in [op for op in block.ops if isinstance(op, pe.InstructionOp)]:
        if op.instruction.name == "wait":
            pending.clear()
        elif load := _find_awaited_load(op, pending):
            wait = cfg.insert_before(op, pe.create_instruction("wait"))
            wait.location = load.location  # the stall belongs to the line of the load
            pending.clear()
        if op.instruction.unit is Unit.REMOTE:
            pending |= {pe.get_register(result): op for result in op.results}


class InsertWaits(VariantPass):
    name = "insert-waits"

    def run_on(self, variant: mesh.VariantOp) -> None:
        for function in mesh.list_members(variant, pe.FunctionOp):
            for block in function.body.blocks:
                _insert_block_waits(block)
