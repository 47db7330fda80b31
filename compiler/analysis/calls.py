"""The call graph."""

# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false
from collections.abc import Iterable, Mapping
from typing import Any

import networkx as nx
from xdsl.dialects import func
from xdsl.ir import Operation

from meshcc.compiler.ir import cfg


class CallGraph:
    """The call graph of functions by name, built from the callees of each."""

    def __init__(self, callees: Mapping[str, Iterable[str]]) -> None:
        self._graph: Any = nx.DiGraph()
        self._graph.add_nodes_from(callees)
        for caller, called in callees.items():
            self._graph.add_edges_from((caller, callee) for callee in called)
        self.recursive: set[str] = set(nx.nodes_with_selfloops(self._graph))
        for group in nx.strongly_connected_components(self._graph):
            if len(group) > 1:
                self.recursive |= group

    def list_callees_first(self) -> list[str]:
        return list(nx.dfs_postorder_nodes(self._graph))

    def list_reachable(self, root: str) -> list[str]:
        """Returns the functions that are reachable from `root`, starting with `root`."""
        return list(nx.dfs_preorder_nodes(self._graph, root))


def list_calls(function: Operation) -> list[func.CallOp]:
    return cfg.list_operations(function, func.CallOp)


def get_callee(call: func.CallOp) -> str:
    return call.callee.root_reference.data


def build_call_graph(container: Operation) -> CallGraph:
    functions = cfg.map_functions_by_name(container)
    return CallGraph({name: map(get_callee, list_calls(function)) for name, function in functions.items()})
