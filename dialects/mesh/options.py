"""The attributes that meshcc puts on the operations of other dialects. They come from flags and pragmas."""

from xdsl.dialects.builtin import IntegerAttr, UnitAttr
from xdsl.ir import Operation

from meshcc.dialects.mesh.attributes import MachineAttr, make_integer_attr
from meshcc.sim.target.machine import Machine

# On the module.
MACHINE = "mesh.machine"
CHECKED = "mesh.checked"  # --check
REMARKS = "mesh.remarks"  # --remarks
# On the branch that ends the header of a loop.
_UNROLL = "mesh.unroll"


def has_option(op: Operation, name: str) -> bool:
    """Whether the module around `op` has the attribute `name`, which is CHECKED or REMARKS."""
    module = op.get_toplevel_object()
    return isinstance(module, Operation) and name in module.attributes


def set_option(module: Operation, name: str) -> None:
    module.attributes[name] = UnitAttr()


def find_machine(op: Operation) -> Machine | None:
    """Returns the machine attribute of the module around `op`, if it has one."""
    module = op.get_toplevel_object()
    if isinstance(module, Operation) and isinstance(attribute := module.attributes.get(MACHINE), MachineAttr):
        return attribute.data
    return None


def set_machine(module: Operation, machine: Machine) -> None:
    module.attributes[MACHINE] = MachineAttr(machine)


def get_unroll_count(branch: Operation) -> int | None:
    """Returns the count of `#pragma unroll`: 0 if it states none, and None without the pragma."""
    count = branch.attributes.get(_UNROLL)
    return count.value.data if isinstance(count, IntegerAttr) else None


def set_unroll_count(branch: Operation, count: int) -> None:
    branch.attributes[_UNROLL] = make_integer_attr(count)
