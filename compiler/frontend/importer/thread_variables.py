"""Variables that a thread keeps across calls, such as PTX's carry flag.

Programs wrap `add.cc` and `addc` each in a function of its own, so the flag must outlive a call. It is a variable of
the kernel, and each function on the way to a use gets its address as a last argument.
"""

from xdsl.dialects import func
from xdsl.ir import Attribute, Operation, SSAValue

from meshcc.compiler.analysis.calls import build_call_graph, get_callee, list_calls
from meshcc.compiler.ir import cfg
from meshcc.compiler.ir.builder import Builder
from meshcc.compiler.ir.values import get_defining_op
from meshcc.dialects import mesh


def _find_fixed_signatures(device: mesh.DeviceOp) -> set[str]:
    """Returns the kernels, and the functions whose addresses are taken. Each of these has its own variable."""
    names = {kernel.function_name for kernel in mesh.list_members(device, mesh.KernelOp)}
    names |= {op.symbol_name for op in device.walk() if isinstance(op, mesh.AddressOp)}
    for variable in mesh.list_members(device, mesh.GlobalOp):
        names |= {relocation.symbol for relocation in variable.datum.data.relocations}
    return names


class ThreadVariable:
    """A per-thread variable whose initial value is zero."""

    def __init__(self, name: str, kind: Attribute) -> None:
        self._name = name
        self._kind = kind
        self._addresses: dict[Operation, SSAValue] = {}

    def get_address(self, builder: Builder) -> SSAValue:
        """Returns its address in the builder's function."""
        function = cfg.get_function(builder.block)
        if function not in self._addresses:
            self._addresses[function] = builder.alloca_for_type(self._kind, self._name)
        return self._addresses[function]

    def _convert_to_parameter(self, function: func.FuncOp) -> None:
        variable = get_defining_op(self.get_address(Builder(function.body.blocks[0])))
        assert variable
        self._addresses[function] = function.body.blocks[0].insert_arg(mesh.ptr, len(function.args))
        cfg.replace(variable, self._addresses[function])
        function.update_function_type()

    def thread_through_calls(self, device: mesh.DeviceOp) -> None:
        """Passes the variable's address to every function that needs it. Call it once every function is imported."""
        if not self._addresses:
            return
        functions = cfg.map_functions_by_name(device)
        graph = build_call_graph(device)
        users = {name for name, function in functions.items() if function in self._addresses}
        forwarding_functions = {
            name for name in functions if not users.isdisjoint(graph.list_reachable(name))
        } - _find_fixed_signatures(device)
        for name in forwarding_functions:
            self._convert_to_parameter(functions[name])
        for function in functions.values():
            for call in list_calls(function):
                if get_callee(call) in forwarding_functions:
                    call.set_operands([*call.operands, self.get_address(Builder.before(call))])
        for address in self._addresses.values():
            if variable := get_defining_op(address):
                builder = Builder.after(variable)
                builder.store(address, builder.constant_from_bits(0, self._kind), mesh.Space.LOCAL)
