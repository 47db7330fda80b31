"""`--stray-loads zero`: an out-of-bounds load gives zero, and one warning for each source line."""

from meshcc.runtime.accounting import LaunchRecord
from meshcc.runtime.errors import warn
from meshcc.runtime.faults import FaultFormatter
from meshcc.sim.launch import Launch
from meshcc.sim.probes import Event, EventLog


class OutOfBoundsLoadObserver:
    def __init__(self) -> None:
        self._addresses: dict[Launch, set[int]] = {}  # of the instructions that were out of bounds in this launch
        self._warned: set[str] = set()

    def before_launch(self, launch: Launch) -> None:
        addresses = self._addresses[launch] = set[int]()
        launch.zeroes_out_of_bounds_loads = True
        log = EventLog(frozenset({Event.OUT_OF_BOUNDS}), lambda rows: addresses.update(rows[:, 1].tolist()))
        launch.log = log.merge_with(launch.log)

    def after_launch(self, launch: Launch, record: LaunchRecord) -> None:
        addresses = self._addresses.pop(launch)
        if record.faulted:  # how far the other threads had got depends on the engine
            return
        report = FaultFormatter(launch)
        for address in sorted(addresses):
            location = report.format_location(address)
            if location not in self._warned:
                self._warned.add(location)
                warn(f"{location}: warning: a load out of bounds gave zero{report.quote_line(address)}")
