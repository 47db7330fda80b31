"""Runs each launch on the JIT's code, with a network of its own."""

from meshcc.sim.jit.engine import JitEngine
from meshcc.sim.launch import Launch, Outcome
from meshcc.sim.network.bulk import Burst
from meshcc.sim.packet.network import PacketNetwork
from meshcc.sim.target.machine import Machine


class PacketEngine:
    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._cores = JitEngine(machine, threads=1)

    def run(self, launch: Launch) -> Outcome:
        return self._cores.run(launch, PacketNetwork(self._machine))

    def simulate_stores(self, batch: Burst) -> int:
        return PacketNetwork(self._machine).simulate_stores(batch)
